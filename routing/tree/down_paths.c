/* Chooses each host's down path, level by level.
 *
 * Two flows collide on the way down if their destinations share a cable of their down paths, so a
 * switch hands out its cables evenly. They collide on the way up if the senders share a pod and the
 * destinations a colour. In a shift, senders that are k ranks apart send to hosts k ranks apart.
 * So a host avoids the colour of the host k ranks away, the more so the more often senders k apart
 * share a pod. That holds however hosts are plugged in, rails included. */
#include "routing/tree/tree.h"

#include <math.h>
#include <string.h>

enum { WORK_PER_LEVEL = 16 * 1000 * 1000 }; /* pairs of hosts to look at */

/* A shared cable on the way down is a certain collision, and lasts in every pattern. */
#define SHARED_CABLE 2.0f

struct gap {
	uint32_t ranks;
	float weight; /* the share of senders that have a pod mate so many ranks on */
};

typedef VEC(struct gap) gap_vec;

struct chooser {
	const struct tree *tree;
	const struct colouring *colouring;
	struct down_path *down_paths; /* of the group, as all that follows */
	uint32_t count;
	uint32_t *at;	  /* by host: how far its down path has come */
	uint32_t *family; /* by host: equal if down paths have so far landed alike */
	uint32_t *serial; /* by host: counts those of its family */
	uint32_t *colour; /* by host: at this level, or NO_INDEX */
	uint32_t *used;	  /* by channel */
	float *clashes;	  /* by colour */
};

static int heaviest_first(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->ranks, b->ranks);
}

static gap_vec find_gaps(const struct chooser *chooser)
{
	uint32_t count = chooser->count, affordable = WORK_PER_LEVEL / count;
	SCRATCH uint32_t *hosts = index_sequence(count), *pods = NEW_ARRAY(uint32_t, count);
	SCRATCH uint32_t *pairs = NEW_ARRAY(uint32_t, count);
	gap_vec gaps = { 0 };

	for (uint32_t host = 0; host < count; host++)
		pods[host] = chooser->tree->pod[chooser->at[host]];
	index_sort(hosts, count, pods);
	for (uint32_t i = 0; i < count; i++)
		for (uint32_t j = i + 1;
		     j < count && j <= i + affordable && pods[hosts[j]] == pods[hosts[i]]; j++)
			pairs[MIN(hosts[j] - hosts[i], count - (hosts[j] - hosts[i]))]++;
	for (uint32_t ranks = 1; ranks < count; ranks++)
		if (pairs[ranks])
			VEC_PUSH(&gaps, (struct gap){ ranks, (float)pairs[ranks] / (float)count });
	VEC_SORT(&gaps, heaviest_first);
	gaps.count = MIN(gaps.count, affordable);
	return gaps;
}

static void note_clash(struct chooser *chooser, uint32_t host, uint32_t other, float weight)
{
	if (chooser->family[other] == chooser->family[host] && chooser->colour[other] != NO_INDEX)
		chooser->clashes[chooser->colour[other]] += weight;
}

/* Returns NO_INDEX at the top. */
static uint32_t choose_cable(struct chooser *chooser, const gap_vec *gaps, uint32_t host)
{
	const struct colouring *colouring = chooser->colouring;
	uint32_t best = NO_INDEX, count = chooser->count;
	float least = INFINITY;

	FOR_EACH_WAY (c, chooser->tree, chooser->at[host], UPWARDS)
		chooser->clashes[colouring->colour[*c]] = 0;
	/* Only hosts of lower rank have chosen yet. */
	VEC_FOREACH (gap, gaps) {
		if (gap->ranks <= host)
			note_clash(chooser, host, host - gap->ranks, gap->weight);
		if (host + gap->ranks >= count)
			note_clash(chooser, host, host + gap->ranks - count, gap->weight);
	}
	/* Ties go round, so that a pod with fewer hosts than cables still uses every colour. */
	for (uint32_t i = 0; i < tree_count_ways(chooser->tree, chooser->at[host], UPWARDS); i++) {
		uint32_t c = nth_way_up(chooser->tree, colouring, chooser->at[host],
					chooser->serial[host] + i);
		float crowd = SHARED_CABLE * (float)(chooser->used[c] + 1);
		float cost = (crowd + chooser->clashes[colouring->colour[c]]) / colouring->worth[c];

		if (cost < least) {
			least = cost;
			best = c;
		}
	}
	return best;
}

/* Each family starts counting somewhere else, so that two of them do not take turns in step. */
static void number_hosts(struct chooser *chooser)
{
	SCRATCH_MAP(last);

	for (uint32_t host = 0; host < chooser->count; host++) {
		uint32_t before = map_get(&last, chooser->family[host]);

		chooser->serial[host] = before == NO_INDEX ? last.count : before + 1;
		map_put(&last, chooser->family[host], chooser->serial[host]);
	}
}

static void choose_level(struct chooser *chooser, uint32_t level)
{
	const struct tree *tree = chooser->tree;
	SCRATCH gap_vec gaps = find_gaps(chooser);

	memset(chooser->colour, 0xff, chooser->count * sizeof(*chooser->colour));
	for (uint32_t host = 0; host < chooser->count; host++) {
		if (tree->level[chooser->at[host]] != level)
			continue;

		uint32_t c = chooser->down_paths[host].up[level] =
			choose_cable(chooser, &gaps, host);
		if (c == NO_INDEX)
			continue;
		chooser->used[c]++;
		chooser->colour[host] = chooser->colouring->colour[c];
	}
	for (uint32_t host = 0; host < chooser->count; host++) {
		uint32_t c = chooser->down_paths[host].up[level];

		if (c == NO_INDEX)
			continue;
		chooser->at[host] = tree->graph->channels[c].to;
		chooser->family[host] = hash_mix((uint64_t)chooser->family[host] << 32 |
						 chooser->colouring->landing[c]);
	}
	number_hosts(chooser);
}

void choose_down_paths(const struct tree *tree, const struct colouring *colouring,
		       enum host_role group, struct down_path *down_paths)
{
	SCRATCH_ARENA(scratch);
	const struct graph *graph = tree->graph;
	uint32_t first = graph->first_host[group], count = graph->first_host[group + 1] - first;

	if (!count)
		return;

	struct chooser chooser = {
		.tree = tree,
		.colouring = colouring,
		.down_paths = memset(down_paths + first, 0xff, count * sizeof(*down_paths)),
		.count = count,
		.at = ARENA_NEW(&scratch, uint32_t, count),
		.family = ARENA_NEW(&scratch, uint32_t, count),
		.serial = ARENA_NEW(&scratch, uint32_t, count),
		.colour = ARENA_NEW(&scratch, uint32_t, count),
		.used = ARENA_NEW(&scratch, uint32_t, graph->channel_count),
		.clashes = ARENA_NEW(&scratch, float, graph->channel_count),
	};
	for (uint32_t host = 0; host < count; host++)
		chooser.at[host] = graph->hosts.items[first + host].sw;
	number_hosts(&chooser);
	choose_level(&chooser, 0);
	for (uint32_t host = 0; host < count; host++)
		chooser.down_paths[host].serial = chooser.serial[host];
	for (uint32_t level = 1; level + 1 < tree->levels; level++)
		choose_level(&chooser, level);
}

/* How many of a switch's ways up come before this one, in order of colour. */
static uint32_t place_by_colour(const struct tree *tree, const struct colouring *colouring,
				uint32_t channel)
{
	uint32_t place = 0;

	FOR_EACH_WAY (c, tree, tree->graph->channels[channel].from, UPWARDS)
		place += colouring->colour[*c] < colouring->colour[channel];
	return place;
}

/* Every host steps through the colours alike, so each offset is as well balanced as the base. */
struct down_path down_path_variant(const struct tree *tree, const struct colouring *colouring,
				   const struct down_path *down_path, uint32_t sw, unsigned offset)
{
	struct down_path variant = { .serial = down_path->serial + offset };

	memset(variant.up, 0xff, sizeof(variant.up));
	for (uint32_t level = tree->level[sw]; down_path->up[level] != NO_INDEX; level++) {
		uint32_t count = tree_count_ways(tree, sw, UPWARDS);

		if (!count)
			break;

		uint32_t place = place_by_colour(tree, colouring, down_path->up[level]) + offset;
		variant.up[level] = nth_way_up(tree, colouring, sw, place);
		sw = tree->graph->channels[variant.up[level]].to;
		offset /= count;
	}
	return variant;
}
