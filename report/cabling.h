/* Holding a fabric's cables against what they should be. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"
#include "fabric/names.h"

struct planned_end {
	const char *name;
	const char *adapter;  /* the description of one of the host's adapters, or NULL */
	const char *location; /* or NULL */
	uint64_t guid;	      /* 0 if the plan has none; it counts for more than the name */
	uint8_t port;	      /* 0 for any port of an adapter, or for the one with the label */
	struct panel_label label;
	bool has_namesake; /* in a dump */
};

/* "leaf1" in quotes, and then the GUID of one that has a namesake. */
struct name quoted_title(const struct fabric *fabric, const struct node *node);

struct planned_cable {
	struct planned_end ends[2];
	uint32_t mbps; /* nominal; 0 if the plan does not say */
	const char *rate;
	const char *file;
	unsigned line; /* 0 in a dump */
	bool unused;   /* it may be there, but need not have a link */
};

struct cabling_plan {
	VEC(struct planned_cable) cables;
	struct arena arena;
};

/* Adds a CSV plan or any topology file to a plan that began as zero. Free it even after a failure.
 */
bool cabling_plan_load(struct cabling_plan *plan, const char *path, struct error *error);
void cabling_plan_free(struct cabling_plan *plan);

/* Both return {"differences": [{"kind", "text", ...}]}. */
json_t *cabling_compare(const struct fabric *fabric, const struct cabling_plan *plan);
/* By node: where the plan says that it stands, or NULL. The caller frees the array. */
const char **cabling_locations(const struct fabric *fabric, const struct cabling_plan *plan);
/* With no plan: cables that break a tree's pattern. Also has "is_tree". */
json_t *cabling_check_pattern(const struct fabric *fabric);
