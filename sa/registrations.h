/* Adding and ending services, subscriptions and alias GUIDs, be it on request, from stored records
 * or because a port has gone. Each change is stored. */
#pragma once

#include "sa/state.h"

enum { GUIDS_IN_BLOCK = 8 };

/* Replaces the port's service with the same ID, GID and P_Key, if there is one. */
void service_put(struct registrant *registrant, const uint8_t *record);
/* Ends those of its services whose GID or partition the port no longer has. */
void services_review(struct registrant *registrant);
/* The function of sa->lease_timer. */
void services_expire(void *context);

/* Replaces an equal one. */
void subscription_put(struct registrant *registrant, const struct subscription *subscription);
void subscription_remove(struct registrant *registrant, size_t index);

/* Whether any port has the GUID, as its own or as an alias. */
bool guid_is_taken(const struct sa *sa, uint64_t guid);
/* A GUID of 0 empties the entry. */
void alias_put(struct registrant *registrant, unsigned index, uint64_t guid);
