/* What is remembered of partitions, in records that standbys get too:
 *
 *	partitions         "0x0010"         {"name", "ipoib", "mtu", "index0"}, or {} once deleted
 *	partition-members  "0x0010 0xGUID"  "MEMBERSHIP NAME", with the partition's name
 *	host-names         "0xGUID"         "bound DESCRIPTION" or "seen DESCRIPTION"
 *	port-pkeys         "0xGUID"         "7fff 0 8010"
 *
 * A member carries its partition's name so that it never passes to another that takes the P_Key. */
#pragma once

#include "policy/policy.h"
#include "store/records.h"

/* Fills in all but `held` and `lenient`. `listed` are the partitions that the rules have. */
void partition_state_load(struct partition_state *state, struct records *records,
			  const partition_list *listed, struct arena *arena);
/* Only `commanded` and `deleted`. */
void partition_state_load_commands(struct partition_state *state, struct records *records,
				   const partition_list *listed, struct arena *arena);

void record_partition(struct records *records, const struct partition_policy *partition);
void record_partition_deleted(struct records *records, uint16_t pkey);
/* A membership of 0 removes the member. Both return whether that changed anything. */
bool record_member(struct records *records, const struct partition_policy *partition, uint64_t guid,
		   unsigned membership);
bool record_binding(struct records *records, const struct name_binding *binding);
void record_table(struct records *records, const struct remembered_pkeys *remembered);
void record_binding_forgotten(struct records *records, uint64_t guid);
