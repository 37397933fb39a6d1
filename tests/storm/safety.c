#include "tests/storm/safety.h"

#include "fabric/names.h"

/* Enough for a sweep, a back-off, and the timeouts before a silent node is given up. */
#define GRACE (30 * SECONDS)

#define BIT(n) (UINT64_C(1) << (n))

enum { MLIDS_WATCHED = 32 };

enum fate { NOT_SENT, ARRIVES, DROPPED, BLOCKED, LOOPS };

struct flight {
	enum fate fate;
	uint32_t last_port; /* if BLOCKED: the one that is not Active */
	uint64_t nodes;
};

struct safety {
	struct rig *rig;
	const struct fabric *fabric;
	index_vec hosts;
	struct flight *flights; /* by switch, then by host */
	usec_t node_calm[SAFETY_MAX_NODES], *cable_calm, tables_calm;
	/* By the port that a packet leaves: the ports that it may wait for at the next switch. */
	uint64_t *waits_for;
	uint8_t *visited;
	uint64_t cycle;	    /* the nodes on the way to the last one that was found, and round it */
	uint64_t unplanned; /* nodes that the manager could not see, whose multicast tables stand */
	uint64_t may_withdraw; /* routes that the last plan announced that it would */
	bool credit_loop, multicast_loop;
	unsigned checks;
	struct error objection;
};

static bool is_active(const struct safety *safety, uint32_t port)
{
	return sim_port(safety->rig->sim, port)->state == SMA_ACTIVE;
}

static bool passes(const struct safety *safety, uint32_t port)
{
	return is_active(safety, port) &&
	       sim_port(safety->rig->sim, fabric_port(safety->fabric, port)->peer)->state >=
		       SMA_ARMED;
}

static struct flight fly(struct safety *safety, uint32_t node, uint32_t to, uint16_t lid)
{
	const struct fabric *fabric = safety->fabric;
	struct flight flight = { DROPPED, .nodes = BIT(fabric_port(fabric, to)->node) };
	uint32_t exits[SAFETY_MAX_NODES];
	uint64_t passed = 0;

	for (unsigned hops = 0;; hops++) {
		const struct node *at = fabric_node(fabric, node);
		unsigned out = sma_route(sim_node(safety->rig->sim, node), lid);

		flight.nodes |= BIT(node);
		if (passed & BIT(node))
			flight.fate = LOOPS;
		if ((passed & BIT(node)) || !out || out > at->port_count)
			return flight;
		passed |= BIT(node);
		flight.last_port = exits[hops] = at->first_port + out;
		if (!passes(safety, flight.last_port)) {
			flight.fate = BLOCKED;
			return flight;
		}

		uint32_t peer = fabric_port(fabric, flight.last_port)->peer;
		node = fabric_port(fabric, peer)->node;
		if (fabric_node(fabric, node)->type == NODE_SWITCH)
			continue;
		if (peer != to)
			return flight;
		for (unsigned hop = 1; hop < hops; hop++)
			safety->waits_for[exits[hop - 1]] |=
				BIT(fabric_port(fabric, exits[hop])->number);
		flight.fate = ARRIVES;
		return flight;
	}
}

enum { UNSEEN, ON_THE_WAY, DONE };

static bool leads_back(struct safety *safety, uint32_t port)
{
	if (safety->visited[port] != UNSEEN || !safety->waits_for[port])
		return safety->visited[port] == ON_THE_WAY;

	const struct port *far = port_peer(safety->fabric, fabric_port(safety->fabric, port));
	uint32_t first = port_node(safety->fabric, far)->first_port;

	safety->visited[port] = ON_THE_WAY;
	for (uint64_t rest = safety->waits_for[port]; rest; rest &= rest - 1)
		if (leads_back(safety, first + __builtin_ctzll(rest))) {
			log_debug("a cycle passes %s", port_label(safety->fabric, far).text);
			safety->cycle |= BIT(far->node);
			return true;
		}
	safety->visited[port] = DONE;
	return false;
}

/* Looks for a cycle in waits_for, and clears it for its next use. */
static bool has_cycle(struct safety *safety)
{
	size_t ports = safety->fabric->ports.count;
	bool found = false;

	safety->cycle = 0;
	for (uint32_t port = 0; port < ports && !found; port++)
		found = leads_back(safety, port);
	memset(safety->visited, UNSEEN, ports);
	memset(safety->waits_for, 0, ports * sizeof(*safety->waits_for));
	return found;
}

static bool has_multicast_loop(struct safety *safety, unsigned mlid)
{
	const struct fabric *fabric = safety->fabric;
	uint64_t masks[SAFETY_MAX_NODES] = { 0 }, any = 0;

	VEC_FOREACH (each, &fabric->switches)
		FOR_EACH_PORT (port, fabric, fabric_node(fabric, each->node))
			if (sma_multicasts_to(sim_node(safety->rig->sim, each->node), mlid,
					      port->number) &&
			    passes(safety, port_index(fabric, port)))
				any |= masks[each->node] |= BIT(port->number);
	if (!any)
		return false;
	VEC_FOREACH (port, &fabric->ports) {
		const struct port *far = port_peer(fabric, port);

		if (masks[port->node] & BIT(port->number))
			safety->waits_for[port_index(fabric, port)] =
				masks[far->node] & ~BIT(far->number);
	}
	return has_cycle(safety);
}

static bool is_excused(const struct safety *safety, const struct flight *before,
		       const struct flight *now)
{
	usec_t time = clock_now(&safety->rig->clock);

	if (time < safety->tables_calm)
		return true;
	if (now->fate == LOOPS)
		return false;
	for (uint64_t rest = before->nodes | now->nodes; rest; rest &= rest - 1)
		if (time < safety->node_calm[__builtin_ctzll(rest)])
			return true;
	/* A port is Armed only by a manager that knows that it is not Active. */
	return now->fate == BLOCKED && time < safety->cable_calm[now->last_port] &&
	       sim_port(safety->rig->sim, now->last_port)->state != SMA_ARMED;
}

static void object(struct safety *safety, const struct sim_set *set, const char *harm)
{
	if (!safety->objection.text[0])
		error_set(&safety->objection, "at %.6f s, Set 0x%x (modifier 0x%x) of %s %s",
			  (double)clock_now(&safety->rig->clock) / SECONDS, set->header.attribute,
			  set->header.modifier,
			  node_label(safety->fabric, fabric_node(safety->fabric, set->node)).text,
			  harm);
}

static void judge(struct safety *safety, const struct sim_set *set, const struct flight *before,
		  const struct flight *now, uint32_t from, uint32_t to)
{
	const struct fabric *fabric = safety->fabric;
	struct error harm;

	if (now->fate == before->fate || (now->fate != LOOPS && before->fate != ARRIVES) ||
	    is_excused(safety, before, now))
		return;
	if (now->fate == DROPPED && safety->may_withdraw) {
		safety->may_withdraw--;
		return;
	}
	error_set(&harm, "made a %s from %s to %s (LID %u)",
		  now->fate == LOOPS ? "forwarding loop" : "black hole",
		  fabric_node(fabric, from)->description,
		  port_node(fabric, fabric_port(fabric, to))->description,
		  sim_end_port(safety->rig->sim, to)->lid);
	if (now->fate == BLOCKED)
		error_set(&harm, "%s at %s", harm.text,
			  port_label(fabric, fabric_port(fabric, now->last_port)).text);
	object(safety, set, harm.text);
}

static bool has_sender(const struct safety *safety, const struct node *node)
{
	FOR_EACH_PORT (port, safety->fabric, node)
		if (port->peer != NO_INDEX && port_peer_switch(safety->fabric, port) == NO_INDEX &&
		    passes(safety, port->peer))
			return true;
	return false;
}

/* Without a Set, it only takes note. */
static void survey(struct safety *safety, const struct sim_set *set)
{
	struct flight *before = safety->flights;

	VEC_FOREACH (each, &safety->fabric->switches) {
		bool sends = has_sender(safety, fabric_node(safety->fabric, each->node));

		VEC_FOREACH (host, &safety->hosts) {
			struct flight now = { NOT_SENT };

			if (sends && is_active(safety, *host))
				now = fly(safety, each->node, *host,
					  sim_end_port(safety->rig->sim, *host)->lid);
			if (set && now.fate != NOT_SENT)
				judge(safety, set, before, &now, each->node, *host);
			*before++ = now;
		}
	}

	bool credit_loop = has_cycle(safety);
	if (set && credit_loop && !safety->credit_loop &&
	    clock_now(&safety->rig->clock) >= safety->tables_calm)
		object(safety, set, "made a credit loop");
	safety->credit_loop = credit_loop;
}

static void survey_multicast(struct safety *safety, const struct sim_set *set)
{
	bool loop = false;

	for (unsigned i = 0; i < MLIDS_WATCHED && !loop; i++)
		loop = has_multicast_loop(safety, LID_MULTICAST_FIRST + i);
	if (loop && !safety->multicast_loop && !(safety->cycle & safety->unplanned))
		object(safety, set, "made a multicast loop");
	safety->multicast_loop = loop;
}

/* With STORM_LID in the environment: where each switch sends that LID, in the debug log. */
static void trace_lid(const struct safety *safety, const struct subnet *planned)
{
	const struct fabric *fabric = planned ? planned->fabric : safety->fabric;
	const char *lid_text = getenv("STORM_LID");
	struct error line;

	if (!lid_text)
		return;
	error_set(&line, "LID %s %s:", lid_text, planned ? "is to go" : "goes");
	for (uint32_t at = 0; at < fabric->switches.count; at++) {
		const struct node *node = switch_node(fabric, at);
		unsigned lid = strtoul(lid_text, NULL, 10);
		unsigned out = planned ? tables_port(planned->tables, at, lid)
				       : sma_route(sim_node(safety->rig->sim,
							    fabric->switches.items[at].node),
						   lid);
		const struct port *far = out <= node->port_count
						 ? port_peer(fabric, node_port(fabric, node, out))
						 : NULL;

		error_set(&line, "%s %s>%s", line.text, node->description,
			  far ? node_name(fabric, port_node(fabric, far)).text : "-");
	}
	log_debug("%s", line.text);
}

static void after_set(void *context, const struct sim_set *set)
{
	enum { STATE_BYTE = MAD_DATA_OFFSET + 32 };
	struct safety *safety = context;
	uint16_t attribute = mad_class_is_smp(set->header.class) ? set->header.attribute : 0;
	bool activates = attribute == UMAD_SM_ATTR_PORT_INFO &&
			 (set->request[STATE_BYTE] & 0xf) == SMA_ACTIVE;

	log_debug("%.6f Set 0x%x of %s, modifier 0x%x, status 0x%x",
		  (double)clock_now(&safety->rig->clock) / SECONDS, set->header.attribute,
		  fabric_node(safety->fabric, set->node)->description, set->header.modifier,
		  set->status);
	if (attribute == UMAD_SM_ATTR_LINEAR_FT)
		trace_lid(safety, NULL);
	safety->checks++;
	if (attribute == UMAD_SM_ATTR_MCAST_FT || activates)
		survey_multicast(safety, set);
	if (attribute == UMAD_SM_ATTR_LINEAR_FT || attribute == UMAD_SM_ATTR_PORT_INFO ||
	    attribute == UMAD_SM_ATTR_SWITCH_INFO)
		survey(safety, set);
}

struct safety *safety_create(struct rig *rig)
{
	struct safety *safety = NEW(struct safety);
	const struct fabric *fabric = rig->fabric;

	REQUIRE(fabric->nodes.count <= SAFETY_MAX_NODES, "the fabric has too many nodes to watch");
	safety->rig = rig;
	safety->fabric = fabric;
	VEC_FOREACH (port, &fabric->ports) {
		REQUIRE(port->number <= SAFETY_MAX_PORTS, "a switch has too many ports to watch");
		if (port_is_host(fabric, port))
			VEC_PUSH(&safety->hosts, port_index(fabric, port));
	}
	safety->flights = NEW_ARRAY(struct flight, fabric->switches.count * safety->hosts.count);
	safety->cable_calm = NEW_ARRAY(usec_t, fabric->ports.count);
	safety->waits_for = NEW_ARRAY(uint64_t, fabric->ports.count);
	safety->visited = NEW_ARRAY(uint8_t, fabric->ports.count);
	sim_on_set(rig->sim, after_set, safety);
	return safety;
}

void safety_destroy(struct safety *safety)
{
	sim_on_set(safety->rig->sim, NULL, NULL);
	VEC_FREE(&safety->hosts);
	free(safety->flights);
	free(safety->cable_calm);
	free(safety->waits_for);
	free(safety->visited);
	free(safety);
}

static void extend(const struct safety *safety, usec_t *calm, usec_t duration)
{
	*calm = MAX(*calm, clock_now(&safety->rig->clock) + duration + GRACE);
}

void safety_disturb_cable(struct safety *safety, uint32_t port, usec_t duration)
{
	uint32_t peer = fabric_port(safety->fabric, port)->peer;

	extend(safety, &safety->cable_calm[port], duration);
	if (peer != NO_INDEX)
		extend(safety, &safety->cable_calm[peer], duration);
}

void safety_disturb_node(struct safety *safety, uint32_t node, usec_t duration)
{
	extend(safety, &safety->node_calm[node], duration);
	FOR_EACH_PORT (port, safety->fabric, fabric_node(safety->fabric, node))
		safety_disturb_cable(safety, port_index(safety->fabric, port), duration);
}

void safety_corrupt(struct safety *safety)
{
	extend(safety, &safety->tables_calm, GRACE);
}

void safety_note_plan(struct safety *safety, const struct plan *plan)
{
	safety->may_withdraw = plan->reroute.order.gap + plan->reroute.order.cut;
	safety->unplanned = 0;
	VEC_FOREACH (each, &safety->fabric->switches) {
		uint64_t guid = fabric_node(safety->fabric, each->node)->guid;
		uint64_t claimed = sim_node(safety->rig->sim, each->node)->guid;

		if (fabric_find_node(plan->subnet->fabric, guid) == NO_INDEX)
			safety->unplanned |= BIT(each->node);
		if (claimed != guid)
			safety->unplanned |= BIT(fabric_find_node(safety->fabric, claimed));
	}
	trace_lid(safety, NULL);
	trace_lid(safety, plan->subnet);
}

void safety_take_stock(struct safety *safety)
{
	survey(safety, NULL);
}

const char *safety_objection(const struct safety *safety)
{
	return safety->objection.text[0] ? safety->objection.text : NULL;
}

unsigned safety_checks(const struct safety *safety)
{
	return safety->checks;
}
