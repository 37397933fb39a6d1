/* Whether patched tables have fallen so far behind a fresh plan that it should replace them.
 * A fault never leads to a review. Only growth does: a cable that returns, or hosts that arrive. */
#pragma once

#include "routing/repair/patch.h"

/* Whether enough was improvised to make a fresh plan worth computing. `arrivals` counts the host
 * LIDs since the last review. Detours are judged only if `own_routes`, since adopted routes may
 * have been worse than a fresh plan all along. */
bool review_is_due(const struct patch_request *request, const struct patch *patch,
		   uint32_t arrivals, bool own_routes);
/* Whether a cable is in use that the home's routes know nothing of. */
bool review_sees_new_cable(const struct patch_request *request);

/* These say why, if they prefer the fresh tables. `fresh` is their survey. */
bool review_finds_unfair_share(const struct patch_request *request, const struct patch *patch,
			       const struct survey *fresh, struct error *why);
bool review_finds_lost_throughput(const struct patch_request *request, const struct patch *patch,
				  const struct tables *fresh, struct error *why);
