#include "manager/configuration/keys.h"

#include "manager/core/feature.h"

#include <inttypes.h>
#include <stdio.h>

/* One record: the keys from newest to oldest, each as 0xSECRET/1 if it is derived for each port or
 * 0xSECRET/0, and a space. */
#define SECTION "local-secret-keys"
#define KEY "m-keys"

/* Ports that were unplugged during this many rotations are still let back in. */
enum { KEYS_KEPT = 8 };

typedef VEC(struct m_key_scheme) scheme_vec;

struct keys {
	struct manager *manager;
	bool storing; /* the key of the policy that the manager started with */
};

static bool same_scheme(struct m_key_scheme a, struct m_key_scheme b)
{
	return a.secret == b.secret && a.per_port == b.per_port;
}

static void add_scheme(scheme_vec *schemes, struct m_key_scheme scheme)
{
	VEC_FOREACH (known, schemes)
		if (same_scheme(*known, scheme))
			return;
	if (scheme.secret)
		VEC_PUSH(schemes, scheme);
}

/* `first`, and then those that are stored. */
static scheme_vec known_schemes(const struct records *records, struct m_key_scheme first)
{
	scheme_vec schemes = { 0 };
	char *end;

	add_scheme(&schemes, first);
	for (const char *at = records_get(records, SECTION, KEY); at && *at; at = end) {
		uint64_t secret = strtoull(at, &end, 16);

		if (*end != '/')
			break;
		add_scheme(&schemes, (struct m_key_scheme){ secret, strtoul(end + 1, &end, 10) });
	}
	return schemes;
}

static void store_schemes(struct records *records, struct m_key_scheme first, size_t most)
{
	scheme_vec schemes = known_schemes(records, first);
	char *text = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));

	for (size_t i = 0; i < MIN(schemes.count, most); i++)
		fprintf(out, "0x%016" PRIx64 "/%d ", schemes.items[i].secret,
			schemes.items[i].per_port);
	fclose(out);
	if (length)
		records_put(records, SECTION, KEY, text);
	free(text);
	VEC_FREE(&schemes);
}

static void offer_schemes(struct manager *manager)
{
	scheme_vec schemes = known_schemes(manager->records, manager->policy->subnet.m_key);

	VEC_FOREACH (old, &manager->policy->keys.old_m_keys) {
		add_scheme(&schemes, (struct m_key_scheme){ old->value, false });
		add_scheme(&schemes, (struct m_key_scheme){
					     old->value, manager->policy->subnet.m_key.per_port });
	}
	sm_set_m_keys(manager->sm, schemes.items, schemes.count);
	VEC_FREE(&schemes);
}

void keys_prepare(struct manager *manager, const struct policy *policy, records_synced_fn *done,
		  void *context)
{
	if (!policy->subnet.m_key.secret ||
	    same_scheme(policy->subnet.m_key, manager->policy->subnet.m_key)) {
		done(context, true);
		return;
	}
	store_schemes(manager->records, policy->subnet.m_key, SIZE_MAX);
	records_sync(manager->records, done, context);
}

static void stored(void *state, bool durable)
{
	struct keys *keys = state;

	keys->storing = false;
	if (!durable)
		log_error("the M_Key could not be stored; do not change its file until the state "
			  "directory can be written");
	manager_feature_idle(keys->manager);
}

static void *create(struct manager *manager)
{
	struct keys *keys = NEW(struct keys);

	keys->manager = manager;
	offer_schemes(manager);
	if (manager->policy->subnet.m_key.secret) {
		keys->storing = true;
		store_schemes(manager->records, manager->policy->subnet.m_key, SIZE_MAX);
		records_sync(manager->records, stored, keys);
	}
	return keys;
}

static bool holds_plan(void *state)
{
	return ((struct keys *)state)->storing;
}

static void policy_changed(void *state, const struct policy *before)
{
	struct manager *manager = ((struct keys *)state)->manager;

	store_schemes(manager->records, manager->policy->subnet.m_key, SIZE_MAX);
	offer_schemes(manager);
	if (!same_scheme(before->subnet.m_key, manager->policy->subnet.m_key))
		event_emit(&manager->events, (struct event){ LOG_LEVEL_INFO, "m-key" },
			   "the M_Key is %s",
			   manager->policy->subnet.m_key.secret ? "being changed"
								: "being removed");
}

/* Old keys are forgotten only when no port is known to be left with one. */
static void subnet_up(void *state)
{
	struct manager *manager = ((struct keys *)state)->manager;
	struct m_key_scheme current = manager->policy->subnet.m_key;

	if (!manager->sick_nodes && same_scheme(manager->published->settings.m_key, current))
		store_schemes(manager->records, current, KEYS_KEPT);
}

const struct feature keys_feature = {
	.create = create,
	.destroy = free,
	.policy_changed = policy_changed,
	.holds_plan = holds_plan,
	.subnet_up = subnet_up,
};
