/* Drains: cables and switches that an operator has taken out of the routes. A disabled port is a
 * drain in a section of its own. */
#pragma once

#include "manager/maintenance/cables.h"
#include "manager/maintenance/signature.h"

struct drain {
	struct spot spot;
	struct spot peer;     /* the cable's other end, if it had one */
	const char *given_as; /* the place in the operator's words */
	bool forced;
	bool enabling; /* a disabled port that is to be enabled, and has not answered yet */
	struct signature by;
};

extern const struct section drains_section, disabled_section;

/* The record about a spot or about the other end of its cable, in the arena; or NULL. */
struct drain *drain_find(struct records *records, const struct section *section, struct spot spot,
			 struct arena *arena);
/* Marks the cables of all records of a section as drained. */
void drain_mark_recorded(struct records *records, const struct section *section,
			 struct fabric *fabric);
void drains_carry_over(struct records *records, uint64_t old_guid, uint64_t new_guid);
/* The routes over a spot that the switches hold, which may be more than the plan has. */
unsigned drain_routes_over(const struct manager *manager, struct spot spot);
/* For messages, be the node there or not. */
const char *drain_label(const struct manager *manager, struct spot spot, struct arena *arena);
/* {"place", "node_guid", "port"} */
json_t *drain_place_json(const char *label, struct spot spot);
