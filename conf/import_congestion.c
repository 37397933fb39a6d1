#include "conf/import.h"

bool import_congestion(UNUSED struct import *import)
{
	return true;
}
