#include "manager/feature.h"

const struct feature maintenance_feature = { 0 };
