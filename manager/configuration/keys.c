#include "manager/configuration/keys.h"

#include "manager/configuration/key_watch.h"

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
	unsigned storing; /* keys that did not come by a reload, which stores its own */
	struct key_watch watch;
	struct m_key_scheme in_file; /* as last read, since the policy was */
	bool stood_by;		     /* since it was last master */
	bool taking_over;	     /* and the file has not been read since */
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

static void offer_schemes(struct keys *keys)
{
	struct manager *manager = keys->manager;
	scheme_vec schemes =
		known_schemes(manager->records,
			      keys->in_file.secret ? keys->in_file : manager->policy->subnet.m_key);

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

	keys->storing--;
	if (!durable)
		log_error("the M_Key could not be stored; do not change its file until the state "
			  "directory can be written");
	manager_feature_idle(keys->manager);
}

static void store_before_use(struct keys *keys, struct m_key_scheme scheme)
{
	if (!scheme.secret)
		return;
	keys->storing++;
	store_schemes(keys->manager->records, scheme, SIZE_MAX);
	records_sync(keys->manager->records, stored, keys);
}

static bool same_keys(const struct policy *a, const struct policy *b)
{
	return same_scheme(a->subnet.m_key, b->subnet.m_key) &&
	       a->subnet.m_key_protection == b->subnet.m_key_protection &&
	       a->subnet.m_key_lease == b->subnet.m_key_lease &&
	       a->keys.sm_key.value == b->keys.sm_key.value &&
	       a->keys.sa_key.value == b->keys.sa_key.value;
}

static struct secret copy_secret(struct secret secret, struct arena *arena)
{
	return (struct secret){ secret.value,
				secret.path ? arena_strdup(arena, secret.path) : NULL };
}

/* With the keys that it started with, a new master would undo the change that the last one made. */
static void take_up_keys(struct keys *keys, const struct policy *file)
{
	struct policy *policy = policy_derive(keys->manager->policy);

	policy->subnet.m_key = file->subnet.m_key;
	policy->subnet.m_key_protection = file->subnet.m_key_protection;
	policy->subnet.m_key_lease = file->subnet.m_key_lease;
	policy->keys.m_key = copy_secret(file->keys.m_key, &policy->arena);
	policy->keys.sm_key = copy_secret(file->keys.sm_key, &policy->arena);
	policy->keys.sa_key = copy_secret(file->keys.sa_key, &policy->arena);
	log_info(
		"the configuration has other keys than at its last reload; taking over with those");
	store_before_use(keys, policy->subnet.m_key);
	manager_set_policy(keys->manager, policy);
	policy_release(policy);
}

static void found_keys(struct key_watch *watch, struct policy *file)
{
	struct keys *keys = CONTAINER_OF(watch, struct keys, watch);
	const struct policy *policy = keys->manager->policy;

	if (file && keys->taking_over && !policy->fallback_reason && !same_keys(file, policy)) {
		take_up_keys(keys, file);
	} else if (file && !same_scheme(file->subnet.m_key, keys->in_file)) {
		keys->in_file = file->subnet.m_key;
		store_schemes(keys->manager->records, keys->in_file, SIZE_MAX);
		offer_schemes(keys);
	}
	keys->taking_over = false;
	manager_feature_idle(keys->manager);
}

static void init(void *state, struct manager *manager)
{
	struct keys *keys = state;

	offer_schemes(keys);
	store_before_use(keys, manager->policy->subnet.m_key);
	key_watch_start(&keys->watch, manager, found_keys);
}

static void stop(void *state)
{
	key_watch_stop(&((struct keys *)state)->watch);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	struct keys *keys = state;
	const struct manager *manager = keys->manager;

	keys->stood_by |= manager->role == ROLE_STANDBY;
	keys->taking_over =
		keys->stood_by && manager->role == ROLE_MASTER && manager->options.config_path;
	keys->stood_by &= manager->role != ROLE_MASTER;
	if (keys->taking_over)
		key_watch_read(&keys->watch);
}

static bool holds_plan(void *state)
{
	const struct keys *keys = state;

	return keys->storing || keys->taking_over;
}

static void policy_changed(void *state, const struct policy *before)
{
	struct keys *keys = state;
	struct manager *manager = keys->manager;

	keys->in_file = (struct m_key_scheme){ 0 };
	store_schemes(manager->records, manager->policy->subnet.m_key, SIZE_MAX);
	offer_schemes(keys);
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

static void status(void *state, json_t *status)
{
	const struct manager *manager = ((struct keys *)state)->manager;
	const struct key_policy *keys = &manager->policy->keys;
	const struct {
		const char *name;
		uint64_t value;
	} needed[] = { { "M_Key", manager->policy->subnet.m_key.secret },
		       { "SM_Key", keys->sm_key.value },
		       { "SA key", keys->sa_key.value } };
	SCRATCH_ARENA(arena);
	const char *lacking = "";

	for (size_t i = 0; i < ARRAY_LENGTH(needed); i++)
		if (!needed[i].value || key_is_well_known(needed[i].value))
			lacking = arena_printf(&arena, "%s%s%s", lacking, *lacking ? ", " : "",
					       needed[i].name);
	if (*lacking && manager->isolates_tenants && manager->role != ROLE_OBSERVER)
		status_add_problem(
			status, LOG_LEVEL_WARNING, "no-keys",
			"tenants are isolated without secret keys (%s), and it takes all three to "
			"guard that against root on a host; run `ibfm keys init`",
			lacking);
}

const struct feature keys_feature = {
	.size = sizeof(struct keys),
	.init = init,
	.stop = stop,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.holds_plan = holds_plan,
	.subnet_up = subnet_up,
	.status = status,
	.sections = SECTIONS(&section),
};
