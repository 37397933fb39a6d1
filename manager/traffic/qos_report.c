#include "manager/traffic/qos_report.h"

#include "base/text.h"
#include "policy/qos_tables.h"

#include <math.h>
#include <stdio.h>

#define LIFETIME_UNIT_SECONDS 4.096e-6

/* Ports that get the same tables. */
struct port_group {
	struct qos_shape shape;
	unsigned count;
	const struct port *example;
};

typedef VEC(struct port_group) port_group_vec;

static json_t *json_percent(double percent)
{
	return json_real(round(percent * 10) / 10);
}

static int compare_groups(const void *a, const void *b)
{
	const struct port_group *x = a, *y = b;

	return COMPARE(y->count, x->count) * 2 +
	       COMPARE(qos_shape_key(x->shape), qos_shape_key(y->shape));
}

/* The largest group first. */
static port_group_vec group_ports(const struct fabric *fabric)
{
	port_group_vec groups = { 0 };
	struct map by_shape = { 0 };
	struct qos_shape shape;

	for (size_t i = 0; fabric && i < fabric->ports.count; i++) {
		const struct port *port = fabric_port(fabric, i);

		if (!qos_shape_of(fabric, port, &shape) || shape.kind == QOS_SWITCH_PORT0)
			continue;

		uint32_t index = map_get(&by_shape, qos_shape_key(shape));

		if (index < groups.count) {
			groups.items[index].count++;
			continue;
		}
		map_put(&by_shape, qos_shape_key(shape), groups.count);
		VEC_PUSH(&groups, (struct port_group){ shape, 1, port });
	}
	if (!groups.count)
		VEC_PUSH(&groups, (struct port_group){ .shape = { QOS_HOST, 8, 8, 8, MTU_4096 } });
	map_free(&by_shape);
	VEC_SORT(&groups, compare_groups);
	return groups;
}

static json_t *entries_json(const struct vlarb_entry *entries)
{
	json_t *list = json_array();

	for (unsigned i = 0; i < VLARB_ENTRIES; i++)
		if (entries[i].weight)
			json_array_append_new(list, json_pack("{si si}", "vl", entries[i].vl,
							      "weight", entries[i].weight));
	return list;
}

static json_t *group_json(const struct fabric *fabric, const struct qos_policy *qos,
			  const struct port_group *group)
{
	struct qos_outcome outcomes[QOS_MAX_CLASSES + 1];
	json_t *classes = json_array(), *sl_to_vl = json_array();
	struct qos_table table;

	qos_build_table(qos, group->shape, &table);
	qos_measure_table(qos, group->shape, &table, outcomes);
	for (unsigned i = 0; i < qos->class_count; i++)
		json_array_append_new(
			classes, json_pack("{ss si sb so so}", "name", qos->classes[i].name, "vl",
					   outcomes[i].vl, "shares_vl", outcomes[i].shares_vl,
					   "real_share", json_percent(outcomes[i].large_packets),
					   "real_share_small_packets",
					   json_percent(outcomes[i].small_packets)));
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		json_array_append_new(sl_to_vl, json_integer(table.sl_to_vl[sl]));
	return json_pack("{ss si so? si si so so so si sb so}", "kind",
			 qos_port_kind_name(group->shape.kind), "count", group->count, "example",
			 group->example ? json_text(port_label(fabric, group->example).text) : NULL,
			 "vls", group->shape.vls, "mtu", mtu_bytes(group->shape.mtu), "sl_to_vl",
			 sl_to_vl, "high", entries_json(table.high), "low", entries_json(table.low),
			 "high_limit", table.high_limit, "strict_priority", !group->shape.only_low,
			 "classes", classes);
}

static json_t *rule_json(const struct qos_rule *rule)
{
	return json_pack("{so so si}", "match", json_text(rule->text), "file",
			 json_text(rule->place.file), "line", rule->line);
}

static json_t *limits_json(const struct qos_class *class)
{
	return json_pack(
		"{so? so? so?}", "mtu", class->mtu ? json_integer(mtu_bytes(class->mtu)) : NULL,
		"rate_gbps", class->rate_mbps ? json_real(class->rate_mbps / 1e3) : NULL,
		"lifetime_seconds",
		class->has_lifetime ? json_real(ldexp(LIFETIME_UNIT_SECONDS, class->lifetime))
				    : NULL);
}

static json_t *class_json(const struct qos_policy *qos, const struct qos_class *class,
			  json_t *on_most_ports)
{
	json_t *rules = json_array();

	for (unsigned i = 0; i < qos->rule_count; i++)
		if (qos->rules[i].class == class)
			json_array_append_new(rules, rule_json(&qos->rules[i]));

	json_t *object =
		json_pack("{ss si sb so? so so}", "name", class->name, "sl", class->sl, "priority",
			  class->priority, "share",
			  qos->literal || class->priority ? NULL : json_percent(class->share),
			  "limits", limits_json(class), "rules", rules);

	json_object_update(object, on_most_ports);
	return object;
}

json_t *qos_report(const struct fabric *fabric, const struct policy *policy)
{
	const struct qos_policy *qos = &policy->qos;
	port_group_vec groups = qos->class_count ? group_ports(fabric) : (port_group_vec){ 0 };
	json_t *classes = json_array(), *ports = json_array();

	VEC_FOREACH (group, &groups)
		json_array_append_new(ports, group_json(fabric, qos, group));
	VEC_FREE(&groups);

	json_t *on_most_ports = json_object_get(json_array_get(ports, 0), "classes");

	for (unsigned i = 0; i < qos->class_count; i++)
		json_array_append_new(classes, class_json(qos, &qos->classes[i],
							  json_array_get(on_most_ports, i)));
	return json_pack("{ss so so}", "tables",
			 qos->literal	    ? "literal"
			 : qos->class_count ? "derived"
					    : "untouched",
			 "classes", classes, "ports", ports);
}

static void ask_for_protocol(const struct protocol *protocol, struct qos_query *query)
{
	query->has_service_id = protocol->mark != PROTOCOL_IPOIB;
	query->service_id = protocol->mark == PROTOCOL_SRP
				    ? port_node(query->fabric, query->destination)->guid
				    : service_id_of(protocol->space, protocol->ports[0]);
}

/* A protocol, PORT, tcp:PORT, udp:PORT, PROTOCOL:PORT, or a service ID. */
static bool read_service(const char *text, struct qos_query *query, struct error *error)
{
	const char *colon = strchr(text, ':');
	char name[16];
	uint64_t number;

	if (protocol_named(text)) {
		ask_for_protocol(protocol_named(text), query);
		return true;
	}
	query->has_service_id = true;
	if (!strncasecmp(text, "0x", 2) && text_to_u64(text, &query->service_id))
		return true;
	snprintf(name, sizeof(name), "%.*s", colon ? (int)(colon - text) : 3, colon ? text : "tcp");

	const struct protocol *protocol = protocol_named(name);
	enum service_space space = protocol		      ? protocol->space
				   : !strcasecmp(name, "tcp") ? SERVICE_SPACE_TCP
				   : !strcasecmp(name, "udp") ? SERVICE_SPACE_UDP
							      : 0;

	if (!space || !text_to_u64(colon ? colon + 1 : text, &number) || number > UINT16_MAX)
		return FAIL(error,
			    "\"%.80s\" is not a service; give a protocol such as nfs-rdma, a port "
			    "such as tcp:4420, or a service ID such as 0x1064e51",
			    text);
	query->service_id = service_id_of(space, number);
	return true;
}

static bool read_partition(const partition_list *partitions, const char *text,
			   struct qos_query *query, struct error *error)
{
	const struct partition_policy *named = partition_by_name(partitions, text);
	uint64_t pkey = PKEY_DEFAULT;

	if (!*text)
		pkey = ports_shared_partition(query->fabric, query->source, query->destination);
	else if (named)
		pkey = named->pkey;
	else if (strcasecmp(text, "default") != 0 &&
		 (!text_to_u64(text, &pkey) || pkey > UINT16_MAX))
		return FAIL(error, "there is no partition \"%.80s\"; give a name or a P_Key", text);
	query->pkey = pkey & ~PKEY_FULL_MEMBER;
	query->names_pkey = query->pkey;
	return true;
}

/* Asks as Linux does: with a partition, and for IP services with a type of service. */
static bool read_query(const partition_list *partitions, const json_t *arguments,
		       struct qos_query *query, struct error *error)
{
	const struct fabric *fabric = query->fabric;
	const char *service = json_get_text(arguments, "service");
	json_int_t traffic_class = json_get_integer(arguments, "traffic_class");
	uint32_t source, destination;

	if (!fabric_resolve_end_port(fabric, json_get_text(arguments, "source"), &source, error) ||
	    !fabric_resolve_end_port(fabric, json_get_text(arguments, "destination"), &destination,
				     error))
		return false;
	query->source = fabric_port(fabric, source);
	query->destination = fabric_port(fabric, destination);
	if (traffic_class < 0 || traffic_class > UINT8_MAX)
		return FAIL(error, "a traffic class is a number from 0 to 255");
	if (*service && !read_service(service, query, error))
		return false;
	query->traffic_class = query->qos_class = traffic_class;
	query->has_qos_class = query->has_service_id && service_has_port(query->service_id);
	query->has_traffic_class = !query->has_service_id || traffic_class;
	return read_partition(partitions, json_get_text(arguments, "partition"), query, error);
}

/* Why the subnet administrator would give no path, or NULL. Ports whose tables are unread pass. */
static const char *obstacle(const struct subnet *subnet, const struct qos_query *query,
			    const struct qos_choice *choice)
{
	const struct fabric *fabric = subnet->fabric;
	struct path path;

	if (choice->refused)
		return "the class keeps to other partitions";
	if (query->source->pkeys && query->destination->pkeys &&
	    !ports_can_talk_in(fabric, query->source, query->destination, choice->pkey))
		return query->pkey ? "the two cannot talk in this partition"
				   : "the two share no partition";
	tables_walk(fabric, subnet->tables, port_index(fabric, query->source),
		    query->destination->lid, &path);
	return qos_path_carries(fabric, &path, choice->sl) ? NULL
							   : "a port on the way drops this SL";
}

json_t *qos_explain(const struct subnet *subnet, const struct policy *policy,
		    const partition_list *in_force, const json_t *arguments, struct error *error)
{
	struct path_terms_by_pkey terms = { 0 };
	struct qos_query query = { .fabric = subnet->fabric, .partitions = &terms };

	if (!read_query(in_force, arguments, &query, error))
		return NULL;
	path_terms_gather(&terms, in_force);

	struct qos_choice choice = qos_classify(policy, &query);
	path_terms_gather(&terms, &(partition_list){ 0 });

	const struct qos_table *table = port_qos(query.fabric, query.source);

	return json_pack("{so so so? so ss si so? ss so? so ss?}", "source",
			 json_text(port_label(query.fabric, query.source).text), "destination",
			 json_text(port_label(query.fabric, query.destination).text), "service_id",
			 query.has_service_id ? json_guid(query.service_id) : NULL, "pkey",
			 json_sprintf("0x%04x", query.pkey), "class", choice.class->name, "sl",
			 choice.sl, "vl", table ? json_integer(table->sl_to_vl[choice.sl]) : NULL,
			 "decided_by",
			 choice.rule	       ? "rule"
			 : choice.by_partition ? "partition"
					       : "default",
			 "rule", choice.rule ? rule_json(choice.rule) : NULL, "limits",
			 limits_json(choice.class), "no_path", obstacle(subnet, &query, &choice));
}
