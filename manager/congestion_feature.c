#include "manager/feature.h"

const struct feature congestion_feature = { 0 };
