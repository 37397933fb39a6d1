/* M_Keys that ports may hold. A port with a key that the manager has lost is locked out, so every
 * key is on disk before any port gets it, and is kept until long after it was replaced. */
#pragma once

#include "manager/core/feature.h"

extern const struct feature keys_feature;

/* Stores the policy's M_Key, and calls `done`, perhaps at once, when the policy can take effect. */
void keys_prepare(struct manager *manager, const struct policy *policy, records_synced_fn *done,
		  void *context);
