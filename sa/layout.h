/* The fields of each kind of record, and the one matcher that holds a record against a request. */
#pragma once

#include "fabric/subnet.h"

enum match {
	MATCH_EXACT,
	MATCH_ALWAYS, /* reserved, a selector, or not a condition */
	MATCH_LID,    /* any LID of the same port */
	MATCH_GID,    /* the link-local prefix stands for the subnet's */
	MATCH_PKEY,   /* whatever the membership */
	MATCH_TEXT,   /* up to the first NUL */
	MATCH_MTU,    /* these three by the selector before them */
	MATCH_RATE,
	MATCH_LIFETIME,
	MATCH_CAPABILITIES,  /* with bit 31 of the modifier, the record may have more */
	MATCH_CAPABILITIES2, /* likewise with bit 30 */
};

/* Fields follow each other without gaps, and bit n of a component mask stands for the nth. */
struct field {
	const char *name;
	uint16_t bits;
	enum match match;
};

struct layout {
	const char *name;
	uint16_t bytes; /* without the padding to a multiple of 8 */
	const struct field *fields;
	unsigned field_count; /* 0 if the component mask does not apply */
};

struct pattern {
	const uint8_t *record;
	uint64_t mask; /* in host order */
	uint32_t modifier;
	const struct subnet *subnet;
};

/* The first field of the mask in which `record` is not as the pattern asks, or NULL. */
const struct field *layout_mismatch(const struct layout *layout, const struct pattern *pattern,
				    const uint8_t *record);

extern const struct layout class_port_info_layout, node_layout, port_info_layout,
	switch_info_layout, link_layout, sm_info_layout, guid_info_layout, pkey_table_layout,
	sl2vl_layout, vlarb_layout, lft_layout, mft_layout, path_layout, multipath_layout,
	member_layout, service_layout, inform_info_layout, inform_record_layout;
