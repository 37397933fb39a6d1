#include "manager/feature.h"

const struct feature sa_feature = { 0 };
