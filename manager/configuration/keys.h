/* M_Keys that ports may hold. A port with a key that the manager has lost is locked out, so every
 * key is on disk before any port gets it, and is kept until long after it was replaced. */
#pragma once

#include "manager/core/feature.h"

extern const struct feature keys_feature;

/* Adds the policy's M_Key, which must be on disk before the policy takes effect. */
void keys_record(struct records *records, const struct policy *policy);
