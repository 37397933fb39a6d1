/* `ibfm connections`: is my traffic really in its class? */
#include "connections/connections.h"
#include "commands/commands.h"
#include "commands/planning.h"
#include "config.h"
#include "fabric/topology/topology.h"
#include "policy/services.h"

#include <inttypes.h>

#if HAVE_PCAP

struct judge {
	struct policy *policy; /* NULL without --config */
	struct plan *plan;     /* NULL without --topology */
	json_t *warnings;
	unsigned misplaced, unknown_ends;
};

static bool has_rules_on_hosts(const struct qos_policy *qos)
{
	for (const struct qos_rule *rule = qos->rules; rule < qos->rules + qos->rule_count; rule++)
		if (rule->source.hosts.count || rule->source.member_of.count ||
		    rule->destination.hosts.count || rule->destination.member_of.count)
			return true;
	return false;
}

/* Rules can ask for hosts' names and partitions, and a plan knows both. */
static bool prepare_judge(struct judge *judge, const struct cli_call *call, struct error *error)
{
	const char *topology = cli_text(call, "topology");

	if (!cli_text(call, "config"))
		return true;
	judge->policy = planning_policy(call, judge->warnings, error);
	if (!judge->policy || !topology)
		return judge->policy;

	struct fabric *fabric = topology_read_file(topology, error);
	if (fabric)
		judge->plan = planning_compute(fabric, judge->policy, "updown", NULL, error);
	fabric_destroy(fabric);
	return judge->plan;
}

static const struct port *port_of(const struct fabric *fabric, const struct endpoint *end)
{
	uint32_t port = fabric_find_end_port(fabric, get_be64(end->gid + GID_BYTES / 2));

	return port == NO_INDEX ? NULL : fabric_port(fabric, port);
}

/* Only on InfiniBand does a manager hand out SLs, so only there can one be wrong. */
static void add_class(struct judge *judge, const struct connection *connection, json_t *object)
{
	struct qos_query query = {
		/* IPoIB connects over the path that it has asked for without a service ID. */
		.has_service_id = !service_is_ipoib(connection->service_id),
		.service_id = connection->service_id,
		.has_traffic_class = true,
		.traffic_class = connection->traffic_class,
		.pkey = connection->pkey,
		.names_pkey = connection->pkey != 0,
		.known_srp = connection->srp.seen,
	};

	if (judge->plan) {
		query.fabric = judge->plan->subnet->fabric;
		query.source = port_of(query.fabric, &connection->source);
		query.destination = port_of(query.fabric, &connection->destination);
	}
	judge->unknown_ends += !query.source || !query.destination;

	struct qos_choice choice = qos_classify(judge->policy, &query);
	json_object_set_new(object, "class", json_text(choice.class->name));
	if (choice.rule)
		json_object_set_new(object, "rule", json_text(choice.rule->text));
	if (connection->framing != FRAMING_INFINIBAND)
		return;
	json_object_set_new(object, "class_sl", json_integer(choice.sl));
	json_object_set_new(object, "in_class", json_boolean(choice.sl == connection->sl));
	judge->misplaced += choice.sl != connection->sl;
}

static json_t *describe_all(const struct connections *connections, struct judge *judge)
{
	json_t *list = json_array();

	VEC_FOREACH (connection, &connections->list) {
		json_t *object = connection_to_json(connection);

		if (judge->policy)
			add_class(judge, connection, object);
		json_array_append_new(list, object);
	}
	if (connections->cut_short)
		json_array_append_new(
			judge->warnings,
			json_sprintf("set-up messages that the capture cut short, and that were "
				     "skipped: %" PRIu64
				     "; capture at least 700 bytes of each packet",
				     connections->cut_short));
	if (judge->unknown_ends && has_rules_on_hosts(&judge->policy->qos))
		json_array_append_new(
			judge->warnings,
			json_sprintf(
				"connections whose hosts are unknown, so that rules on a source or "
				"destination were not applied: %u%s",
				judge->unknown_ends, judge->plan ? "" : "; give --topology"));
	return json_pack("{sIsosO}", "packets", (json_int_t)connections->packets, "connections",
			 list, "warnings", judge->warnings);
}

static int list_connections(const struct cli_call *call, struct judge *judge)
{
	struct connections connections = { 0 };
	struct error error;
	bool complete = connections_read(&connections, cli_text(call, "capture"), &error);

	if (!complete && !connections.packets)
		return cli_fail(call, CLI_BAD, "%s", error.text);

	json_t *result = describe_all(&connections, judge);
	if (!complete)
		json_object_set_new(result, "error", json_text(error.text));
	cli_print(call, result);
	if (!complete)
		print_line(stderr, TONE_PLAIN, "ibfm: %s", error.text);
	connections_free(&connections);
	return complete && !judge->misplaced ? CLI_OK : CLI_BAD;
}

static int run_connections(struct cli_call *call)
{
	if (cli_text(call, "topology") && !cli_text(call, "config"))
		return cli_fail(call, CLI_USAGE, "--topology goes with --config");

	struct judge judge = { .warnings = json_array() };
	struct error error;
	int status = prepare_judge(&judge, call, &error)
			     ? list_connections(call, &judge)
			     : cli_fail(call, CLI_BAD, "%s", error.text);

	plan_destroy(judge.plan);
	policy_release(judge.policy);
	json_decref(judge.warnings);
	return status;
}

#else

static int run_connections(struct cli_call *call)
{
	return cli_fail(call, CLI_USAGE, "this needs libpcap, and ibfm was built without it");
}

#endif

static void endpoint_cell(struct table *table, const json_t *end)
{
	const char *ip = json_get_text(end, "ip");
	int port = (int)json_get_integer(end, "port");

	if (*ip && port)
		table_cell(table, strchr(ip, ':') ? "[%s]:%d" : "%s:%d", ip, port);
	else if (*ip || *json_get_text(end, "gid"))
		table_cell(table, "%s", *ip ? ip : json_get_text(end, "gid"));
	else
		table_cell(table, "LID %d", (int)json_get_integer(end, "lid"));
}

static void class_cell(struct table *table, const json_t *connection)
{
	if (json_is_false(json_object_get(connection, "in_class")))
		table_toned_cell(table, TONE_BAD, "not in %s (SL %d)",
				 json_get_text(connection, "class"),
				 (int)json_get_integer(connection, "class_sl"));
	else
		table_json_cell(table, json_object_get(connection, "class"));
}

static void details_cell(struct table *table, const json_t *connection)
{
	const json_t *rpc = json_object_get(connection, "rpc");
	bool defaults = !json_get_flag(json_object_get(rpc, "client"), "stated") ||
			!json_get_flag(json_object_get(rpc, "server"), "stated");

	if (json_object_get(connection, "reject_reason"))
		table_json_cell(table, json_object_get(connection, "reject_reason"));
	else if (json_object_get(rpc, "server"))
		table_cell(
			table, "inline %d/%d%s%s", (int)json_get_integer(rpc, "inline_call_bytes"),
			(int)json_get_integer(rpc, "inline_reply_bytes"),
			defaults ? " by default" : "",
			json_get_flag(rpc, "remote_invalidation") ? ", remote invalidation" : "");
	else if (json_object_get(connection, "srp"))
		table_cell(table, "target %s",
			   json_get_text(json_object_get(connection, "srp"), "target"));
	else
		table_json_cell(table, json_object_get(connection, "sdp"));
}

static void print_connections(UNUSED const struct cli_call *call, const json_t *result)
{
	static const char *const plain[] = { "service_id", "protocol",	    "transport",
					     "sl",	   "traffic_class", "outcome" };
	const json_t *list = json_object_get(result, "connections");
	struct table table = { 0 };

	if (!json_array_size(list)) {
		print_line(
			stdout, TONE_PLAIN,
			"No connection is set up in these %lld packets. Start the capture before "
			"the mount or the job.",
			json_get_integer(result, "packets"));
		return;
	}
	table_headings(&table, ">PACKET", "FRAMING", "SOURCE", "DESTINATION", "SERVICE ID",
		       "PROTOCOL", "TYPE", ">SL", ">TCLASS", "OUTCOME", "CLASS", "DETAILS");
	FOR_EACH_JSON (connection, list) {
		table_json_cell(&table, json_object_get(connection, "packet"));
		table_json_cell(&table, json_object_get(connection, "framing"));
		endpoint_cell(&table, json_object_get(connection, "source"));
		endpoint_cell(&table, json_object_get(connection, "destination"));
		for (size_t column = 0; column < ARRAY_LENGTH(plain); column++)
			table_json_cell(&table, json_object_get(connection, plain[column]));
		class_cell(&table, connection);
		details_cell(&table, connection);
	}
	table_print(&table, stdout);
}

const struct command connections_commands[] = {
	{ .name = "connections",
	  .summary = "list the RDMA connections in a packet capture, and their classes",
	  .details =
		  "Reads a pcap or pcapng file of InfiniBand, RoCE or iWARP traffic; - is standard "
		  "input. It needs no daemon. With a configuration it shows the class that each "
		  "connection should have had, and exits with 1 if one on InfiniBand used another "
		  "SL.",
	  .arguments = ARGUMENTS(
		  { "capture", .operand = REQUIRED },
		  { "config", "FILE", "the configuration whose classes apply" },
		  { "topology", "FILE", "the fabric, for rules on a source or destination" }),
	  .run = IN_IBFM(run_connections),
	  .print = print_connections },
	{ 0 },
};
