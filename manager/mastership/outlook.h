/* Says what a plan would change, without writing. A manager that is not master shows what its
 * takeover would do, and a master that has adopted routes what a rebalance would gain. */
#pragma once

#include "manager/core/feature.h"

extern const struct feature outlook_feature;

serve_fn serve_preview;
