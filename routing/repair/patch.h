/* New tables made from the installed ones, by mending what a change has broken. */
#pragma once

#include "routing/repair/baseline.h"
#include "routing/repair/home.h"
#include "routing/routing.h"

struct patch_request {
	const struct change *change;
	const struct routing_options *options;
	const struct home *home;	 /* NULL if the installed tables are being adopted */
	const struct baseline *baseline; /* of the installed tables, or NULL */
	bool restores;			 /* start from the home's routes */
	bool thorough;			 /* take no shortcut */
	bool proved;			 /* the installed tables were, on the fabric before */
};

struct patch {
	struct tables *tables; /* not proved yet */
	struct survey survey;  /* with their loads and turns */
	bool *is_new;	       /* by LID: it had no routes to go back to */
	uint32_t arrivals;     /* host LIDs among those that were not here before */
	uint64_t routes_placed;
};

/* Fails, and says why, if the fabric is better routed from scratch. Free the patch either way. */
bool patch_tables(const struct patch_request *request, struct patch *patch, struct error *error);
void patch_free(struct patch *patch);
