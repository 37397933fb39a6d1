/* Congestion control within a manager: it follows the published subnet, once that is up. */
#pragma once

#include "manager/core/feature.h"

extern const struct feature congestion_feature;

serve_fn serve_congestion, serve_congestion_table, serve_congestion_log;
