/* The watch over plans that take a shortcut. Each is put to the full verifier, and is made a second
 * time without any shortcut. The two must agree in every setting, entry and write. */
#pragma once

#include "manager/core/manager.h"

struct shortcuts {
	/* How many plans have taken over settings, revised the tables, been proved in part, and
	 * done all three for a lost switch. */
	unsigned settled, revised, proved_in_part, for_a_switch;
	struct error objection; /* the first, or empty */
};

/* The findings must outlive the manager. */
void shortcuts_watch(struct manager *manager, struct shortcuts *findings);
/* Fails, and says where, unless both have the same tables and the same writes. */
bool shortcuts_compare_routes(const struct reroute *quick, const struct reroute *thorough,
			      struct error *error);
