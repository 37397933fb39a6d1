#include "routing/pieces.h"

#include "fabric/names.h"

enum { NAMED_PIECES = 3 };

struct piece {
	const struct node *landmark; /* its switch with the lowest GUID, or else such a host */
	uint32_t hosts;
};

struct pieces {
	VEC(struct piece) list;	    /* the largest first */
	const struct node **origin; /* by switch: one switch, the same throughout a piece */
};

static const struct node *lower_guid(const struct node *a, const struct node *b)
{
	return a->guid < b->guid ? a : b;
}

static void explore(struct pieces *pieces, const struct fabric *fabric, uint32_t first)
{
	struct piece piece = { switch_node(fabric, first) };
	index_vec found = { 0 };

	pieces->origin[first] = piece.landmark;
	VEC_PUSH(&found, first);
	for (size_t i = 0; i < found.count; i++) {
		const struct node *node = switch_node(fabric, found.items[i]);

		piece.landmark = lower_guid(piece.landmark, node);
		FOR_EACH_PORT (port, fabric, node) {
			uint32_t far = port_peer_switch(fabric, port);

			if (far == NO_INDEX) {
				piece.hosts += port->peer != NO_INDEX;
			} else if (!pieces->origin[far]) {
				pieces->origin[far] = pieces->origin[first];
				VEC_PUSH(&found, far);
			}
		}
	}
	VEC_PUSH(&pieces->list, piece);
	VEC_FREE(&found);
}

static int most_hosts_first(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	int order = COMPARE(b->hosts, a->hosts);

	return order ? order : COMPARE(a->landmark->guid, b->landmark->guid);
}

static struct pieces pieces_find(const struct fabric *fabric)
{
	struct pieces pieces = { .origin = NEW_ARRAY(const struct node *, fabric->switches.count) };

	for (uint32_t sw = 0; sw < fabric->switches.count; sw++)
		if (!pieces.origin[sw])
			explore(&pieces, fabric, sw);
	VEC_FOREACH (port, &fabric->ports) {
		const struct port *peer = port_peer(fabric, port);

		if (!port_is_host(fabric, port) || !port_is_host(fabric, peer) || peer < port)
			continue;

		struct piece pair = { lower_guid(port_node(fabric, port), port_node(fabric, peer)),
				      2 };
		VEC_PUSH(&pieces.list, pair);
	}
	VEC_SORT(&pieces.list, most_hosts_first);
	return pieces;
}

static void pieces_free(struct pieces *pieces)
{
	VEC_FREE(&pieces->list);
	free((void *)pieces->origin);
}

size_t pieces_describe(const struct fabric *fabric, struct error *text)
{
	struct pieces pieces = pieces_find(fabric);
	size_t count = pieces.list.count;

	error_set(text, "the fabric is in %zu pieces, each routed on its own", count);
	for (size_t i = 0; i < MIN(count, NAMED_PIECES); i++) {
		const struct piece *piece = &pieces.list.items[i];

		error_set(text, "%s%s %u host%s around %s", text->text, i ? "," : ":", piece->hosts,
			  piece->hosts == 1 ? "" : "s", node_label(fabric, piece->landmark).text);
	}
	if (count > NAMED_PIECES)
		error_set(text, "%s and %zu more", text->text, count - NAMED_PIECES);
	pieces_free(&pieces);
	return count;
}

uint32_t pieces_hosts_cut_off(const struct fabric *intact, const struct fabric *damaged)
{
	struct pieces before = pieces_find(intact), after = pieces_find(damaged);
	bool *has_remnant = NEW_ARRAY(bool, intact->switches.count);
	uint32_t lost = fabric_count_hosts(intact);

	VEC_FOREACH (piece, &after.list) {
		uint32_t sw = fabric_find_switch(intact, piece->landmark->guid);

		if (sw != NO_INDEX) {
			if (has_remnant[before.origin[sw]->switch_index])
				continue;
			has_remnant[before.origin[sw]->switch_index] = true;
		}
		lost -= piece->hosts;
	}
	free(has_remnant);
	pieces_free(&before);
	pieces_free(&after);
	return lost;
}
