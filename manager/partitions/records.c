#include "manager/partitions/records.h"

#include "conf/sections.h"

#include <ctype.h>
#include <string.h>

static bool check_partition(const void *record, struct error *error)
{
	const struct stored_partition *stored = record;

	return !stored->name ||
	       (conf_check_name(stored->name, error) &&
		(mtu_from_bytes(stored->mtu) || FAIL(error, "it lacks an MTU from 256 to 4096")));
}

const struct section partitions_section = {
	"partitions",
	SECTION_VERSIONED,
	sizeof(struct stored_partition),
	.key = FIELDS(FIELD(struct stored_partition, pkey, field_hex, .least = 1,
			    .most = PKEY_DEFAULT - 1)),
	.members = FIELDS(
		FIELD(struct stored_partition, index0, field_flag, .optional = true),
		FIELD(struct stored_partition, ipoib, field_flag, .optional = true),
		FIELD(struct stored_partition, shared, field_flag, .optional = true),
		FIELD(struct stored_partition, exclusive, field_flag, .optional = true),
		FIELD(struct stored_partition, isolates, field_flag, .optional = true),
		FIELD(struct stored_partition, moved_from, field_hex, .optional = true),
		FIELD(struct stored_partition, from_writer, field_hex, .optional = true),
		FIELD(struct stored_partition, from_counter, field_decimal, .optional = true),
		FIELD(struct stored_partition, mtu, field_decimal, .optional = true),
		FIELD(struct stored_partition, has_sl, field_flag, .optional = true),
		FIELD(struct stored_partition, sl, field_decimal, .optional = true, .most = 15),
		FIELD(struct stored_partition, fits, field_flag, .optional = true),
		FIELD(struct stored_partition, rate_mbps, field_decimal, .optional = true),
		FIELD(struct stored_partition, asked_mbps, field_decimal, .optional = true),
		FIELD(struct stored_partition, name, field_text, .optional = true)),
	.check = check_partition,
};

static unsigned membership_of(const void *member)
{
	return ((const struct stored_member *)member)->membership;
}

static const char *const seats[] = { "limited",	       "full",	      "both",
				     "limited+index0", "full+index0", "both+index0" };

static const char *write_seat(UNUSED const struct record_field *field, const void *membership,
			      UNUSED struct arena *arena)
{
	const struct stored_member *member =
		CONTAINER_OF(membership, struct stored_member, membership);

	return seats[member->membership - MEMBER_LIMITED + member->index0 * MEMBER_BOTH];
}

static bool read_seat(UNUSED const struct record_field *field, const char *text, void *membership,
		      UNUSED struct arena *arena)
{
	struct stored_member *member = CONTAINER_OF(membership, struct stored_member, membership);

	for (unsigned i = 0; i < ARRAY_LENGTH(seats); i++) {
		member->membership = MEMBER_LIMITED + i % MEMBER_BOTH;
		member->index0 = i >= MEMBER_BOTH;
		if (!strcmp(text, seats[i]))
			return true;
	}
	return false;
}

static const struct field_type field_seat = { "a known word", write_seat, read_seat };

const struct section members_section = {
	"partition-members",
	SECTION_VERSIONED,
	sizeof(struct stored_member),
	.key = FIELDS(
		FIELD(struct stored_member, pkey, field_hex, .least = 1, .most = PKEY_DEFAULT),
		FIELD(struct stored_member, guid, field_hex)),
	.words = FIELDS(FIELD(struct stored_member, membership, field_seat),
			FIELD(struct stored_member, partition, field_text)),
	.access = membership_of,
};

static unsigned openness(const void *isolation)
{
	return ((const struct stored_isolation *)isolation)->open;
}

const struct section isolation_section = {
	"partition-isolation",
	SECTION_VERSIONED,
	sizeof(struct stored_isolation),
	.only_key = "default",
	.words = FIELDS(FIELD(struct stored_isolation, open, field_word, .most = true,
			      .words = (const char *const[]){ "limited", "open" })),
	.access = openness,
};

const struct section moves_section = {
	"partition-moves",
	SECTION_VERSIONED,
	sizeof(struct moving_port),
	.key = FIELDS(FIELD(struct moving_port, pkey, field_hex, .least = 1, .most = PKEY_DEFAULT),
		      FIELD(struct moving_port, guid, field_hex)),
	.words = FIELDS(FIELD(struct moving_port, host, field_digest),
			FIELD(struct moving_port, change, field_decimal),
			FIELD(struct moving_port, keeps, field_word, .most = MEMBER_BOTH,
			      .words = (const char *const[]){ "none", "limited", "full", "both" })),
};

const struct section moved_section = { "partition-moved-ports", SECTION_VERSIONED, sizeof(uint64_t),
				       .key = NUMBER_FIELD(field_hex), .only_value = "moved" };

const struct section names_section = {
	"host-names",
	SECTION_VERSIONED,
	sizeof(struct name_binding),
	.key = FIELDS(FIELD(struct name_binding, guid, field_hex)),
	.words = FIELDS(FIELD(struct name_binding, bound, field_word, .most = true,
			      .words = (const char *const[]){ "seen", "bound" }),
			FIELD(struct name_binding, description, field_text)),
	.access = grants_access,
};

/* Such as "7fff 0 8010". */
static const char *write_pkeys(UNUSED const struct record_field *field, const void *member,
			       struct arena *arena)
{
	const struct pkey_table *table = member;
	char *text = arena_alloc(arena, table->count + 1, sizeof("ffff"));

	for (unsigned i = 0, used = 0; i < table->count; i++)
		used += sprintf(text + used, "%s%x", i ? " " : "", table->keys[i]);
	return text;
}

static bool read_pkeys(UNUSED const struct record_field *field, const char *text, void *member,
		       struct arena *arena)
{
	uint16_t *keys = ARENA_NEW(arena, uint16_t, strlen(text) / 2 + 1);
	unsigned count = 0;

	for (char *end; isxdigit((unsigned char)*text); text = end + (*end == ' ')) {
		unsigned long key = strtoul(text, &end, 16);

		if (key > UINT16_MAX)
			return false;
		keys[count++] = key;
	}
	*(struct pkey_table *)member = (struct pkey_table){ keys, count };
	return !*text;
}

static const struct field_type field_pkeys = { "a list of P_Keys", write_pkeys, read_pkeys };

const struct section tables_section = {
	"port-pkeys",
	SECTION_REPLICATED,
	sizeof(struct remembered_pkeys),
	.key = FIELDS(FIELD(struct remembered_pkeys, guid, field_hex)),
	.words = FIELDS(FIELD(struct remembered_pkeys, table, field_pkeys)),
};

struct gathered {
	struct partition_policy partition;
	const char *name; /* also of one that the rules have */
	VEC(struct host_selector) members[MEMBER_BOTH + 1];
};

struct loading {
	VEC(struct gathered) partitions;
	struct map by_pkey;
};

static void gather(struct loading *loading, struct partition_policy partition, const char *name)
{
	map_put(&loading->by_pkey, partition.pkey, loading->partitions.count);
	VEC_PUSH(&loading->partitions, (struct gathered){ partition, name });
}

static void load_member(struct loading *loading, const struct stored_member *member,
			const partition_list *rules)
{
	size_t place = map_get(&loading->by_pkey, member->pkey);

	if (place >= loading->partitions.count) {
		const struct partition_policy *listed = partition_by_pkey(rules, member->pkey);

		if (!listed && member->pkey != PKEY_DEFAULT)
			return;
		place = loading->partitions.count;
		gather(loading, (struct partition_policy){ .pkey = member->pkey },
		       listed ? listed->name : member->partition);
	}

	struct gathered *gathered = &loading->partitions.items[place];
	if (!strcasecmp(member->partition, gathered->name))
		VEC_PUSH(&gathered->members[member->membership],
			 (struct host_selector){ .kind = SELECT_GUID,
						 .text = "",
						 .index0 = member->index0,
						 .guid = member->guid });
}

static int by_pkey(const void *a, const void *b)
{
	return COMPARE(((const struct gathered *)a)->partition.pkey,
		       ((const struct gathered *)b)->partition.pkey);
}

static struct partition_policy as_policy(const struct stored_partition *stored)
{
	struct partition_policy partition = partition_policy_defaults();

	partition.pkey = stored->pkey;
	partition.name = stored->name;
	partition.index0 = stored->index0;
	partition.shared = stored->shared;
	partition.exclusive = stored->exclusive;
	partition.isolates = stored->isolates;
	partition.ipoib.enabled = stored->ipoib;
	partition.ipoib.broadcast.mtu = mtu_from_bytes(stored->mtu);
	partition.ipoib.fits = stored->fits;
	partition.sl = stored->has_sl ? stored->sl : SL_UNSET;
	partition.rate_mbps = stored->rate_mbps;
	partition.asked_mbps = stored->asked_mbps;
	partition.origin = PARTITION_BY_COMMAND;
	return partition;
}

void partition_state_load_partitions(struct partition_state *state, struct records *records,
				     struct arena *arena)
{
	const struct stored_isolation *isolation =
		records_read(records, &isolation_section, NULL, arena);

	*state = (struct partition_state){ .held = state->held,
					   .isolated = isolation && !isolation->open,
					   .reopened = isolation && isolation->open };
	FOR_EACH_RECORD (struct stored_partition, stored, records, &partitions_section, arena) {
		if (stored->name)
			POLICY_LIST_PUSH(&state->commanded, arena, as_policy(stored));
		else
			POLICY_LIST_PUSH(&state->deleted, arena, stored->pkey);
		state->isolated |= stored->isolates;
	}
}

void partition_state_load_commands(struct partition_state *state, struct records *records,
				   const partition_list *listed, struct arena *arena)
{
	struct loading loading = { 0 };

	partition_state_load_partitions(state, records, arena);
	VEC_FOREACH (partition, &state->commanded)
		gather(&loading, *partition, partition->name);
	FOR_EACH_RECORD (struct moving_port, moving, records, &moves_section, arena)
		POLICY_LIST_PUSH(&state->moving, arena, *moving);
	FOR_EACH_RECORD (struct stored_member, member, records, &members_section, arena) {
		const struct moving_port *moving =
			state->moving.count
				? records_read(records, &moves_section,
					       &(struct moving_port){ member->pkey, member->guid },
					       arena)
				: NULL;

		if (moving)
			member->membership = MIN(member->membership, moving->keeps);
		if (member->membership)
			load_member(&loading, member, listed);
	}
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
	VEC_FREE(&loading.partitions);
	map_free(&loading.by_pkey);
}

void partition_state_load(struct partition_state *state, struct records *records,
			  const partition_list *listed, struct arena *arena)
{
	SCRATCH VEC(struct name_binding) bindings = { 0 };
	SCRATCH VEC(struct remembered_pkeys) tables = { 0 };

	partition_state_load_commands(state, records, listed, arena);
	FOR_EACH_RECORD (struct name_binding, binding, records, &names_section, arena)
		VEC_PUSH(&bindings, *binding);
	FOR_EACH_RECORD (struct remembered_pkeys, table, records, &tables_section, arena)
		VEC_PUSH(&tables, *table);
	POLICY_LIST_SET(&state->bindings, arena, &bindings);
	POLICY_LIST_SET(&state->tables, arena, &tables);
}

bool record_partition(struct records *records, const struct partition_policy *partition)
{
	SCRATCH_ARENA(arena);
	struct stored_partition stored = { partition->pkey };
	const struct stored_partition *before =
		records_read(records, &partitions_section, &stored, &arena);

	if (before && before->name)
		stored = *before;
	stored.name = partition->name;
	stored.mtu = mtu_bytes(partition->ipoib.broadcast.mtu);
	stored.ipoib = partition->ipoib.enabled;
	stored.fits = partition->ipoib.fits;
	stored.index0 = partition->index0;
	stored.shared = partition->shared;
	stored.exclusive = partition->exclusive;
	stored.isolates = partition->isolates;
	stored.has_sl = partition->sl != SL_UNSET;
	stored.sl = stored.has_sl ? partition->sl : 0;
	stored.rate_mbps = partition->rate_mbps;
	stored.asked_mbps = partition->asked_mbps;
	return records_write(records, &partitions_section, &stored);
}
