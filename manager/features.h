/* What every manager is made of, beside its loop. */
#pragma once

#include "manager/core/feature.h"

/* For manager_options. */
extern const struct feature *const manager_features[];
