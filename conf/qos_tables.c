/* Literal SL2VL and arbitration tables, for experts and for what is imported. */
#include "conf/qos_values.h"

static bool read_entry(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	uint64_t vl, weight;

	if (!conf_parse_pair(node->text, ':', &vl, &weight) || vl >= VL_DROP || weight > UINT8_MAX)
		return CONF_FAIL(reader, node,
				 "\"%.80s\" is not an arbitration entry; write a VL up to 14 and a "
				 "weight up to 255, as in \"1:64\"",
				 node->text);
	*(struct vlarb_entry *)value = (struct vlarb_entry){ vl, weight };
	return true;
}

static struct conf_node *write_entry(struct conf_writer *writer,
				     UNUSED const struct conf_field *field, const void *value)
{
	const struct vlarb_entry *entry = value;

	return conf_scalar(writer->arena, "%u:%u", entry->vl, entry->weight);
}

static const struct conf_type entry_type = { "VL:WEIGHT", read_entry, write_entry };

#define LIST(member) CONF_LIST_AT(struct qos_given_table, member)

static const struct conf_field table_fields[] = {
	{ "sl-to-vl", &conf_list, LIST(sl_to_vl), .item = &conf_number, .max = VL_DROP,
	  .doc = "The VL of each of the 16 SLs; 15 drops its packets. VLs that a port lacks wrap "
		 "round." },
	{ "high", &conf_list, LIST(high), .item = &entry_type,
	  .doc = "The high-priority arbitration table. Weights count 64 bytes. A port takes as "
		 "many "
		 "entries as it has room for." },
	{ "low", &conf_list, LIST(low), .item = &entry_type, .doc = "The low-priority table." },
	{ "high-limit", &conf_optional, CONF_AT(struct qos_given_table, high_limit),
	  .item = &conf_number, .max = UINT8_MAX,
	  .doc = "How many times 4096 bytes the high table sends before the low one gets a packet. "
		 "0 is one packet, and 255 no limit." },
	{ 0 },
};

static bool check_table(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct qos_given_table *table = object;

	if (table->sl_to_vl.items && table->sl_to_vl.count != SERVICE_LEVELS)
		return CONF_FAIL(reader, conf_at(node, "sl-to-vl"),
				 "this list has %zu VLs; give one for each of the %d SLs",
				 table->sl_to_vl.count, SERVICE_LEVELS);
	if (MAX(table->high.count, table->low.count) > VLARB_ENTRIES)
		return CONF_FAIL(reader,
				 conf_at(node, table->low.count > VLARB_ENTRIES ? "low" : "high"),
				 "this table is too long; keep to %d entries", VLARB_ENTRIES);
	return true;
}

static const struct conf_section table_section = { table_fields, .check = check_table };

#define TABLE(member) CONF_AT(struct qos_given_tables, member), .section = &table_section

static const struct conf_field fields[] = {
	{ "all", &conf_struct, TABLE(all),
	  .doc = "For every port, unless its kind says otherwise." },
	{ "hosts", &conf_struct, TABLE(by_kind[QOS_HOST]), .doc = "For adapters." },
	{ "switches", &conf_struct, TABLE(by_kind[QOS_SWITCH]),
	  .doc = "For switches' cabled ports." },
	{ "switch-port-0", &conf_struct, TABLE(by_kind[QOS_SWITCH_PORT0]),
	  .doc = "For a switch's own port, if it is an enhanced one." },
	{ "routers", &conf_struct, TABLE(by_kind[QOS_ROUTER]), .doc = "For routers." },
	{ 0 },
};

const struct conf_section qos_tables_section = { .fields = fields };

static void set_entries(struct vlarb_entry *entries, vlarb_list list)
{
	if (!list.items)
		return;
	memset(entries, 0, VLARB_ENTRIES * sizeof(*entries));
	memcpy(entries, list.items, list.count * sizeof(*entries));
}

static void lay_over(const struct qos_given_table *given, struct qos_table *table)
{
	if (given->sl_to_vl.items)
		memcpy(table->sl_to_vl, given->sl_to_vl.items, SERVICE_LEVELS);
	set_entries(table->high, given->high);
	set_entries(table->low, given->low);
	if (given->high_limit.given)
		table->high_limit = given->high_limit.value;
}

bool conf_merge_qos_tables(struct conf_reader *reader, const struct conf_node *node,
			   struct qos_policy *qos)
{
	const struct conf_node *given = conf_member(node, "tables");
	const struct qos_given_table *all = &qos->given_tables.all;

	if (!given || !given->count)
		return true;
	if (!all->sl_to_vl.items || (!all->high.items && !all->low.items))
		return CONF_FAIL(
			reader, conf_at(given, "all"),
			"tables are written whole; under \"all\", give sl-to-vl, and high or "
			"low");

	struct qos_table *tables = ARENA_NEW(reader->arena, struct qos_table, QOS_PORT_KINDS);

	for (unsigned kind = 0; kind < QOS_PORT_KINDS; kind++) {
		lay_over(all, &tables[kind]);
		lay_over(&qos->given_tables.by_kind[kind], &tables[kind]);
	}
	qos->literal = tables;
	return true;
}
