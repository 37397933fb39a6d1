#include "plan/roster.h"

#include "fabric/names.h"
#include "policy/hostlist.h"

#include <ctype.h>

struct roster {
	const struct fabric *fabric;
	struct map first_by_name; /* by hash: a port index */
	uint32_t *next;		  /* by port index: another with that hash, or NO_INDEX */
	uint32_t *taken_in;	  /* by port index: the last placing that had it */
	uint32_t placings;
};

static uint64_t hash_name(const char *name)
{
	uint64_t hash = 0;

	for (; *name && *name != '.'; name++)
		hash = hash_mix(hash + tolower((unsigned char)*name));
	return hash;
}

static bool same_host(const char *a, const char *b)
{
	size_t length = strcspn(a, ".");

	return length == strcspn(b, ".") && !strncasecmp(a, b, length) &&
	       (!a[length] || !b[length] || !strcasecmp(a + length, b + length));
}

struct roster *roster_create(const struct fabric *fabric)
{
	struct roster *roster = NEW(struct roster);

	*roster = (struct roster){ fabric, .next = NEW_ARRAY(uint32_t, fabric->ports.count),
				   .taken_in = NEW_ARRAY(uint32_t, fabric->ports.count) };
	FOR_EACH_END_PORT (port, fabric) {
		const struct node *node = port_node(fabric, port);

		if (node->type == NODE_SWITCH || node_is_aggregation(node) || !port->lid ||
		    port_peer_switch(fabric, port) == NO_INDEX)
			continue;

		uint64_t hash = hash_name(node_name(fabric, node).text);
		roster->next[port_index(fabric, port)] = map_get(&roster->first_by_name, hash);
		map_put(&roster->first_by_name, hash, port_index(fabric, port));
	}
	return roster;
}

void roster_destroy(struct roster *roster)
{
	map_free(&roster->first_by_name);
	free(roster->next);
	free(roster->taken_in);
	free(roster);
}

struct placing {
	struct roster *roster;
	struct arena *arena;
	text_list *unknown;
	index_vec ports, first; /* the latter by rank, and one past the last */
	uint32_t rails, model;	/* the first rank that has so many */
};

static const char *description_of(const struct fabric *fabric, uint32_t port)
{
	return node_description(fabric, port_node(fabric, fabric_port(fabric, port)));
}

static int by_rail(const void *left, const void *right, void *context)
{
	const struct fabric *fabric = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = strverscmp(description_of(fabric, a), description_of(fabric, b));

	return order ? order : COMPARE(fabric_port(fabric, a)->guid, fabric_port(fabric, b)->guid);
}

static void add_host(void *context, const char *name)
{
	struct placing *placing = context;
	struct roster *roster = placing->roster;
	const struct fabric *fabric = roster->fabric;
	uint32_t ports[MAX_RAILS + 1], count = 0;

	for (uint32_t port = map_get(&roster->first_by_name, hash_name(name));
	     port != NO_INDEX && count <= MAX_RAILS; port = roster->next[port])
		if (same_host(name,
			      node_name(fabric, port_node(fabric, fabric_port(fabric, port))).text))
			ports[count++] = port;
	if (!count || count > MAX_RAILS) {
		if (placing->unknown)
			POLICY_LIST_PUSH(placing->unknown, placing->arena,
					 arena_strdup(placing->arena, name));
		return;
	}
	if (roster->taken_in[ports[0]] == roster->placings)
		return;
	qsort_r(ports, count, sizeof(*ports), by_rail, (void *)fabric);
	if (count > placing->rails) {
		placing->rails = count;
		placing->model = placing->first.count - 1;
	}
	for (uint32_t i = 0; i < count; i++) {
		roster->taken_in[ports[i]] = roster->placings;
		VEC_PUSH(&placing->ports, ports[i]);
	}
	VEC_PUSH(&placing->first, placing->ports.count);
}

/* Such as port 1 of "mlx5_3", on two hosts. */
static bool same_adapter(const struct fabric *fabric, uint32_t a, uint32_t b)
{
	return fabric_port(fabric, a)->number == fabric_port(fabric, b)->number &&
	       !strcmp(strchrnul(description_of(fabric, a), ' '),
		       strchrnul(description_of(fabric, b), ' '));
}

/* A host that lacks a rail keeps the others where a host with all of them has the same adapters. */
static void place_rank(const struct placing *placing, uint32_t rank, uint16_t *lids, uint32_t size)
{
	const struct fabric *fabric = placing->roster->fabric;
	const uint32_t *first = placing->first.items,
		       *model = placing->ports.items + first[placing->model];
	uint32_t spare = placing->rails - (first[rank + 1] - first[rank]), rail = 0;

	for (uint32_t at = first[rank]; at < first[rank + 1]; at++, rail++) {
		uint32_t port = placing->ports.items[at], skipped = 0;

		while (spare && skipped <= spare &&
		       !same_adapter(fabric, port, model[rail + skipped]))
			skipped++;
		if (skipped <= spare) {
			rail += skipped;
			spare -= skipped;
		}
		lids[rail * size + rank] = fabric_port(fabric, port)->lid;
	}
}

struct job_layout roster_place(struct roster *roster, const struct wanted_job *job,
			       struct arena *arena, text_list *unknown)
{
	struct placing placing = { roster, arena, unknown };

	roster->placings++;
	VEC_PUSH(&placing.first, 0);
	hostlist_each(job->hosts, add_host, &placing);

	uint32_t size = placing.first.count - 1;
	uint16_t *lids = ARENA_NEW(arena, uint16_t, (size_t)size * placing.rails);
	for (uint32_t rank = 0; placing.ports.items && rank < size; rank++)
		place_rank(&placing, rank, lids, size);
	VEC_FREE(&placing.ports);
	VEC_FREE(&placing.first);
	return (struct job_layout){ job->identity, size, placing.rails, lids };
}

struct host_search {
	const char *name;
	bool found;
};

static void compare_host(void *context, const char *name)
{
	struct host_search *search = context;

	search->found |= same_host(name, search->name);
}

bool hostlist_has(const char *list, const char *name)
{
	struct host_search search = { name };

	hostlist_each(list, compare_host, &search);
	return search.found;
}
