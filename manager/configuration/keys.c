#include "manager/configuration/keys.h"

#include <inttypes.h>
#include <string.h>

/* Ports that were unplugged during this many rotations are still let back in. */
enum { KEYS_KEPT = 8 };

typedef VEC(struct m_key_scheme) scheme_vec;

/* Each key is 0xSECRET/1 if it is derived for each port, or else 0xSECRET/0, and a space. */
static const char *write_schemes(UNUSED const struct record_field *field, const void *schemes,
				 struct arena *arena)
{
	const char *text = "";

	VEC_FOREACH (scheme, (const scheme_vec *)schemes)
		text = arena_printf(arena, "%s0x%016" PRIx64 "/%d ", text, scheme->secret,
				    scheme->per_port);
	return text;
}

static bool read_schemes(UNUSED const struct record_field *field, const char *text, void *member,
			 struct arena *arena)
{
	scheme_vec *schemes = member;

	schemes->items = ARENA_NEW(arena, struct m_key_scheme, strlen(text));
	for (char *end; *text; text = end + 2 + strspn(end + 2, " ")) {
		uint64_t secret = strtoull(text, &end, 16);

		if (end == text || *end != '/' || (end[1] != '0' && end[1] != '1'))
			return false;
		schemes->items[schemes->count++] = (struct m_key_scheme){ secret, end[1] == '1' };
	}
	return true;
}

static const struct field_type field_schemes = { "a list of keys", write_schemes, read_schemes };

/* From newest to oldest. */
static const struct section section = {
	"local-secret-keys",
	SECTION_SECRET,
	sizeof(scheme_vec),
	.only_key = "m-keys",
	.words = FIELDS({ "value", 0, sizeof(scheme_vec), &field_schemes }),
};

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
static scheme_vec known_schemes(struct records *records, struct m_key_scheme first)
{
	SCRATCH_ARENA(arena);
	const scheme_vec *stored = records_read(records, &section, NULL, &arena);
	scheme_vec schemes = { 0 };

	add_scheme(&schemes, first);
	for (size_t i = 0; stored && i < stored->count; i++)
		add_scheme(&schemes, stored->items[i]);
	return schemes;
}

static void store_schemes(struct records *records, struct m_key_scheme first, size_t most)
{
	scheme_vec schemes = known_schemes(records, first);

	schemes.count = MIN(schemes.count, most);
	if (schemes.count)
		records_write(records, &section, &schemes);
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

void keys_record(struct records *records, const struct policy *policy)
{
	store_schemes(records, policy->subnet.m_key, SIZE_MAX);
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

static void init(void *state, struct manager *manager)
{
	struct keys *keys = state;

	offer_schemes(manager);
	if (manager->policy->subnet.m_key.secret) {
		keys->storing = true;
		store_schemes(manager->records, manager->policy->subnet.m_key, SIZE_MAX);
		records_sync(manager->records, stored, keys);
	}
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

	if (!manager->unresponsive_nodes &&
	    same_scheme(manager->published->settings.m_key, current))
		store_schemes(manager->records, current, KEYS_KEPT);
}

const struct feature keys_feature = {
	.size = sizeof(struct keys),
	.init = init,
	.policy_changed = policy_changed,
	.holds_plan = holds_plan,
	.subnet_up = subnet_up,
	.sections = SECTIONS(&section),
};
