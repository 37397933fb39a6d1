/* A qos-policy.conf as it stands: blocks of KEY: VALUE lines, which mean nothing yet. */
#pragma once

#include "conf/import_nodes.h"

struct qos_line {
	const char *key, *value; /* both trimmed */
	struct place place;
};

enum qos_block_kind { BLOCK_GROUP, BLOCK_LEVEL, BLOCK_RULE, BLOCK_ULPS };

struct qos_block {
	enum qos_block_kind kind;
	struct place place;
	const char *name; /* or NULL */
	POLICY_LIST(struct qos_line) lines;
};

typedef POLICY_LIST(struct qos_block) qos_block_list;

/* Appends the file's blocks, whose contents live in the import's arena. */
bool import_read_qos_blocks(struct import *import, const struct policy_source *source,
			    qos_block_list *blocks);

/* Takes the next item of a list with commas, trimmed and unquoted; NULL at the end. */
const char *qos_next_item(struct arena *arena, const char **rest);
/* The last value of a key, unquoted; or NULL. */
const char *qos_block_value(struct arena *arena, const struct qos_block *block, const char *key);
