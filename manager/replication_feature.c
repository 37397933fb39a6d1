#include "manager/feature.h"

const struct feature replication_feature = { 0 };
