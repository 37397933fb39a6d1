/* Records of SL-to-VL and arbitration tables. Where the plan leaves those tables alone, nobody has
 * read them, so a query reads them from the port, one SMP at a time.
 *
 * An item is the index of a port, followed by a byte for the input port or the block. */
#include "mad/wire/ib.h"
#include "sa/queue.h"

enum {
	PART_BITS = 8,
	VLARB_BLOCK = 32,
	VLARB_BLOCKS = 4, /* two of low priority and then two of high, counted from 1 */
	PLACE_COMPONENTS = 0x7,
	MOST_READS_WITHOUT_LID = 8192,
};

/* Both kinds of record have this form. */
struct table_record {
	ib_net16_t lid;
	uint8_t place[2];
	uint32_t reserved;
	uint8_t table[SMP_DATA_BYTES];
};

struct reading {
	struct table_record record; /* that is being read */
	const struct node *node;
	unsigned count;
};

static void begin(struct query *query)
{
	query->state = NEW(struct reading);
	query_each_port(query);
	query->next <<= PART_BITS;
	query->end <<= PART_BITS;
}

static void skip_to_port(struct query *query, uint64_t index)
{
	query->next = index << PART_BITS;
}

static void was_read(void *context, const struct mad_result *result)
{
	struct query *query = context;
	struct reading *reading = query->state;

	if (result->outcome == MAD_ANSWERED) {
		memcpy(reading->record.table, result->data, SMP_DATA_BYTES);
		query_offer(query, &reading->record);
	} else if (result->outcome != MAD_REFUSED) {
		skip_to_port(query, reading->node->first_port + reading->node->port_count + 1);
	}
	queue_resume(query->sa->queue, query);
}

static void read_from_port(struct query *query, const struct port *port,
			   const struct table_record *record, uint16_t attribute, uint32_t modifier)
{
	const struct sa_host *host = &query->sa->host;
	struct reading *reading = query->state;
	struct pattern place = query->pattern;
	bool names_lid = place.mask & 1;

	place.mask &= PLACE_COMPONENTS;
	if (layout_mismatch(query->type->layout, &place, (const uint8_t *)record))
		return;
	if (++reading->count > MOST_READS_WITHOUT_LID && !names_lid) {
		query_refuse(query, SA_NO_RESOURCES,
			     "too many %ss to read from the ports; name a LID",
			     query->type->layout->name);
		return;
	}
	reading->record = *record;
	reading->node = port_node(query->fabric, port);
	query->waits = true;
	host->submit_smp(host->context, reading->node->guid, port->number,
			 &(struct mad_request){
				 .method = UMAD_METHOD_GET,
				 .attribute = attribute,
				 .modifier = modifier,
				 .priority = MAD_PRIORITY_BACKGROUND,
				 .done = was_read,
				 .context = query,
			 });
}

/* The item's port, if it has such tables. Moves on to the next port after part `last`. */
static const struct port *take_port(struct query *query, uint64_t item, unsigned last)
{
	const struct port *port = query_port(query, item >> PART_BITS);

	if (port && port->number && port->peer == NO_INDEX)
		port = NULL;
	if (!port || (uint8_t)item >= last)
		skip_to_port(query, (item >> PART_BITS) + 1);
	return port;
}

static void visit_sl2vl(struct query *query, uint64_t item)
{
	const struct node *node =
		port_node(query->fabric, fabric_port(query->fabric, item >> PART_BITS));
	bool on_switch = node->type == NODE_SWITCH;
	const struct port *port = take_port(query, item, on_switch ? node->port_count : 0);

	if (!port)
		return;

	const struct qos_table *table = port_qos(query->fabric, port);
	uint8_t input = item, output = on_switch ? port->number : 0;
	struct table_record record = { query_lid(query, port), { input, output } };

	/* A plan has no say on packets that go to a switch's own port. */
	if (!table || (!port->number && input)) {
		read_from_port(query, port, &record, UMAD_SM_ATTR_SLVL_TABLE, input << 8 | output);
		return;
	}
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl += 2)
		record.table[sl / 2] = table->sl_to_vl[sl] << 4 | table->sl_to_vl[sl + 1];
	query_offer(query, &record);
}

static void visit_vlarb(struct query *query, uint64_t item)
{
	const struct port *port = take_port(query, item, VLARB_BLOCKS - 1);
	unsigned part = (uint8_t)item, first = part % 2 * VLARB_BLOCK, block = part + 1;
	bool high = part >= VLARB_BLOCKS / 2;

	if (!port)
		return;

	const struct qos_table *table = port_qos(query->fabric, port);
	bool on_switch = port_node(query->fabric, port)->type == NODE_SWITCH;
	struct table_record record = { query_lid(query, port), { port->number, block } };

	bool exists = first < (high ? port->vlarb_high_cap : port->vlarb_low_cap);
	if (exists && !table) {
		read_from_port(query, port, &record, UMAD_SM_ATTR_VL_ARB_TABLE,
			       block << 16 | (on_switch ? port->number : 0));
		return;
	}
	if (exists)
		memcpy(record.table, (high ? table->high : table->low) + first,
		       sizeof(record.table));
	query_offer(query, &record);
}

const struct record_type sl2vl_type = { UMAD_SA_ATTR_SLVL_REC, &sl2vl_layout, .begin = begin,
					.visit = visit_sl2vl };
const struct record_type vlarb_type = { UMAD_SA_ATTR_VL_ARB_REC, &vlarb_layout, .begin = begin,
					.visit = visit_vlarb };
