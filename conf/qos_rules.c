/* The rules that sort traffic into classes, and finding those that can never match. */
#include "conf/qos_values.h"

#include <stdio.h>

enum { QOS_CLASS_MAX = 0xfff, MAX_PROTOCOLS = 16 };

static bool read_protocol(struct conf_reader *reader, UNUSED const struct conf_field *field,
			  const struct conf_node *node, void *value)
{
	const struct protocol **protocol = value;
	const char *names[MAX_PROTOCOLS] = { 0 };

	if (!conf_expect_scalar(reader, node, "the name of one protocol"))
		return false;
	*protocol = protocol_named(node->text);
	for (unsigned i = 0; protocols[i].name; i++)
		names[i] = protocols[i].name;
	return *protocol || CONF_FAIL(reader, node, "\"%.80s\" is not a known protocol; %s",
				      node->text, conf_suggest(node->text, names).text);
}

static struct conf_node *write_protocol(struct conf_writer *writer,
					UNUSED const struct conf_field *field, const void *value)
{
	const struct protocol *protocol = *(const struct protocol *const *)value;

	return protocol ? conf_scalar(writer->arena, "%s", protocol->name) : NULL;
}

/* An empty set would pass for no condition at all. */
static bool read_end(struct conf_reader *reader, const struct conf_field *field,
		     const struct conf_node *node, void *value)
{
	return conf_hosts.read(reader, field, node, value) &&
	       (((struct host_set *)value)->count ||
		CONF_FAIL(reader, node, "without hosts the rule can never match; name some"));
}

static const struct conf_type protocol_type = { "WORD", read_protocol, write_protocol };
static const struct conf_type end_type = { "HOSTS", read_end, conf_write_hosts };

#define AT(member) CONF_AT(struct qos_rule, member)

/* A class's own rules take every row but the first. */
static const struct conf_field fields[] = {
	{ "class", &conf_text, AT(class_name), .required = true,
	  .doc = "The class of what matches." },
	{ "protocol", &protocol_type, AT(protocol),
	  .doc = "One of ipoib, sdp, srp, iser, udapl, rds, nfs-rdma, lustre and nvme-of. With "
		 "tcp-port, those ports take the place of its usual ones." },
	{ "tcp-port", &conf_ranges, AT(tcp_ports), .max = UINT16_MAX,
	  .doc = "Ports that rdma_cm connects to, as in 4420 or [5000-5010, 6000]." },
	{ "udp-port", &conf_ranges, AT(udp_ports), .max = UINT16_MAX,
	  .doc = "The same, for datagram services." },
	{ "service-id", &conf_hex_ranges, AT(raw_service_ids),
	  .doc = "Service IDs. Of these, tcp-port and udp-port, any one may match." },
	{ "traffic-class", &conf_ranges, AT(traffic_classes), .max = UINT8_MAX,
	  .doc = "The IPv4 type of service or the IPv6 traffic class, as a whole byte." },
	{ "qos-class", &conf_ranges, AT(qos_classes), .max = QOS_CLASS_MAX,
	  .doc = "The QoSClass field of the query alone." },
	{ "partition", &conf_pkey_ranges, AT(partitions),
	  .doc = "The partition of the traffic, by name or P_Key." },
	{ "source", &end_type, AT(source.hosts), .doc = "The hosts that ask for the path." },
	{ "destination", &end_type, AT(destination.hosts), .doc = "The hosts that it leads to." },
	{ "source-member-of", &conf_pkey_ranges, AT(source.member_of),
	  .doc = "Partitions that the source is in, whichever one the traffic uses." },
	{ "destination-member-of", &conf_pkey_ranges, AT(destination.member_of),
	  .doc = "The same, for the destination." },
	{ 0 },
};

static void add_ports(struct qos_ranges *ids, enum service_space space, struct qos_ranges ports)
{
	VEC_FOREACH (range, &ports)
		ids->items[ids->count++] = (struct qos_range){ service_id_of(space, range->first),
							       service_id_of(space, range->last) };
}

/* `room` holds a range for each of the protocol's ports. */
static struct qos_ranges usual_ports(const struct protocol *protocol, struct qos_range *room)
{
	const uint16_t *known = protocol->ports;
	size_t count = 0;

	if (protocol->mark == PROTOCOL_ANY_PORT)
		room[count++] = (struct qos_range){ 0, UINT16_MAX };
	else if (protocol->mark == PROTOCOL_PORT_RANGE)
		room[count++] = (struct qos_range){ known[0], known[1] };
	else
		for (; count < ARRAY_LENGTH(protocol->ports) && known[count]; count++)
			room[count] = (struct qos_range){ known[count], known[count] };
	return (struct qos_ranges){ room, count };
}

static void collect_service_ids(struct arena *arena, struct qos_rule *rule)
{
	const struct protocol *protocol = rule->protocol;
	struct qos_range usual[ARRAY_LENGTH(protocol->ports)];
	struct qos_ranges ports = rule->tcp_ports, *ids = &rule->service_ids;

	if (protocol && !ports.count)
		ports = usual_ports(protocol, usual);
	ids->items = ARENA_NEW(arena, struct qos_range,
			       ports.count + rule->udp_ports.count + rule->raw_service_ids.count);
	add_ports(ids, protocol ? protocol->space : SERVICE_SPACE_TCP, ports);
	add_ports(ids, SERVICE_SPACE_UDP, rule->udp_ports);
	VEC_FOREACH (range, &rule->raw_service_ids)
		ids->items[ids->count++] = *range;
}

/* "tcp-port 4420, destination storage" */
static const char *describe(struct arena *arena, const struct conf_node *node)
{
	SCRATCH char *text = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));

	fputs(node->text, out);
	CONF_FOREACH (member, node) {
		if (!strcmp(member->key, "class"))
			continue;
		fprintf(out, "%s%s%s%s", ftell(out) ? ", " : "", member->key,
			*member->text ? " " : "", member->text);
		CONF_FOREACH (item, member)
			fprintf(out, " %s", item->text);
	}
	fclose(out);
	return arena_strdup(arena, length ? text : "everything");
}

static bool check_rule(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct qos_rule *rule = object;
	const struct protocol *protocol = rule->protocol;

	rule->place = node->place;
	rule->line = node->place.line;
	rule->text = describe(reader->arena, node);
	rule->ipoib = protocol && protocol->mark == PROTOCOL_IPOIB;
	rule->srp = protocol && protocol->mark == PROTOCOL_SRP;
	if (protocol && (rule->udp_ports.count || (rule->raw_service_ids.count && !rule->srp) ||
			 (rule->tcp_ports.count && !protocol->space)))
		return CONF_FAIL(reader, node,
				 "%s has no such port or service ID, so this rule can never match; "
				 "make two rules of it",
				 protocol->name);
	collect_service_ids(reader->arena, rule);
	return true;
}

const struct conf_section qos_rule_section = { fields, .check = check_rule };
const struct conf_section qos_match_section = { fields + 1, .check = check_rule };

static bool read_rule(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	struct qos_rule *rule = value;

	if (node->kind != CONF_SCALAR)
		return conf_read_section(reader, field->section, node, rule);
	return read_protocol(reader, field, node, &rule->protocol) &&
	       check_rule(reader, node, rule);
}

static struct conf_node *write_rule(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	struct conf_node *map = conf_write_section(writer, field->section, value, NULL);

	return map->count == 1 && conf_member(map, "protocol")
		       ? conf_scalar(writer->arena, "%s", map->first->text)
		       : map;
}

const struct conf_type conf_qos_rule = { "PROTOCOL|MAP", read_rule, write_rule };

/* Whether `outer` holds wherever `inner` does. */
static bool ranges_cover(struct qos_ranges outer, struct qos_ranges inner)
{
	if (!outer.count || !inner.count)
		return !outer.count;
	VEC_FOREACH (range, &inner) {
		bool within = false;

		VEC_FOREACH (other, &outer)
			within |= other->first <= range->first && range->last <= other->last;
		if (!within)
			return false;
	}
	return true;
}

/* Sets are compared as written: what patterns pick is not known before there is a fabric. */
static bool end_covers(const struct qos_end *outer, const struct qos_end *inner)
{
	bool same = outer->hosts.count == inner->hosts.count;

	for (size_t i = 0; same && i < outer->hosts.count; i++)
		same = !strcmp(outer->hosts.items[i].text, inner->hosts.items[i].text);
	return (same || !outer->hosts.count) && ranges_cover(outer->member_of, inner->member_of);
}

static bool rule_covers(const struct qos_rule *outer, const struct qos_rule *inner)
{
	/* A rule that names SRP targets takes in those that do not advertise themselves. */
	bool srp_too =
		inner->srp && outer->destination.hosts.count == inner->destination.hosts.count;

	return (!outer->ipoib || inner->ipoib) && (!outer->srp || srp_too) &&
	       ranges_cover(outer->service_ids, inner->service_ids) &&
	       ranges_cover(outer->partitions, inner->partitions) &&
	       ranges_cover(outer->traffic_classes, inner->traffic_classes) &&
	       ranges_cover(outer->qos_classes, inner->qos_classes) &&
	       end_covers(&outer->source, &inner->source) &&
	       end_covers(&outer->destination, &inner->destination);
}

static bool names_a_partition(const struct policy *policy, struct qos_ranges pkeys)
{
	bool found = !policy->partitions.items || qos_ranges_hold(pkeys, PKEY_DEFAULT);

	VEC_FOREACH (partition, &policy->partitions)
		found |= qos_ranges_hold(pkeys, partition->pkey);
	return found;
}

static void add_rule(struct conf_reader *reader, qos_rule_list *rules, struct qos_rule rule)
{
	if (!names_a_partition(reader->policy, rule.partitions))
		conf_warn(reader, rule.place,
			  "this rule can never match unless its partition is made by command; list "
			  "the partition, or correct the P_Key");
	VEC_FOREACH (earlier, rules) {
		if (!rule_covers(earlier, &rule))
			continue;
		conf_warn(reader, rule.place,
			  "this rule can never match: the one at line %u (%.200s) takes all of its "
			  "traffic for class %s; remove it, or put it first",
			  earlier->line, earlier->text, earlier->class->name);
		break;
	}
	POLICY_LIST_PUSH(rules, reader->arena, rule);
}

bool conf_order_qos_rules(struct conf_reader *reader, const struct conf_node *node,
			  struct qos_policy *qos)
{
	size_t count = qos->given_rules.count;
	qos_rule_list rules = { 0 };

	VEC_FOREACH (class, &qos->given_classes)
		count += class->match.count;
	if (count > QOS_MAX_RULES)
		return CONF_FAIL(reader, node, "there are %zu rules; the limit is %d", count,
				 QOS_MAX_RULES);
	VEC_FOREACH (rule, &qos->given_rules)
		if (!(rule->class = qos_class_named(qos, rule->class_name)))
			return FAIL_AT(reader->error, rule->place,
				       "there is no class \"%.80s\"; list it under classes",
				       rule->class_name);

	VEC_FOREACH (rule, &qos->given_rules)
		add_rule(reader, &rules, *rule);
	VEC_FOREACH (class, &qos->given_classes) {
		VEC_FOREACH (rule, &class->match) {
			rule->class = qos_class_named(qos, class->name);
			add_rule(reader, &rules, *rule);
		}
	}
	qos->rules = rules.items;
	qos->rule_count = rules.count;
	return true;
}
