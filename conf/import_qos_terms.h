/* The terms that the levels and rules of a qos-policy.conf are made of: numbers, ranges, names and
 * port groups. What fails says so at the translator's present place. */
#pragma once

#include "conf/import_qos_blocks.h"

struct translator {
	struct import *import;
	struct node_maker maker;
	qos_block_list blocks;
	struct conf_node *classes, *rules;
	uint16_t simple_levels; /* bit n: there is a class for the simple rules of SL n */
	bool tests_partitions;
};

#define REFUSE(self, ...) FAIL_AT((self)->import->error, (self)->maker.place, __VA_ARGS__)

bool translator_read_number(struct translator *self, const char *text, uint64_t most,
			    uint64_t *number);
/* Appends "1, 5-7" to the list under `key`. */
bool translator_add_ranges(struct translator *self, struct conf_node *map, const char *key,
			   const char *text);
/* The first block of that name, or NULL. */
const struct qos_block *translator_find_named(const struct translator *self,
					      enum qos_block_kind kind, const char *name);
/* Adds the ports of the groups that a line names to the lists "hosts" and "member-of"
 * of `members`. */
bool translator_add_groups(struct translator *self, struct conf_node *members,
			   const struct qos_line *names);
