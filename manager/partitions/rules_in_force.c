#include "manager/partitions/rules_in_force.h"

#include "conf/conf.h"
#include "plan/changes.h"

#include <inttypes.h>
#include <stdio.h>

/* {"yaml": groups and partitions, "names": {GUID: name}} */
#define SECTION "partition-rules"
#define KEY "in-force"

/* A digest of the record that this manager's file last agreed with. */
#define LOCAL_SECTION "local-partition-rules"
#define AGREED "agreed"

struct digest {
	char text[17];
};

static struct digest digest_of(const char *record)
{
	struct digest digest;

	snprintf(digest.text, sizeof(digest.text), "%016" PRIx64,
		 hash_bytes(record, strlen(record)));
	return digest;
}

static char *encode(const char *yaml, const struct name_map *map)
{
	json_t *names = json_object(), *record = json_pack("{ss so}", "yaml", yaml, "names", names);

	VEC_FOREACH (entry, &map->names) {
		json_t *guid = json_guid(entry->guid);

		if (!json_object_get(names, json_string_value(guid)))
			json_object_set_new(names, json_string_value(guid), json_text(entry->name));
		json_decref(guid);
	}

	char *text = allocated(json_dumps(record, JSON_COMPACT));
	json_decref(record);
	return text;
}

static struct policy *decode(const char *text, struct error *error)
{
	json_t *record = json_loads(text, 0, NULL), *names = json_object_get(record, "names"),
	       *name;
	struct policy *policy = conf_load_text(json_get_text(record, "yaml"), error);
	const char *guid;

	if (policy) {
		struct name_map *map = &policy->name_map;

		map->names.items =
			ARENA_NEW(&policy->arena, struct mapped_name, json_object_size(names));
		json_object_foreach (names, guid, name)
			map->names.items[map->names.count++] =
				(struct mapped_name){ strtoull(guid, NULL, 16),
						      arena_strdup(&policy->arena,
								   json_get_text(names, guid)) };
	}
	json_decref(record);
	return policy;
}

static void agree_with(struct rules_in_force *rules, const char *record)
{
	records_put(rules->manager->records, LOCAL_SECTION, AGREED, digest_of(record).text);
	rules->stale = true;
}

static void follow_record(void *context, const char *section, UNUSED const char *key,
			  const char *value)
{
	struct rules_in_force *rules = context;

	if (strcmp(section, SECTION) != 0)
		return;
	rules->stale = true;
	if (value && rules->own && !strcmp(value, rules->own))
		agree_with(rules, value);
}

void rules_policy_changed(struct rules_in_force *rules)
{
	const struct policy *policy = rules->manager->policy;

	free(rules->own);
	rules->own =
		policy->partitions_yaml ? encode(policy->partitions_yaml, &policy->name_map) : NULL;
	follow_record(rules, SECTION, KEY, records_get(rules->manager->records, SECTION, KEY));
}

void rules_init(struct rules_in_force *rules, struct manager *manager)
{
	*rules = (struct rules_in_force){ manager };
	rules_policy_changed(rules);
	records_watch(manager->records, follow_record, rules);
}

void rules_free(struct rules_in_force *rules)
{
	records_unwatch(rules->manager->records, rules);
	policy_release(rules->held);
	free(rules->own);
}

const struct policy *rules_policy(struct rules_in_force *rules)
{
	const char *record = records_get(rules->manager->records, SECTION, KEY);
	const char *agreed = records_get(rules->manager->records, LOCAL_SECTION, AGREED);
	struct error error;

	if (rules->stale) {
		rules->stale = false;
		policy_release(rules->held);
		rules->held = NULL;
		if (record && !(rules->own && agreed && !strcmp(agreed, digest_of(record).text))) {
			rules->held = decode(record, &error);
			if (!rules->held) {
				log_error("the partitions that were in force cannot be read (%s); "
					  "ports keep the keys that they have until a reload",
					  error.text);
				rules->held = policy_create();
			}
		}
	}
	return rules->held ? rules->held : rules->manager->policy;
}

void rules_publish(struct rules_in_force *rules)
{
	if (rules->own && rules_policy(rules) == rules->manager->policy)
		records_put(rules->manager->records, SECTION, KEY, rules->own);
}

void rules_overrule(struct rules_in_force *rules)
{
	if (rules->own)
		records_put(rules->manager->records, SECTION, KEY, rules->own);
}

static struct host_set ports_standing(struct arena *arena, const struct fabric *fabric,
				      uint16_t pkey, unsigned membership)
{
	VEC(struct host_selector) selectors = { 0 };
	struct host_set set;

	VEC_FOREACH (port, &fabric->ports)
		if (port_is_end(fabric, port) && port_standing(fabric, port, pkey) == membership)
			VEC_PUSH(&selectors, host_selector_of_guid(arena, port->guid));
	POLICY_LIST_SET(&set, arena, &selectors);
	VEC_FREE(&selectors);
	return set;
}

static char *describe_installed(const struct plan *plan, const struct name_map *map)
{
	const struct fabric *fabric = plan->subnet->fabric;
	struct policy *policy = policy_create();
	partition_list *list = &policy->partitions;

	list->items = ARENA_NEW(&policy->arena, struct partition_policy,
				plan->partitions->in_force.count);
	VEC_FOREACH (found, &plan->partitions->in_force) {
		struct partition_policy partition = *found;

		if (found->origin == PARTITION_BY_COMMAND)
			continue;
		partition.limited =
			ports_standing(&policy->arena, fabric, found->pkey, MEMBER_LIMITED);
		partition.both = ports_standing(&policy->arena, fabric, found->pkey, MEMBER_BOTH);
		if (found->pkey == PKEY_DEFAULT && !partition.limited.count &&
		    !partition.both.count) {
			if (plan->partitions->in_force.count == 1)
				continue;
			partition.full = (struct host_set){
				arena_memdup(&policy->arena,
					     &(struct host_selector){ SELECT_ALL, "all" },
					     sizeof(struct host_selector)),
				1
			};
		} else {
			partition.full =
				ports_standing(&policy->arena, fabric, found->pkey, MEMBER_FULL);
		}
		list->items[list->count++] = partition;
	}

	char *yaml = conf_print(policy, false), *record = encode(yaml, map);
	free(yaml);
	policy_release(policy);
	return record;
}

char *rules_save(struct rules_in_force *rules)
{
	const struct manager *manager = rules->manager;
	const char *record = records_get(manager->records, SECTION, KEY);

	if (record)
		return xstrdup(record);
	return manager->plan ? describe_installed(manager->plan, &manager->policy->name_map) : NULL;
}

void rules_restore(struct records *records, const char *saved)
{
	records_put(records, SECTION, KEY, saved);
}
