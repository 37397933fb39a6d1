#include "manager/feature.h"

const struct feature multicast_feature = { 0 };
