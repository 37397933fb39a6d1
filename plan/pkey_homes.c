/* One index for a partition on all its members, since a job names its key by one index for all its
 * hosts. A key that a port holds never moves, so this only decides where new keys go: to the index
 * that most holders have it at. A partition without holders gets an index that its members have
 * free and that as few others use as can be, so that it also suits the hosts that join later. */
#include "plan/members.h"

struct need {
	uint16_t pkey;
	uint32_t port;
};

typedef VEC(struct need) need_vec;

/* The default partition comes first, as it does in every table. */
static int by_partition(const void *left, const void *right)
{
	const struct need *a = left, *b = right;

	return COMPARE(a->pkey % PKEY_DEFAULT, b->pkey % PKEY_DEFAULT);
}

static void find_needs(const struct members *members, const struct port *port, need_vec *needs)
{
	uint32_t index = port_index(members->input->fabric, port);
	const struct pkey_wishes *wishes = &members->wishes[index];
	struct pkey_table before = table_before(members, port);

	VEC_FOREACH (key, &wishes->keys) {
		bool is_at_0 = before.count && same_partition(before.keys[0], *key);
		bool has_place = pkey_entry(before, *key) && !(is_at_0 && wishes->first);
		bool goes_to_0 =
			wishes->first ? *key == wishes->first : same_partition(*key, PKEY_DEFAULT);

		if (!has_place && !goes_to_0)
			VEC_PUSH(needs, (struct need){ *key & PKEY_DEFAULT, index });
	}
}

static uint64_t ballot(uint16_t pkey, unsigned index)
{
	return (uint64_t)pkey << 16 | index;
}

static void vote(struct map *votes, struct pkey_homes *homes, struct pkey_table table)
{
	for (unsigned index = 1; index < table.count; index++) {
		uint16_t pkey = table.keys[index] & PKEY_DEFAULT;

		/* Of a member with both keys, the full one counts. */
		if (!pkey || pkey_entry(table, pkey) != table.keys[index])
			continue;

		uint32_t count = map_count(votes, ballot(pkey, index)) + 1,
			 home = map_get(&homes->by_pkey, pkey);
		if (home == NO_INDEX || count > map_get(votes, ballot(pkey, home)))
			map_put(&homes->by_pkey, pkey, index);
	}
}

static void settle(struct pkey_homes *homes, unsigned index)
{
	while (homes->users.count <= index)
		VEC_PUSH(&homes->users, 0);
	homes->users.items[index]++;
}

static void count_obstacles(const struct members *members, const struct pkey_homes *homes,
			    uint32_t index, uint32_t *obstacles, unsigned limit)
{
	const struct port *port = fabric_port(members->input->fabric, index);
	struct pkey_table before = table_before(members, port);

	for (unsigned at = 1; at < limit; at++)
		obstacles[at] += at >= port_pkey_capacity(members->input->fabric, port) ||
				 (at < before.count && before.keys[at] & PKEY_DEFAULT);
	VEC_FOREACH (key, &members->wishes[index].keys) {
		uint32_t home = map_get(&homes->by_pkey, *key & PKEY_DEFAULT);

		if (home < limit && !pkey_entry(before, *key))
			obstacles[home]++;
	}
}

static unsigned choose(const struct members *members, const struct pkey_homes *homes,
		       const struct need *needs, size_t count)
{
	const struct fabric *fabric = members->input->fabric;
	unsigned limit = 2, best = 1;

	for (size_t i = 0; i < count; i++) {
		const struct port *port = fabric_port(fabric, needs[i].port);

		limit = MAX(limit, MIN(port_pkey_capacity(fabric, port),
				       homes->users.count + table_before(members, port).count + 2));
	}

	SCRATCH uint32_t *obstacles = NEW_ARRAY(uint32_t, limit);
	for (size_t i = 0; i < count; i++)
		count_obstacles(members, homes, needs[i].port, obstacles, limit);
	for (unsigned at = 2; at < limit; at++)
		if (obstacles[at] < obstacles[best] ||
		    (obstacles[at] == obstacles[best] &&
		     pkey_home_users(homes, at) < pkey_home_users(homes, best)))
			best = at;
	return best;
}

struct pkey_homes members_choose_indices(const struct members *members)
{
	const struct fabric *fabric = members->input->fabric;
	struct pkey_homes homes = { 0 };
	SCRATCH need_vec needs = { 0 };
	SCRATCH_MAP(votes);

	FOR_EACH_ENDPOINT (port, fabric)
		find_needs(members, port, &needs);
	if (!needs.count)
		return homes;
	FOR_EACH_ENDPOINT (port, fabric)
		vote(&votes, &homes, table_before(members, port));
	VEC_FOREACH (remembered, &members->state->tables)
		if (fabric_find_end_port(fabric, fabric_current_guid(fabric, remembered->guid)) ==
		    NO_INDEX)
			vote(&votes, &homes, remembered->table);
	MAP_FOREACH (home, &homes.by_pkey)
		settle(&homes, home->value);

	VEC_SORT(&needs, by_partition);
	for (size_t first = 0, end = 0; first < needs.count; first = end) {
		uint16_t pkey = needs.items[first].pkey;

		while (end < needs.count && needs.items[end].pkey == pkey)
			end++;
		if (map_has(&homes.by_pkey, pkey))
			continue;

		unsigned index = choose(members, &homes, needs.items + first, end - first);
		map_put(&homes.by_pkey, pkey, index);
		settle(&homes, index);
	}
	return homes;
}
