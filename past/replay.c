#include "past/replay.h"

#include "base/bytes.h"
#include "policy/host_names.h"
#include "policy/hosts.h"

#define SEVERAL_HOSTS (NO_INDEX - 1)

struct adapter {
	uint64_t guid;
	uint32_t host;
};

/* A switch that some of the hosts are on. */
struct origin {
	uint32_t at, host;
};

struct player {
	struct replay *replay;
	VEC(struct adapter) adapters;
	uint32_t *column_of; /* by LID, or NO_INDEX */
	size_t columns;
	VEC(uint8_t) exits;  /* by switch index, then by column */
	VEC(uint8_t) walked; /* a bit for each of those: some path uses it */
	index_vec in_use;    /* the ports whose spells are open */
	index_vec stamps;    /* by port: the last walk that used it */
	uint32_t walk;
	bool is_broken;
};

static void want_adapter(struct player *player, struct stored_node node, struct map *known)
{
	static const struct node any_host = { .type = NODE_CA };
	struct replay *replay = player->replay;
	uint32_t host = map_get(&replay->hosts,
				host_key(name_in_description(&any_host, node.description).text));

	if (host == NO_INDEX)
		return;
	replay->was_seen[host] = true;
	if (!map_count(known, node.guid))
		VEC_PUSH(&player->adapters, (struct adapter){ node.guid, host });
	for (const uint8_t *at = node.cables; at != node.end; at += CABLE_BYTES)
		for (unsigned base = get_be16(at + CABLE_AT_LID), lid = base;
		     base && lid < base + (1u << at[CABLE_AT_LMC]) && lid <= LID_UNICAST_MAX; lid++)
			if (player->column_of[lid] == NO_INDEX)
				player->column_of[lid] = player->columns++;
}

/* Every LID that the hosts have during the period must be followed from its start. */
static void find_adapters(struct player *player, int64_t first, int64_t last)
{
	struct archive *archive = player->replay->archive;
	STATEMENT(nodes, archive, "SELECT guid, data FROM nodes WHERE layout BETWEEN ? AND ?");
	SCRATCH_MAP(known);

	FOR_EACH_ROW (archive, nodes, first, last) {
		struct stored_node node = stored_node_of(archive, nodes);

		if (node.head && node.head[NODE_AT_TYPE] != NODE_SWITCH)
			want_adapter(player, node, &known);
	}
}

static void make_room(struct player *player)
{
	const struct fabric *fabric = player->replay->fabric;
	size_t entries = fabric->switches.count * player->columns;

	if (entries > player->exits.capacity) {
		player->exits.items = xreallocarray(player->exits.items, entries, 1);
		player->exits.capacity = entries;
	}
	while (player->exits.count < entries)
		player->exits.items[player->exits.count++] = NO_ROUTE;
	while (player->walked.count <= entries / 8)
		VEC_PUSH(&player->walked, 0);
	while (player->stamps.count < fabric->ports.count)
		VEC_PUSH(&player->stamps, 0);
}

static bool was_walked(const struct player *player, size_t entry)
{
	return player->walked.items[entry / 8] >> entry % 8 & 1;
}

static void take_runs(struct player *player, size_t row, const uint8_t *at, size_t left,
		      struct reroute *reroute, struct map *destinations)
{
	while (left) {
		size_t lid = left < RUN_HEAD_BYTES ? 0 : get_be16(at),
		       length = left < RUN_HEAD_BYTES ? left : get_be16(at + 2);

		if (RUN_HEAD_BYTES + length > left || lid + length > LID_UNICAST_MAX + 1) {
			archive_note_corruption(player->replay->archive, "a table of routes");
			return;
		}
		at += RUN_HEAD_BYTES;
		left -= RUN_HEAD_BYTES + length;
		for (; length--; at++) {
			uint32_t column = player->column_of[lid++];

			if (column == NO_INDEX || player->exits.items[row + column] == *at)
				continue;
			player->exits.items[row + column] = *at;
			if (was_walked(player, row + column)) {
				reroute->entries++;
				reroute->destinations += !map_count(destinations, column);
			}
		}
	}
}

static struct reroute take_routes(struct player *player, int64_t layout)
{
	struct replay *replay = player->replay;
	STATEMENT(routes, replay->archive, "SELECT guid, data FROM routes WHERE layout = ?");
	struct reroute reroute = { 0 };
	SCRATCH_MAP(destinations);

	FOR_EACH_ROW (replay->archive, routes, layout) {
		uint32_t at = fabric_find_switch(replay->fabric, sqlite3_column_int64(routes, 0));
		const uint8_t *runs = sqlite3_column_blob(routes, 1);

		if (at != NO_INDEX)
			take_runs(player, at * player->columns, runs,
				  sqlite3_column_bytes(routes, 1), &reroute, &destinations);
	}
	return reroute;
}

static bool goes_on(const struct spell *spell, const struct port *port)
{
	return spell->until == NEVER && spell->peer == port->peer &&
	       spell->is_missing == (port->state != PORT_ACTIVE) &&
	       !memcmp(&spell->rate, &port->rate, sizeof(port->rate));
}

static void use(struct player *player, const struct port *port, usec_t time)
{
	struct replay *replay = player->replay;
	uint32_t index = port_index(replay->fabric, port), last = replay->last_spell.items[index];
	struct spell *spell = last == NO_INDEX ? NULL : &replay->spells.items[last];

	player->stamps.items[index] = player->walk;
	if (spell && goes_on(spell, port))
		return;
	if (spell && spell->until == NEVER)
		spell->until = time;
	else
		VEC_PUSH(&player->in_use, index);
	replay->last_spell.items[index] = replay->spells.count;
	VEC_PUSH(&replay->spells, (struct spell){ time, NEVER, port->peer, last, port->rate,
						  port->best_rate, port->state != PORT_ACTIVE });
}

/* Paths to one LID join and never part, so each is followed only up to where another has been. */
static void follow(struct player *player, uint32_t at, uint32_t column, usec_t time)
{
	const struct fabric *fabric = player->replay->fabric;

	for (size_t entry;
	     at != NO_INDEX && !was_walked(player, entry = at * player->columns + column);) {
		const struct node *node = switch_node(fabric, at);
		uint8_t exit = player->exits.items[entry];

		player->walked.items[entry / 8] |= 1 << entry % 8;
		if (exit > node->port_count ||
		    node_port(fabric, node, exit)->state != PORT_ACTIVE) {
			player->is_broken = true;
			return;
		}
		use(player, node_port(fabric, node, exit), time);
		at = port_peer_switch(fabric, node_port(fabric, node, exit));
	}
}

#define FOR_EACH_HOST_PORT(port, fabric, adapter)                  \
	if (fabric_find_node(fabric, (adapter)->guid) != NO_INDEX) \
		FOR_EACH_PORT (port, fabric,                       \
			       fabric_node(fabric, fabric_find_node(fabric, (adapter)->guid)))

typedef VEC(struct origin) origin_vec;

static void add_origins(struct player *player, const struct adapter *adapter, origin_vec *origins,
			struct map *by_switch, usec_t time)
{
	const struct fabric *fabric = player->replay->fabric;

	FOR_EACH_HOST_PORT (port, fabric, adapter) {
		uint32_t at =
			port->state == PORT_ACTIVE ? port_peer_switch(fabric, port) : NO_INDEX;

		if (port->state)
			use(player, port, time);
		if (at == NO_INDEX)
			continue;

		uint32_t index = map_number(by_switch, at);
		if (index == origins->count)
			VEC_PUSH(origins, (struct origin){ at, adapter->host });
		else if (origins->items[index].host != adapter->host)
			origins->items[index].host = SEVERAL_HOSTS;
	}
}

static void follow_all_to(struct player *player, const struct adapter *adapter,
			  const origin_vec *origins, usec_t time)
{
	const struct fabric *fabric = player->replay->fabric;

	FOR_EACH_HOST_PORT (port, fabric, adapter) {
		for (unsigned lid = port->lid;
		     port->state == PORT_ACTIVE && lid <= LID_UNICAST_MAX &&
		     lid < port->lid + (1u << port->lmc);
		     lid++)
			VEC_FOREACH (origin, origins)
				if (origin->host != adapter->host &&
				    player->column_of[lid] != NO_INDEX)
					follow(player, origin->at, player->column_of[lid], time);
	}
}

static void end_spells(struct player *player, usec_t time)
{
	struct replay *replay = player->replay;

	for (size_t i = player->in_use.count; i--;) {
		uint32_t port = player->in_use.items[i];

		if (player->stamps.items[port] == player->walk)
			continue;
		replay->spells.items[replay->last_spell.items[port]].until = time;
		VEC_REMOVE(&player->in_use, i);
	}
	if (player->is_broken && !replay->broken_since)
		replay->broken_since = time;
}

static void walk(struct player *player, usec_t time)
{
	SCRATCH origin_vec origins = { 0 };
	SCRATCH_MAP(by_switch);

	if (player->is_broken)
		player->replay->broken_until = time;
	player->is_broken = false;
	player->walk++;
	memset(player->walked.items, 0, player->walked.count);
	VEC_FOREACH (adapter, &player->adapters)
		add_origins(player, adapter, &origins, &by_switch, time);
	VEC_FOREACH (adapter, &player->adapters)
		follow_all_to(player, adapter, &origins, time);
	end_spells(player, time);
}

static void play(struct player *player, int64_t first, int64_t last)
{
	struct replay *replay = player->replay;
	STATEMENT(layouts, replay->archive,
		  "SELECT id, since, is_whole FROM layouts WHERE id BETWEEN ? AND ? ORDER BY id");
	usec_t latest = replay->since;

	FOR_EACH_ROW (replay->archive, layouts, first, last) {
		int64_t id = sqlite3_column_int64(layouts, 0);
		usec_t since = sqlite3_column_int64(layouts, 1);

		if (since > replay->since && !player->walk && replay->known_since != NEVER)
			walk(player, replay->since);
		replay->known_since = MIN(replay->known_since, since);
		latest = MAX(latest, since);

		bool nodes_changed = replay_nodes(replay, id, sqlite3_column_int(layouts, 2));
		make_room(player);

		struct reroute reroute = take_routes(player, id);
		if (reroute.entries)
			VEC_PUSH(&replay->reroutes,
				 (struct reroute){ latest, reroute.entries, reroute.destinations,
						   nodes_changed });
		if (latest > replay->since && (nodes_changed || reroute.entries))
			walk(player, latest);
	}
	if (!player->walk && replay->known_since != NEVER)
		walk(player, replay->since);
	if (player->is_broken)
		replay->broken_until = replay->until;
}

void replay_run(struct replay *replay)
{
	struct archive *archive = replay->archive;
	struct player player = { replay, .column_of = NEW_ARRAY(uint32_t, LID_UNICAST_MAX + 1) };
	int64_t first =
		sql_run(archive, "SELECT max(id) FROM layouts WHERE is_whole AND since <= ?",
			NUMBERS(replay->since));
	int64_t last = sql_run(archive, "SELECT max(id) FROM layouts WHERE since <= ?",
			       NUMBERS(replay->until));

	memset(player.column_of, 0xff, (LID_UNICAST_MAX + 1) * sizeof(*player.column_of));
	replay->fabric = fabric_create();
	replay->was_seen = NEW_ARRAY(bool, replay->hosts.count);
	replay->known_since = NEVER;
	find_adapters(&player, first, last);
	play(&player, first, last);
	VEC_FREE(&player.adapters);
	VEC_FREE(&player.exits);
	VEC_FREE(&player.walked);
	VEC_FREE(&player.in_use);
	VEC_FREE(&player.stamps);
	free(player.column_of);
}

void replay_free(struct replay *replay)
{
	map_free(&replay->hosts);
	fabric_destroy(replay->fabric);
	free(replay->was_seen);
	VEC_FREE(&replay->last_spell);
	VEC_FREE(&replay->spells);
	VEC_FREE(&replay->reroutes);
}

const struct spell *replay_spell(const struct replay *replay, uint32_t port, usec_t since,
				 usec_t until)
{
	for (uint32_t index = port == NO_INDEX ? NO_INDEX : replay->last_spell.items[port];
	     index != NO_INDEX && replay->spells.items[index].until >= since;
	     index = replay->spells.items[index].earlier)
		if (replay->spells.items[index].since <= until)
			return &replay->spells.items[index];
	return NULL;
}
