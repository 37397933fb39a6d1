/* `ibfm trace` asks each switch on the way what it holds. So it shows the path that packets really
 * take, whoever wrote the tables, at two SMPs a hop. */
#include "fabric/port_tables.h"
#include "manager/health/health.h"
#include "manager/health/reports.h"
#include "report/describe.h"
#include "report/health.h"

#include <sys/queue.h>

struct trace {
	LIST_ENTRY(trace) link;
	struct manager *manager;
	struct command_call *call;
	struct survey *survey;
	const struct port *source, *destination;
	const struct port *ingress, *egress; /* of the node that it is at */
	uint8_t sl;
	struct map visited;
	json_t *hops;
};

struct tracer {
	struct manager *manager;
	LIST_HEAD(, trace) running;
};

static void enter(struct trace *trace, const struct port *entry);

static json_t *end_json(const struct fabric *fabric, const struct port *port)
{
	json_t *end = port_reference_json(fabric, port);

	json_object_set_new(end, "lid", json_integer(port->lid));
	if (port->vport)
		json_object_update_new(end, json_pack("{si so}", "vport", port->vport, "vport_guid",
						      json_guid(port->guid)));
	return end;
}

/* `obstacle` is NULL if the packet has arrived. */
static void conclude(struct trace *trace, const char *obstacle)
{
	const struct fabric *fabric = trace->survey->fabric;
	const struct port *source = trace->source, *destination = trace->destination;
	json_t *result = json_pack("{so so si sb so}", "source", end_json(fabric, source),
				   "destination", end_json(fabric, destination), "sl", trace->sl,
				   "arrived", !obstacle, "hops", trace->hops);

	if (obstacle)
		json_object_set_new(result, "error", json_text(obstacle));
	if (source->pkeys && destination->pkeys &&
	    !ports_shared_partition(fabric, source, destination))
		json_object_set_new(
			result, "warnings",
			json_pack("[s]", "the two share no partition in which they may talk"));
	trace->call->answer(trace->call, obstacle ? COMMAND_REFUSED : COMMAND_OK, result);
	LIST_REMOVE(trace, link);
	map_free(&trace->visited);
	survey_destroy(trace->survey);
	free(trace);
}

static void stop_at(struct trace *trace, const struct port *port, const char *why)
{
	struct error obstacle;

	error_set(&obstacle, "the path stops at %s: %s",
		  port_label(trace->survey->fabric, port).text, why);
	conclude(trace, obstacle.text);
}

static void ask(struct trace *trace, uint16_t attribute, uint32_t modifier, mad_done_fn *done)
{
	sm_submit(trace->manager->sm, port_node(trace->survey->fabric, trace->ingress)->guid,
		  trace->ingress->number,
		  (struct mad_request){ .method = UMAD_METHOD_GET,
					.attribute = attribute,
					.modifier = modifier,
					.done = done,
					.context = trace });
}

/* A node with one VL has no such map. */
static void on_vl_map(void *context, const struct mad_result *result)
{
	struct trace *trace = context;
	const struct port *peer = port_peer(trace->survey->fabric, trace->egress);
	int vl = result->outcome == MAD_REFUSED ? 0 : -1;

	if (result->outcome == MAD_ANSWERED)
		vl = result->data[trace->sl / 2] >> (trace->sl % 2 ? 0 : 4) & 0xf;
	if (vl == VL_DROP) {
		stop_at(trace, trace->egress, "it drops packets of this service level");
		return;
	}

	json_t *hop =
		json_pack("{so so so}", "from", port_health_json(trace->survey, trace->egress),
			  "to", port_health_json(trace->survey, peer), "vl",
			  vl < 0 ? json_null() : json_integer(vl));
	add_link_health(hop, trace->survey, trace->egress);
	json_array_append_new(trace->hops, hop);
	enter(trace, peer);
}

static void leave(struct trace *trace, const struct port *egress)
{
	bool on_switch = port_node(trace->survey->fabric, egress)->type == NODE_SWITCH;

	trace->egress = egress;
	if (egress->peer == NO_INDEX)
		stop_at(trace, egress, "the route leads out of this port, which has no link");
	else if (egress->state != PORT_ACTIVE)
		stop_at(trace, egress, "its link is not Active");
	else
		ask(trace, UMAD_SM_ATTR_SLVL_TABLE,
		    on_switch ? trace->ingress->number << 8 | egress->number : 0, on_vl_map);
}

static void on_forwarding_block(void *context, const struct mad_result *result)
{
	struct trace *trace = context;
	const struct node *node = port_node(trace->survey->fabric, trace->ingress);
	uint8_t egress = result->outcome == MAD_ANSWERED
				 ? result->data[trace->destination->lid % LFT_BLOCK]
				 : NO_ROUTE;

	if (result->outcome != MAD_ANSWERED && result->outcome != MAD_REFUSED)
		stop_at(trace, trace->ingress,
			"the switch does not answer, so its route is unknown");
	else if (egress > node->port_count)
		stop_at(trace, trace->ingress, "the switch has no route to the destination's LID");
	else if (egress)
		leave(trace, node_port(trace->survey->fabric, node, egress));
	else if (trace->destination->node == trace->ingress->node)
		conclude(trace, NULL);
	else
		stop_at(trace, trace->ingress,
			"the switch takes the destination's LID for its own");
}

static void enter(struct trace *trace, const struct port *entry)
{
	bool on_switch = port_node(trace->survey->fabric, entry)->type == NODE_SWITCH;
	bool seen = map_get(&trace->visited, entry->node) != NO_INDEX;

	trace->ingress = entry;
	map_put(&trace->visited, entry->node, 0);
	if (entry == port_physical(trace->survey->fabric, trace->destination))
		conclude(trace, NULL);
	else if (on_switch && seen)
		stop_at(trace, entry, "it has been here before, so the tables form a loop");
	else if (on_switch)
		ask(trace, UMAD_SM_ATTR_LINEAR_FT, trace->destination->lid / LFT_BLOCK,
		    on_forwarding_block);
	else if (!json_array_size(trace->hops))
		leave(trace, entry);
	else
		stop_at(trace, entry, "that is not the destination");
}

static const struct port *resolve(const struct subnet *subnet, const char *text,
				  struct error *error)
{
	uint32_t port;

	return fabric_resolve_end_port(subnet->fabric, text, &port, error)
		       ? fabric_port(subnet->fabric, port)
		       : NULL;
}

static bool read_arguments(struct trace *trace, const struct subnet *subnet, struct error *error)
{
	const json_t *arguments = trace->call->arguments;

	trace->sl = json_get_integer(arguments, "sl");
	trace->source = resolve(subnet, json_get_text(arguments, "source"), error);
	if (trace->source)
		trace->destination =
			resolve(subnet, json_get_text(arguments, "destination"), error);
	return trace->destination;
}

/* To name a node that has gone is no mistake: that is why the path fails. */
static bool fail_if_missing(const struct trace *trace, const char *end)
{
	const char *text = json_get_text(trace->call->arguments, end);
	struct absence absence;
	struct error error;

	if (!health_find_missing(trace->manager, text, &absence) ||
	    resolve(trace->manager->published, text, &error))
		return false;

	const struct fabric *fabric = absence.fabric;
	json_t *result = report_missing_node(absence);
	error_set(&error, "there is no path: %s is missing; it was on %s",
		  node_label(fabric, port_node(fabric, absence.port)).text,
		  port_label(fabric, port_peer(fabric, absence.port)).text);
	json_object_set_new(result, "error", json_text(error.text));
	trace->call->answer(trace->call, COMMAND_REFUSED, result);
	return true;
}

void serve_trace(void *state, struct command_call *call)
{
	struct tracer *tracer = state;
	struct trace wanted = { .manager = tracer->manager, .call = call };
	struct error error;

	if (fail_if_missing(&wanted, "source") || fail_if_missing(&wanted, "destination"))
		return;
	if (!read_arguments(&wanted, tracer->manager->published, &error)) {
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
		return;
	}

	struct trace *trace = xmemdup(&wanted, sizeof(wanted));
	trace->survey = health_survey(tracer->manager);
	trace->hops = json_array();
	LIST_INSERT_HEAD(&tracer->running, trace, link);
	if (trace->source->vport && trace->source->state != PORT_ACTIVE)
		stop_at(trace, trace->source, "it is not Active");
	else if (trace->destination->vport && trace->destination->state != PORT_ACTIVE)
		stop_at(trace, trace->destination, "it is not Active");
	else if (trace->destination->lid && trace->destination->lid <= LID_UNICAST_MAX)
		enter(trace, port_physical(trace->survey->fabric, trace->source));
	else
		stop_at(trace, trace->source, "the destination has no LID");
}

static void stop(void *state)
{
	struct tracer *tracer = state;

	for (struct trace *trace = LIST_FIRST(&tracer->running), *next; trace; trace = next) {
		next = LIST_NEXT(trace, link);
		mad_cancel(tracer->manager->engine, trace);
		conclude(trace, "ibfmd is stopping");
	}
}

const struct feature trace_feature = { .size = sizeof(struct tracer), .stop = stop };
