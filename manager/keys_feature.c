#include "manager/feature.h"

const struct feature keys_feature = { 0 };
