#include "manager/partitions/records.h"

#include "plan/changes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define PARTITIONS "partitions"
#define MEMBERS "partition-members"
#define NAMES "host-names"
#define TABLES "port-pkeys"

struct key {
	char text[32];
};

static struct key key_of(uint16_t pkey, uint64_t guid)
{
	struct key key;

	if (pkey && guid)
		snprintf(key.text, sizeof(key.text), "0x%04x 0x%016" PRIx64, pkey, guid);
	else
		snprintf(key.text, sizeof(key.text), "0x%0*" PRIx64, pkey ? 4 : 16, pkey | guid);
	return key;
}

static uint16_t pkey_in(const char *key)
{
	return strtoul(key, NULL, 16) & PKEY_DEFAULT;
}

struct gathered {
	struct partition_policy partition;
	const char *name; /* also of one that the rules have */
	VEC(struct host_selector) members[MEMBER_BOTH + 1];
};

struct loading {
	struct arena *arena;
	const partition_list *listed;
	VEC(struct gathered) partitions;
	struct map by_pkey;
	VEC(uint16_t) deleted;
	VEC(struct name_binding) bindings;
	VEC(struct remembered_pkeys) tables;
};

static void gather(struct loading *loading, struct partition_policy partition, const char *name)
{
	map_put(&loading->by_pkey, partition.pkey, loading->partitions.count);
	VEC_PUSH(&loading->partitions, (struct gathered){ partition, name });
}

static void load_partition(void *context, UNUSED const char *section, const char *key,
			   const char *value)
{
	struct loading *loading = context;
	struct partition_policy partition = partition_policy_defaults();
	json_t *record = json_loads(value, 0, NULL);

	partition.pkey = pkey_in(key);
	partition.name = arena_strdup(loading->arena, json_get_text(record, "name"));
	partition.index0 = json_get_flag(record, "index0");
	partition.ipoib.enabled = json_get_flag(record, "ipoib");
	for (unsigned code = MTU_256; code <= MTU_4096; code++)
		if (mtu_bytes(code) == json_get_integer(record, "mtu"))
			partition.ipoib.broadcast.mtu = code;
	if (*partition.name)
		gather(loading, partition, partition.name);
	else
		VEC_PUSH(&loading->deleted, partition.pkey);
	json_decref(record);
}

static void load_member(void *context, UNUSED const char *section, const char *key,
			const char *value)
{
	struct loading *loading = context;
	uint16_t pkey = pkey_in(key);
	const char *guid = strchr(key, ' '), *name = strchr(value, ' ');

	if (!guid || !name)
		return;
	if (map_get(&loading->by_pkey, pkey) == NO_INDEX) {
		const struct partition_policy *listed = partition_by_pkey(loading->listed, pkey);

		if (!listed && pkey != PKEY_DEFAULT)
			return;
		gather(loading, (struct partition_policy){ .pkey = pkey },
		       listed ? listed->name : name + 1);
	}

	struct gathered *gathered = &loading->partitions.items[map_get(&loading->by_pkey, pkey)];
	for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH; membership++)
		if (!strncmp(value, membership_name(membership), name - value) &&
		    !strcasecmp(name + 1, gathered->name))
			VEC_PUSH(&gathered->members[membership],
				 (struct host_selector){ .kind = SELECT_GUID,
							 .text = "",
							 .guid = strtoull(guid, NULL, 16) });
}

static void load_binding(void *context, UNUSED const char *section, const char *key,
			 const char *value)
{
	struct loading *loading = context;
	const char *description = strchr(value, ' ');

	if (description)
		VEC_PUSH(&loading->bindings,
			 (struct name_binding){ strtoull(key, NULL, 16),
						arena_strdup(loading->arena, description + 1),
						*value == 'b' });
}

static void load_table(void *context, UNUSED const char *section, const char *key,
		       const char *value)
{
	struct loading *loading = context;
	uint16_t *keys = ARENA_NEW(loading->arena, uint16_t, strlen(value) / 2 + 1);
	unsigned count = 0;

	for (char *end; isxdigit((unsigned char)*value); value = end + (*end == ' '))
		keys[count++] = strtoul(value, &end, 16);
	VEC_PUSH(&loading->tables,
		 (struct remembered_pkeys){ strtoull(key, NULL, 16), { keys, count } });
}

static int by_pkey(const void *a, const void *b)
{
	return COMPARE(((const struct gathered *)a)->partition.pkey,
		       ((const struct gathered *)b)->partition.pkey);
}

void partition_state_load_commands(struct partition_state *state, struct records *records,
				   const partition_list *listed, struct arena *arena)
{
	struct loading loading = { arena, listed };

	records_each(records, PARTITIONS, load_partition, &loading);
	records_each(records, MEMBERS, load_member, &loading);
	VEC_SORT(&loading.partitions, by_pkey);
	state->commanded = (partition_list){ ARENA_NEW(arena, struct partition_policy,
						       loading.partitions.count) };
	VEC_FOREACH (gathered, &loading.partitions) {
		for (unsigned membership = MEMBER_LIMITED; membership <= MEMBER_BOTH;
		     membership++) {
			POLICY_LIST_SET(partition_members(&gathered->partition, membership), arena,
					&gathered->members[membership]);
			VEC_FREE(&gathered->members[membership]);
		}
		state->commanded.items[state->commanded.count++] = gathered->partition;
	}
	POLICY_LIST_SET(&state->deleted, arena, &loading.deleted);
	VEC_FREE(&loading.partitions);
	VEC_FREE(&loading.deleted);
	map_free(&loading.by_pkey);
}

void partition_state_load(struct partition_state *state, struct records *records,
			  const partition_list *listed, struct arena *arena)
{
	struct loading loading = { arena };

	partition_state_load_commands(state, records, listed, arena);
	records_each(records, NAMES, load_binding, &loading);
	records_each(records, TABLES, load_table, &loading);
	POLICY_LIST_SET(&state->bindings, arena, &loading.bindings);
	POLICY_LIST_SET(&state->tables, arena, &loading.tables);
	VEC_FREE(&loading.tables);
	VEC_FREE(&loading.bindings);
}

/* Takes over `value`, which is NULL to delete the record. */
static bool replace(struct records *records, const char *section, struct key key, char *value)
{
	const char *before = records_get(records, section, key.text);
	bool changed = before && value ? strcmp(before, value) != 0 : before != value;

	records_change(records, section, key.text, value);
	free(value);
	return changed;
}

struct purge {
	struct records *records;
	uint16_t pkey;
};

static void purge_member(void *context, const char *section, const char *key,
			 UNUSED const char *value)
{
	struct purge *purge = context;

	if (pkey_in(key) == purge->pkey)
		records_delete(purge->records, section, key);
}

void record_partition_deleted(struct records *records, uint16_t pkey)
{
	records_put(records, PARTITIONS, key_of(pkey, 0).text, "{}");
	records_each(records, MEMBERS, purge_member, &(struct purge){ records, pkey });
}

void record_partition(struct records *records, const struct partition_policy *partition)
{
	json_t *record = json_pack(
		"{ss sb si sb}", "name", partition->name, "ipoib", partition->ipoib.enabled, "mtu",
		mtu_bytes(partition->ipoib.broadcast.mtu), "index0", partition->index0);

	records_each(records, MEMBERS, purge_member, &(struct purge){ records, partition->pkey });
	records_put_json(records, PARTITIONS, key_of(partition->pkey, 0).text, record);
}

bool record_member(struct records *records, const struct partition_policy *partition, uint64_t guid,
		   unsigned membership)
{
	return replace(records, MEMBERS, key_of(partition->pkey, guid),
		       membership ? xasprintf("%s %s", membership_name(membership), partition->name)
				  : NULL);
}

bool record_binding(struct records *records, const struct name_binding *binding)
{
	return replace(records, NAMES, key_of(0, binding->guid),
		       xasprintf("%s %s", binding->bound ? "bound" : "seen", binding->description));
}

void record_table(struct records *records, const struct remembered_pkeys *remembered)
{
	struct pkey_table table = remembered->table;
	char *text = table.count ? xmalloc(table.count * sizeof("ffff")) : NULL;
	size_t used = 0;

	for (unsigned i = 0; i < table.count; i++)
		used += sprintf(text + used, "%s%x", i ? " " : "", table.keys[i]);
	replace(records, TABLES, key_of(0, remembered->guid), text);
}

void record_binding_forgotten(struct records *records, uint64_t guid)
{
	replace(records, NAMES, key_of(0, guid), NULL);
}
