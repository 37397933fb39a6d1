/* A small number that the operator may leave out. A zeroed one is not given. */
#pragma once

#include "base/util.h"

struct optional {
	bool given;
	uint16_t value;
};
