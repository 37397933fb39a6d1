#include "manager/feature.h"

const struct feature policy_feature = { 0 };
