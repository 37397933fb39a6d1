/* What is remembered of partitions, in records that standbys get too: those that commands made or
 * deleted, the members that commands added, each port's name, and each port's last P_Key table.
 *
 * A member carries its partition's name so that it never passes to another that takes the P_Key. */
#pragma once

#include "policy/policy.h"
#include "store/section.h"

struct stored_partition {
	uint16_t pkey;
	const char *name; /* NULL once it has been deleted */
	uint16_t mtu;	  /* bytes */
	bool ipoib, index0;
	bool shared, exclusive, isolates;
	/* If a merge has moved it: the P_Key that it had, and the version that it had there. */
	uint16_t moved_from;
	uint64_t from_writer, from_counter;
	/* As in struct partition_policy. */
	bool has_sl, fits;
	uint8_t sl;
	uint32_t rate_mbps, asked_mbps;
};

struct stored_member {
	uint16_t pkey;
	uint64_t guid;
	uint8_t membership;
	const char *partition;
	bool index0;
};

/* What `partitions isolate` last said. */
struct stored_isolation {
	bool open;
};

extern const struct section partitions_section, members_section, isolation_section;
extern const struct section moves_section;  /* of struct moving_port */
extern const struct section names_section;  /* of struct name_binding */
extern const struct section tables_section; /* of struct remembered_pkeys */

/* Fills in all but `held` and `lenient`. `listed` are the partitions that the rules have. */
void partition_state_load(struct partition_state *state, struct records *records,
			  const partition_list *listed, struct arena *arena);
/* All but the bindings and tables. */
void partition_state_load_commands(struct partition_state *state, struct records *records,
				   const partition_list *listed, struct arena *arena);
/* Only the partitions that commands made, without members, `deleted`, `isolated` and `reopened`. */
void partition_state_load_partitions(struct partition_state *state, struct records *records,
				     struct arena *arena);

/* Returns whether that changed anything. */
bool record_partition(struct records *records, const struct partition_policy *partition);

/* By port GUID. Its version tells another manager that the port was taken out of every tenant,
 * those that this one did not know it to be in as well. */
extern const struct section moved_section;
