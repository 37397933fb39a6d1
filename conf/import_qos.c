#include "conf/import.h"

bool import_qos(UNUSED struct import *import)
{
	return true;
}
