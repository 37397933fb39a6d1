#include "manager/feature.h"

const struct feature damping_feature = { 0 };
