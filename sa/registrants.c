/* The end ports that have registered something. */
#include "sa/ports.h"
#include "sa/registrations.h"
#include "sa/reports.h"

struct registrant *registrant_find(const struct sa *sa, uint64_t port_guid)
{
	uint32_t place = map_get(&sa->registrant_by_guid, port_guid);

	return place == NO_INDEX ? NULL : sa->registrants.items[place];
}

struct registrant *registrant_get(struct sa *sa, uint64_t port_guid)
{
	struct registrant *registrant = registrant_find(sa, port_guid);

	if (registrant)
		return registrant;
	if (!sa->free_places.count) {
		VEC_PUSH(&sa->free_places, sa->registrants.count);
		VEC_PUSH(&sa->registrants, NULL);
	}

	uint32_t place = sa->free_places.items[--sa->free_places.count];
	registrant = sa->registrants.items[place] = NEW(struct registrant);
	registrant->sa = sa;
	registrant->guid = port_guid;
	map_put(&sa->registrant_by_guid, port_guid, place);
	return registrant;
}

static void free_registrant(struct registrant *registrant)
{
	reports_forget(registrant);
	VEC_FREE(&registrant->services);
	VEC_FREE(&registrant->subscriptions);
	VEC_FREE(&registrant->aliases);
	free(registrant);
}

void registrant_review(struct sa *sa, uint64_t port_guid)
{
	uint32_t place = map_get(&sa->registrant_by_guid, port_guid);

	if (place == NO_INDEX)
		return;

	struct registrant *registrant = sa->registrants.items[place];
	services_review(registrant);
	if (port_with_guid(sa->subnet, port_guid))
		return;
	while (registrant->subscriptions.count)
		subscription_remove(registrant, 0);
	while (registrant->aliases.count)
		alias_put(registrant, registrant->aliases.items[0].index, 0);
	free_registrant(registrant);
	sa->registrants.items[place] = NULL;
	VEC_PUSH(&sa->free_places, place);
	map_remove(&sa->registrant_by_guid, port_guid);
}

void registrants_free(struct sa *sa)
{
	VEC_FOREACH (each, &sa->registrants)
		if (*each)
			free_registrant(*each);
	VEC_FREE(&sa->registrants);
	VEC_FREE(&sa->free_places);
	map_free(&sa->registrant_by_guid);
	map_free(&sa->registrant_by_alias);
}
