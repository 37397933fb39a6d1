/* Node labels for Kueue and Volcano, as arguments for `kubectl label node`.
 *
 * Two hosts have the same value for a tier if they reach each other without going above it. The
 * keys are those that NVIDIA's Topograph gives, so a scheduler that is set up for that needs no
 * change. */
#include "fabric/components.h"
#include "report/exports.h"
#include "report/host_places.h"
#include "report/tiers.h"

#include <ctype.h>
#include <inttypes.h>

/* By switch: the lowest GUID among the switches that it reaches within the tier. */
static uint64_t *name_domains(const struct fabric *fabric, const struct tiers *tiers, unsigned tier,
			      struct arena *arena)
{
	uint32_t count = fabric->switches.count;
	SCRATCH uint32_t *forest = index_sequence(count);
	uint64_t *guids = ARENA_NEW(arena, uint64_t, count);

	for (uint32_t at = 0; at < count; at++) {
		guids[at] = switch_node(fabric, at)->guid;
		FOR_EACH_NEIGHBOUR (other, fabric, at)
			if (tiers->tier[other] < tiers->tier[at] && tiers->tier[at] <= tier)
				components_join(forest, at, other);
	}
	for (uint32_t at = 0; at < count; at++)
		guids[component_of(forest, at)] = MIN(guids[component_of(forest, at)], guids[at]);
	for (uint32_t at = 0; at < count; at++)
		guids[at] = guids[component_of(forest, at)];
	return guids;
}

void export_kubernetes(const struct fabric *fabric, const char *rail, FILE *out)
{
	SCRATCH_ARENA(arena);
	struct tiers tiers = tiers_find(fabric);
	struct host_places places = host_places_find(fabric, rail, &arena);
	uint64_t **domains = ARENA_NEW(&arena, uint64_t *, tiers.count);

	for (unsigned tier = 0; tier < tiers.count; tier++)
		domains[tier] = name_domains(fabric, &tiers, tier, &arena);
	for (uint32_t at = 0; at < fabric->switches.count; at++) {
		VEC_FOREACH (host, &places.names[at]) {
			for (const char *character = *host; *character; character++)
				fputc(tolower((unsigned char)*character), out);
			for (unsigned tier = 0; tier < tiers.count; tier++)
				fprintf(out, " fabric.topograph.run/tier-%u=t%u-%016" PRIx64, tier,
					tier, domains[tier][at]);
			fputc('\n', out);
		}
	}
	tiers_free(&tiers);
}
