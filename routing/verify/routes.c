/* Follows every route that the proof covers. The routes to one LID merge, so a walk stops at the
 * first switch whose fate is known, and no table entry is followed twice.
 *
 * Tables lie switch by switch but are read LID by LID. Each thread therefore copies one block of
 * LIDs from every switch into a tile that fits its cache, and works there. */
#include "base/parallel.h"
#include "fabric/names.h"
#include "routing/verify/verify.h"
#include "routing/verify/wiring.h"

#include <inttypes.h>
#include <string.h>

/* A cell of a tile is a table entry, with what is known of its route in the bits above. */
enum { CELL_PORT = 0xff, ARRIVES = 0x100, LOST = 0x200, WALKING = 0x400 };

typedef uint16_t tile_row[LFT_BLOCK];

struct worker {
	tile_row *tile; /* by switch */
	uint64_t broken_routes;
	uint64_t first_broken; /* LID << 32 | switch */
};

struct job {
	struct wiring wiring;
	const struct tables *tables;
	uint64_t broken_routes, first_broken; /* of all workers */
};

/* The LIDs of one tile, by column. */
struct columns {
	unsigned first_lid;
	uint32_t component[LFT_BLOCK]; /* NO_INDEX if no switch has to deliver the LID */
	bool to_host[LFT_BLOCK];
};

static void load_row(uint16_t *restrict cells, const uint8_t *restrict entries, uint8_t port_count)
{
	/* Port 0 has no cable either, so the walks need no bounds check. */
	for (unsigned column = 0; column < LFT_BLOCK; column++)
		cells[column] = entries[column] > port_count ? 0 : entries[column];
}

static void load_tile(const struct job *job, tile_row *tile, struct columns *columns)
{
	const struct wiring *wiring = &job->wiring;
	const struct fabric *fabric = wiring->fabric;

	if (columns->first_lid > job->tables->top_lid)
		memset(tile, 0, wiring->switch_count * sizeof(*tile));
	else
		for (uint32_t sw = 0; sw < wiring->switch_count; sw++)
			load_row(tile[sw], tables_row(job->tables, sw) + columns->first_lid,
				 wiring->first_egress[sw + 1] - wiring->first_egress[sw] - 1);

	for (unsigned column = 0; column < LFT_BLOCK; column++) {
		unsigned lid = columns->first_lid + column;
		const struct port *egress =
			job->wiring.owner[lid] == NO_INDEX
				? NULL
				: wiring_last_egress(fabric, job->wiring.owner[lid]);

		columns->component[column] = NO_INDEX;
		if (!egress)
			continue;

		uint32_t sw = port_node(fabric, egress)->switch_index;
		columns->component[column] = wiring->component[sw];
		columns->to_host[column] = egress->number != 0;
		if (tables_port(job->tables, sw, lid) == egress->number)
			tile[sw][column] |= ARRIVES;
	}
}

/* Gives a fate to every switch on the route from `source`. */
static void walk(const struct wiring *wiring, tile_row *tile, uint32_t source, unsigned column,
		 bool note_waits)
{
	uint32_t sw = source;

	while (sw != NO_INDEX && tile[sw][column] <= CELL_PORT) {
		uint32_t egress = wiring->first_egress[sw] + tile[sw][column];

		tile[sw][column] |= WALKING;
		sw = wiring->leads_to[egress];
	}

	uint16_t fate = sw != NO_INDEX && tile[sw][column] & ARRIVES ? ARRIVES : LOST;
	for (sw = source; sw != NO_INDEX && tile[sw][column] & WALKING;) {
		uint32_t egress = wiring->first_egress[sw] + (tile[sw][column] & CELL_PORT);

		tile[sw][column] ^= WALKING | fate;
		sw = wiring->leads_to[egress];
		if (note_waits && fate == ARRIVES)
			wiring_add_wait(wiring, egress, tile[sw][column] & CELL_PORT);
	}
}

static void check_route(const struct wiring *wiring, struct worker *worker, uint32_t source,
			unsigned lid, bool note_waits)
{
	walk(wiring, worker->tile, source, lid % LFT_BLOCK, note_waits);
	if (worker->tile[source][lid % LFT_BLOCK] & ARRIVES)
		return;

	uint64_t route = (uint64_t)lid << 32 | source;
	worker->broken_routes++;
	worker->first_broken = MIN(worker->first_broken, route);
}

static void check_sender(const struct wiring *shared, struct worker *worker,
			 const struct columns *columns, uint32_t source)
{
	const struct wiring wiring = *shared; /* a copy stays in registers across atomic access */
	uint32_t first_egress = wiring.first_egress[source], component = wiring.component[source];
	tile_row *tile = worker->tile;

	for (unsigned column = 0; column < LFT_BLOCK; column++) {
		if (columns->component[column] != component)
			continue;

		uint16_t cell = tile[source][column];
		uint32_t egress = first_egress + (cell & CELL_PORT), next = wiring.leads_to[egress];

		/* The common case: one cable on, the route joins one that arrives. */
		if (cell <= CELL_PORT && next != NO_INDEX && tile[next][column] & ARRIVES) {
			tile[source][column] = cell | ARRIVES;
			if (columns->to_host[column])
				wiring_add_wait(&wiring, egress, tile[next][column] & CELL_PORT);
		} else if (!(cell & ARRIVES)) {
			check_route(shared, worker, source, columns->first_lid + column,
				    columns->to_host[column]);
		}
	}
}

/* Routes to and from the manager. They come last, since their waits do not count, and a host's
 * route that joined one would be taken for noted. */
static void check_management(const struct job *job, struct worker *worker, unsigned lid)
{
	const struct wiring *wiring = &job->wiring;
	bool to_manager = job->wiring.owner[lid] == wiring->fabric->manager_port;
	uint32_t first = to_manager ? 0 : job->wiring.manager_switch;
	uint32_t last = to_manager ? wiring->switch_count - 1 : job->wiring.manager_switch;

	for (uint32_t sw = first; sw <= last; sw++)
		if (wiring->component[sw] == wiring->component[job->wiring.manager_switch] &&
		    worker->tile[sw][lid % LFT_BLOCK] <= CELL_PORT)
			check_route(wiring, worker, sw, lid, false);
}

static void check_block(const struct job *job, struct worker *worker, uint32_t block)
{
	struct columns columns = { .first_lid = block * LFT_BLOCK };

	load_tile(job, worker->tile, &columns);
	for (uint32_t i = 0; i < job->wiring.sender_count; i++)
		check_sender(&job->wiring, worker, &columns, job->wiring.senders[i]);
	if (job->wiring.manager_switch == NO_INDEX)
		return;
	for (unsigned column = 0; column < LFT_BLOCK; column++)
		if (columns.component[column] == job->wiring.component[job->wiring.manager_switch])
			check_management(job, worker, columns.first_lid + column);
}

static void check_blocks(void *context, struct tasks *blocks)
{
	struct job *job = context;
	struct worker worker = { xmalloc(job->wiring.switch_count * sizeof(tile_row)),
				 .first_broken = UINT64_MAX };

	FOR_EACH_TASK (block, blocks)
		check_block(job, &worker, block);
	free(worker.tile);
	tasks_serialize(blocks);
	job->broken_routes += worker.broken_routes;
	job->first_broken = MIN(job->first_broken, worker.first_broken);
}

/* Says where the route from a switch goes wrong. */
static void describe_end(const struct job *job, uint32_t sw, unsigned lid, struct error *end)
{
	const struct fabric *fabric = job->wiring.fabric;

	for (uint32_t hops = 0; hops <= job->wiring.switch_count; hops++) {
		const struct node *node = switch_node(fabric, sw);
		uint8_t number = tables_port(job->tables, sw, lid);

		if (number > node->port_count) {
			error_set(end, "%s has no route to it", node_label(fabric, node).text);
			return;
		}

		const struct port *port = node_port(fabric, node, number);
		sw = port_peer_switch(fabric, port);
		if (sw == NO_INDEX) {
			error_set(end, "it is sent to %s, which %s", port_label(fabric, port).text,
				  !number		   ? "is the switch itself"
				  : port->peer == NO_INDEX ? "has no cable"
							   : "leads to another host");
			return;
		}
	}
	error_set(end, "it is caught in a forwarding loop through %s",
		  node_label(fabric, switch_node(fabric, sw)).text);
}

/* A host of the switch other than `except`, or else the switch itself. */
static struct name sender_label(const struct fabric *fabric, uint32_t sw, uint32_t except)
{
	FOR_EACH_PORT (port, fabric, switch_node(fabric, sw))
		if (port->peer != NO_INDEX && port->peer != except &&
		    port_peer_switch(fabric, port) == NO_INDEX)
			return port_label(fabric, port_peer(fabric, port));
	return node_label(fabric, switch_node(fabric, sw));
}

static void describe_broken_route(const struct job *job, struct proof *proof)
{
	const struct fabric *fabric = job->wiring.fabric;
	uint32_t lid = job->first_broken >> 32, sw = (uint32_t)job->first_broken;

	describe_end(job, sw, lid, &proof->broken);
	error_set(&proof->broken, "%s cannot reach %s at LID %u: %s (broken routes: %" PRIu64 ")",
		  sender_label(fabric, sw, job->wiring.owner[lid]).text,
		  port_label(fabric, fabric_port(fabric, job->wiring.owner[lid])).text, lid,
		  proof->broken.text, proof->broken_routes);
}

static void examine(struct job *job, struct proof *proof)
{
	const struct fabric *fabric = job->wiring.fabric;

	parallel_run(fabric_top_lid(fabric) / LFT_BLOCK + 1, check_blocks, job);
	proof->broken_routes = job->broken_routes;
	if (proof->broken_routes)
		describe_broken_route(job, proof);
	proof->credit_loop = wiring_find_credit_loop(&job->wiring, &proof->loop);
}

/* Leaves the waits in the job's wiring. */
static bool prove(struct job *job, struct proof *proof, struct error *error)
{
	proof->bad_lids = !wiring_index_lids(&job->wiring, &proof->broken);
	if (!proof->bad_lids)
		examine(job, proof);
	if (!proof_all_arrive(proof))
		return FAIL(error, "%s", proof->broken.text);
	return !proof->credit_loop || FAIL(error, "%s", proof->loop.text);
}

bool verify_routes(const struct fabric *fabric, const struct tables *tables, struct proof *proof,
		   struct error *error)
{
	SCRATCH_ARENA(arena);
	struct job job = { wiring_create(&arena, fabric), tables, .first_broken = UINT64_MAX };
	struct proof found = { 0 };
	bool proved = prove(&job, &found, error);

	if (proof)
		*proof = found;
	return proved;
}

struct proof_record *verify_and_record(const struct fabric *fabric, const struct tables *tables,
				       struct error *error)
{
	SCRATCH_ARENA(arena);
	struct job job = { wiring_create(&arena, fabric), tables, .first_broken = UINT64_MAX };

	return prove(&job, &(struct proof){ 0 }, error)
		       ? proof_record_create(&job.wiring, &arena, tables)
		       : NULL;
}
