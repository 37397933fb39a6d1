#include "manager/configuration/routing_origin.h"

#include <string.h>

struct routes_in_force {
	uint64_t policy, fingerprint; /* a digest of the policy, and one of the tables */
	const char *engine;
};

const struct section routes_in_force_section = {
	"routing",
	SECTION_REPLICATED,
	sizeof(struct routes_in_force),
	.only_key = "in-force",
	.words = FIELDS(FIELD(struct routes_in_force, policy, field_digest),
			FIELD(struct routes_in_force, fingerprint, field_digest),
			FIELD(struct routes_in_force, engine, field_text)),
};

/* The digest of the policy that this manager last had as master. */
const struct section own_routing_section = { "local-routing", SECTION_LOCAL, sizeof(uint64_t),
					     .only_key = "policy",
					     .words = NUMBER_FIELD(field_digest) };

#define ADOPTED "adopted"
enum { SWITCHES_SAMPLED = 16 };

static void digest_text(uint64_t *digest, const char *text)
{
	*digest = hash_mix(*digest + hash_bytes(text, strlen(text)));
}

/* Links to avoid and pinned LIDs are left out: a repair can follow those. */
static uint64_t routing_digest(const struct manager *manager, const struct policy *policy)
{
	const struct routing_policy *routing = &policy->routing;
	const struct host_set *sets[] = { &routing->roots, &routing->order, &routing->storage,
					  &routing->compute };
	uint64_t digest = 0;

	if (manager->options.engine)
		digest_text(&digest, manager->options.engine);
	else
		VEC_FOREACH (engine, &routing->engines)
			digest_text(&digest, *engine);
	for (size_t i = 0; i < ARRAY_LENGTH(sets); i++) {
		digest_text(&digest, "");
		FOR_EACH_SELECTOR (selector, sets[i])
			digest_text(&digest, selector->text);
	}
	return digest;
}

bool policies_route_alike(const struct manager *manager, const struct policy *a,
			  const struct policy *b)
{
	return routing_digest(manager, a) == routing_digest(manager, b);
}

static bool asks_nothing(const struct manager *manager)
{
	struct policy *defaults = policy_create();
	bool silent = !manager->options.engine &&
		      policies_route_alike(manager, defaults, manager->policy);

	policy_release(defaults);
	return silent;
}

static void note_own_policy(struct manager *manager)
{
	records_write(manager->records, &own_routing_section,
		      &(uint64_t){ routing_digest(manager, manager->policy) });
}

/* Enough of the tables to tell whether another manager has routed since. */
static uint64_t fingerprint(const struct subnet *subnet)
{
	size_t count = subnet->fabric->switches.count, one_in = howmany(count, SWITCHES_SAMPLED);
	uint64_t sum = 0;

	for (uint32_t index = 0; index < count; index++) {
		uint64_t guid = hash_mix(switch_node(subnet->fabric, index)->guid);

		if (guid % one_in == 0)
			sum += hash_mix(guid ^ hash_bytes(tables_row(subnet->tables, index),
							  subnet->tables->top_lid + 1));
	}
	return sum;
}

void routing_origin_role_changed(struct routing_origin *origin)
{
	struct manager *manager = origin->manager;
	SCRATCH_ARENA(arena);
	const struct routes_in_force *routes =
		records_read(manager->records, &routes_in_force_section, NULL, &arena);
	const uint64_t *own = records_read(manager->records, &own_routing_section, NULL, &arena);
	uint64_t digest = routing_digest(manager, manager->policy);

	*origin = (struct routing_origin){ manager };
	if (manager->role == ROLE_MASTER && !(routes && routes->policy == digest) &&
	    (own ? *own != digest && !asks_nothing(manager) : manager->options.engine != NULL))
		manager_rebalance(manager);
}

void routing_origin_policy_changed(struct routing_origin *origin, const struct policy *before)
{
	struct manager *manager = origin->manager;

	if (policies_route_alike(manager, before, manager->policy))
		return;
	if (manager->role == ROLE_MASTER)
		manager_rebalance(manager);
	else if (manager->role == ROLE_STANDBY)
		note_own_policy(manager);
}

void routing_origin_subnet_up(struct routing_origin *origin)
{
	struct manager *manager = origin->manager;
	const char *engine = manager->plan->reroute.routing.engine;
	SCRATCH_ARENA(arena);
	const struct routes_in_force *stored =
		records_read(manager->records, &routes_in_force_section, NULL, &arena);
	struct routes_in_force routes = { routing_digest(manager, manager->policy),
					  fingerprint(manager->plan->subnet), origin->engine };

	if (strcmp(engine, ADOPTED) != 0)
		snprintf(origin->engine, sizeof(origin->engine), "%s", engine);
	else if (!origin->identified && stored && stored->policy == routes.policy &&
		 stored->fingerprint == routes.fingerprint)
		snprintf(origin->engine, sizeof(origin->engine), "%s", stored->engine);
	origin->identified = true;
	note_own_policy(manager);
	(origin->engine[0] ? records_write : records_erase)(manager->records,
							    &routes_in_force_section, &routes);
}

void routing_origin_status(const struct routing_origin *origin, json_t *status)
{
	if (origin->engine[0] && !strcmp(json_get_text(status, "engine"), ADOPTED))
		json_object_set_new(status, "engine", json_text(origin->engine));
}
