/* The steps that the changes at a PLACE share: drain, undrain and the port commands. */
#pragma once

#include "manager/maintenance/drains.h"

/* What the own state of such a change begins with. */
struct target {
	struct spot spot;
	const char *label; /* for messages */
};

/* Those that return false have set its error. */
bool place_read(struct change *change);
void place_move(struct change *change, struct spot spot);
void place_record(struct change *change, const struct section *section);
/* Refuses if taking the place out would cut a host off, or leave a leaf under half of its
 * uplinks, unless it is forced. */
bool place_spares_hosts(struct change *change);
/* The routes over it in a trial plan or, given NULL, in the switches. The number goes into the
 * result too, and `hindrance` says why there are any, as a clause. */
unsigned place_count_routes(struct change *change, const struct plan *plan, const char **hindrance);
/* An `adjust` for a change that ends its damping. */
void place_try_undamped(struct change *change, struct plan_input *input);
void place_announce(struct change *change, const char *kind, const char *what);
