#include "manager/feature.h"

const struct feature health_feature = { 0 };
