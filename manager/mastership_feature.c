#include "manager/feature.h"

const struct feature mastership_feature = { 0 };
