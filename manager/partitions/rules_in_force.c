#include "manager/partitions/rules_in_force.h"

#include "conf/conf.h"
#include "plan/changes.h"

#include <string.h>

struct stored_rules {
	const char *yaml; /* groups and partitions */
	typeof(((struct name_map *)0)->names) names;
};

static bool check_rules(const void *record, struct error *error)
{
	struct policy *policy = conf_load_text(((const struct stored_rules *)record)->yaml, error);
	bool sound = policy;

	policy_release(policy);
	return sound;
}

static const struct record_field members[] = {
	FIELD(struct stored_rules, yaml, field_text),
	FIELD(struct stored_rules, names, field_map, .pair_size = sizeof(struct mapped_name),
	      .pair = FIELDS(FIELD(struct mapped_name, guid, field_hex),
			     FIELD(struct mapped_name, name, field_text))),
	{ 0 }
};

const struct section rules_section = { "partition-rules",	    SECTION_VERSIONED,
				       sizeof(struct stored_rules), .only_key = "in-force",
				       .members = members,	    .check = check_rules };
const struct section rival_rules_section = { "partition-rules",		  SECTION_VERSIONED,
					     sizeof(struct stored_rules), .only_key = "rival",
					     .members = members,	  .check = check_rules };

/* A digest of the record that this manager's file last agreed with. */
const struct section agreed_rules_section = { "local-partition-rules", SECTION_LOCAL,
					      sizeof(uint64_t), .only_key = "agreed",
					      .words = NUMBER_FIELD(field_digest) };

/* Rules are compared and passed on as the text of their record, which saves parsing them. */
static const char *rules_record(const struct rules_in_force *rules)
{
	return records_get(rules->manager->records, rules_section.name, rules_section.only_key);
}

void rules_restore(struct records *records, const char *saved)
{
	records_put(records, rules_section.name, rules_section.only_key, saved);
}

static uint64_t digest_of(const char *record)
{
	return hash_bytes(record, strlen(record));
}

static const char *encode(const char *yaml, const struct name_map *map, struct arena *arena)
{
	return section_value(&rules_section, &(struct stored_rules){ yaml, map->names }, arena);
}

static struct policy *decode(const char *record, struct error *error)
{
	SCRATCH_ARENA(arena);
	const struct stored_rules *stored =
		section_decode(&rules_section, rules_section.only_key, record, &arena, error);
	struct policy *policy = stored ? conf_load_text(stored->yaml, error) : NULL;

	if (policy) {
		POLICY_LIST_SET(&policy->name_map.names, &policy->arena, &stored->names);
		VEC_FOREACH (entry, &policy->name_map.names)
			entry->name = arena_strdup(&policy->arena, entry->name);
	}
	return policy;
}

static void follow_record(void *context, const char *section, const char *key, const char *value)
{
	struct rules_in_force *rules = context;

	if (strcmp(section, rules_section.name) != 0 || strcmp(key, rules_section.only_key) != 0)
		return;
	rules->stale = true;
	if (value && rules->own && !strcmp(value, rules->own))
		records_write(rules->manager->records, &agreed_rules_section,
			      &(uint64_t){ digest_of(value) });
}

void rules_policy_changed(struct rules_in_force *rules)
{
	const struct policy *policy = rules->manager->policy;

	arena_free(&rules->arena);
	rules->own = policy->partitions_yaml
			     ? encode(policy->partitions_yaml, &policy->name_map, &rules->arena)
			     : NULL;
	follow_record(rules, rules_section.name, rules_section.only_key, rules_record(rules));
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
	arena_free(&rules->arena);
}

const struct policy *rules_policy(struct rules_in_force *rules)
{
	const char *record = rules_record(rules);
	struct error error;

	if (rules->stale) {
		rules->stale = false;
		policy_release(rules->held);
		rules->held = NULL;
		if (record &&
		    !(rules->own && digest_of(record) == records_number(rules->manager->records,
									&agreed_rules_section))) {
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
		rules_restore(rules->manager->records, rules->own);
}

struct policy *rules_rival(struct records *records)
{
	const char *record =
		records_get(records, rival_rules_section.name, rival_rules_section.only_key);

	return record ? decode(record, &(struct error){ "" }) : NULL;
}

void rules_mend_merge(struct merge *merge)
{
	const char *ours =
		records_get(merge->sides[OURS], rules_section.name, rules_section.only_key);
	const char *theirs =
		records_get(merge->sides[THEIRS], rules_section.name, rules_section.only_key);

	if (ours && theirs && strcmp(ours, theirs) != 0 &&
	    merge_is_new(merge, OURS, &rules_section, NULL) &&
	    merge_is_new(merge, THEIRS, &rules_section, NULL))
		records_put(merge->result, rival_rules_section.name, rival_rules_section.only_key,
			    theirs);
}

void rules_impose(struct records *records, const struct policy *policy)
{
	if (policy->partitions_yaml && records_have(records, &rival_rules_section, NULL))
		records_erase(records, &rival_rules_section, NULL);
	if (policy->partitions_yaml)
		records_write(
			records, &rules_section,
			&(struct stored_rules){ policy->partitions_yaml, policy->name_map.names });
}

static struct host_set ports_with(struct arena *arena, const struct fabric *fabric, uint16_t pkey,
				  unsigned membership)
{
	SCRATCH VEC(struct host_selector) selectors = { 0 };
	struct host_set set;

	VEC_FOREACH (port, &fabric->ports)
		if (port_is_endpoint(fabric, port) &&
		    port_membership_type(fabric, port, pkey) == membership)
			VEC_PUSH(&selectors, host_selector_of_guid(arena, port->guid));
	POLICY_LIST_SET(&set, arena, &selectors);
	return set;
}

static const char *describe_installed(const struct plan *plan, const struct name_map *map,
				      struct arena *arena)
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
		partition.limited = ports_with(&policy->arena, fabric, found->pkey, MEMBER_LIMITED);
		partition.both = ports_with(&policy->arena, fabric, found->pkey, MEMBER_BOTH);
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
				ports_with(&policy->arena, fabric, found->pkey, MEMBER_FULL);
		}
		list->items[list->count++] = partition;
	}

	SCRATCH char *yaml = conf_print(policy, false);
	const char *record = encode(yaml, map, arena);
	policy_release(policy);
	return record;
}

const char *rules_save(struct rules_in_force *rules, struct arena *arena)
{
	const struct manager *manager = rules->manager;

	return rules_record(rules)
		       ? arena_strdup(arena, rules_record(rules))
		       : describe_installed(manager->plan, &manager->policy->name_map, arena);
}
