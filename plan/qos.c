#include "plan/steps.h"

bool plan_qos(UNUSED struct plan_input *input, UNUSED struct plan *plan, UNUSED struct error *error)
{
	return true;
}
