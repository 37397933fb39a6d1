#include "sm/tables/port_tables.h"

#include "fabric/names.h"
#include "mad/reconciler.h"

enum { VLARB_BLOCKS = 4, VLARB_PER_BLOCK = 32, SL2VL_BYTES = SERVICE_LEVELS / 2 };
enum { SL2VL_ALL_INPUTS = 1 << 17 };

struct port_tables {
	struct reconciler reconcilers[PORT_TABLE_KINDS]; /* by end port */
	struct intern_pool contents; /* in the form that a fabric keeps them in */
};

/* One kind of table, of all the ports of one agent. Most hosts never need one. */
struct agent_tables {
	struct table table;
	struct sm *sm;
	enum port_table kind;
	uint32_t end_port;
	unsigned run;	   /* blocks for each port */
	uint32_t wanted[]; /* by port, in `contents`; 0 for none */
};

struct contents {
	const void *bytes;
	size_t length;
};

static struct contents contents_in(const struct intern_pool *pool, uint32_t handle)
{
	return (struct contents){ intern_bytes(pool, handle), intern_length(pool, handle) };
}

/* The port's number if it is a switch's, which the modifier must name, and else 0. */
static unsigned external_number(const struct sm *sm, uint32_t port)
{
	return live_node(sm, port)->type == NODE_SWITCH ? live_port(sm, port)->number : 0;
}

static unsigned encode_pkeys(const struct sm *sm, uint32_t port, struct contents table,
			     unsigned item, struct mad_request *request, uint8_t *data)
{
	const uint16_t *keys = table.bytes;
	unsigned first = item * PKEYS_PER_BLOCK;
	unsigned end =
		MIN(first + PKEYS_PER_BLOCK, port_pkey_capacity(sm->live, live_port(sm, port)));

	request->attribute = UMAD_SM_ATTR_PKEY_TABLE;
	request->modifier = external_number(sm, port) << 16 | item;
	for (unsigned at = first; at < MIN(end, table.length / sizeof(*keys)); at++)
		put_be16(data + (at - first) * sizeof(*keys), keys[at]);
	return end > first ? (end - first) * sizeof(*keys) : 0;
}

static unsigned encode_vlarb(const struct sm *sm, uint32_t index, const struct qos_table *table,
			     unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct port *port = live_port(sm, index);
	bool high = block >= VLARB_BLOCKS / 2;
	unsigned first = block % 2 * VLARB_PER_BLOCK,
		 capacity = high ? port->vlarb_high_cap : port->vlarb_low_cap;

	if (port->vl_cap <= VLS_1 || capacity <= first)
		return 0;

	unsigned length = MIN(capacity - first, VLARB_PER_BLOCK) * sizeof(struct vlarb_entry);
	request->attribute = UMAD_SM_ATTR_VL_ARB_TABLE;
	request->modifier = (block + 1) << 16 | external_number(sm, index);
	memcpy(data, (high ? table->high : table->low) + first, length);
	return length;
}

static bool maps_all_inputs_at_once(const struct sm *sm, uint32_t port)
{
	return switch_field(live_switch(sm, port)->info, IB_SW_OPT_SLTOVL_MAPPING_F);
}

/* Arbitration comes first, so that no SL is mapped to a VL that is never served. */
static unsigned encode_qos(const struct sm *sm, uint32_t port, struct contents contents,
			   unsigned item, struct mad_request *request, uint8_t *data)
{
	const struct qos_table *table = contents.bytes;
	unsigned number = external_number(sm, port), input = item - VLARB_BLOCKS;

	if (item < VLARB_BLOCKS)
		return encode_vlarb(sm, port, table, item, request, data);
	/* A switch's external ports always map; the capability bit speaks for end ports. */
	if (!number && (input || !(live_port(sm, port)->capabilities & CAP_SL_MAPPING)))
		return 0;
	request->attribute = UMAD_SM_ATTR_SLVL_TABLE;
	request->modifier = input << 8 | number;
	if (number && request->data && maps_all_inputs_at_once(sm, port))
		request->modifier |= SL2VL_ALL_INPUTS;
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		data[sl / 2] |= table->sl_to_vl[sl] << (sl % 2 ? 0 : 4);
	return SL2VL_BYTES;
}

static typeof(encode_pkeys) *const encoders[] = {
	[PORT_PKEYS] = encode_pkeys, [PORT_QOS] = encode_qos
};

static unsigned blocks_for_each_port(const struct sm *sm, enum port_table kind, uint32_t end_port)
{
	const struct node *node = live_node(sm, end_port);
	bool is_switch = node->type == NODE_SWITCH;
	unsigned keys =
		MAX(node->partition_cap, is_switch ? live_switch(sm, end_port)->partition_cap : 0);

	if (kind == PORT_PKEYS)
		return howmany(keys, PKEYS_PER_BLOCK);
	return VLARB_BLOCKS + 1 +
	       (is_switch && !maps_all_inputs_at_once(sm, end_port) ? node->port_count : 0);
}

static uint32_t port_of(const struct agent_tables *own, unsigned block)
{
	return own->end_port + block / own->run;
}

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct agent_tables *own = record;
	uint32_t wanted = own->wanted[block / own->run];

	return !wanted ? 0
		       : encoders[own->kind](own->sm, port_of(own, block),
					     contents_in(&own->sm->port_tables->contents, wanted),
					     block % own->run, request, data);
}

static void submit(void *record, struct mad_request *request)
{
	const struct agent_tables *own = record;

	discovery_submit(own->sm, own->end_port, request);
}

static usec_t failed(void *record, unsigned block, const struct mad_result *result)
{
	struct agent_tables *own = record;
	uint32_t port = port_of(own, block);
	bool refused = result->outcome == MAD_REFUSED, is_vlarb = block % own->run < VLARB_BLOCKS;

	if (refused && own->kind == PORT_QOS) {
		note_once(own->sm, is_vlarb ? NOTE_VLARB : NOTE_SL2VL, port, "take",
			  is_vlarb ? "an arbitration table" : "an SL to VL table");
		return NEVER;
	}
	if (refused && port != own->end_port) {
		note_once(own->sm, NOTE_PKEYS, port, "take", "a P_Key table");
		return NEVER;
	}
	if (refused)
		report_refusal(own->sm, port, result);
	/* A Set without an answer may have landed. */
	table_request(&own->table, block, TASK_MEND);
	if (condition_of(own->sm, port) & AGENT_UNRESPONSIVE || result->outcome == MAD_UNREACHABLE)
		table_withdraw(&own->table);
	return 0;
}

static void note_qos_if_whole(struct agent_tables *own, unsigned number)
{
	for (unsigned block = number * own->run; block < (number + 1) * own->run; block++)
		if (table_state(&own->table, block) < BLOCK_INSTALLED)
			return;
	absorb_qos(own->sm, own->end_port + number,
		   intern_bytes(&own->sm->port_tables->contents, own->wanted[number]));
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  const struct mad_result *result)
{
	struct agent_tables *own = record;
	size_t length = block % own->run < VLARB_BLOCKS ? SMP_DATA_BYTES : SL2VL_BYTES;

	if (own->kind == PORT_PKEYS)
		absorb_pkeys(own->sm, port_of(own, block), block % own->run, data);
	/* What a port makes of its QoS tables must not look like drift, at the cost of a plan each.
	 */
	else if (result->sent && memcmp(result->data, data, length) != 0 &&
		 table_state(&own->table, block) == BLOCK_INSTALLED)
		table_request(&own->table, block, TASK_CONFIRM);
}

static void finished(void *record)
{
	struct agent_tables *own = record;

	for (unsigned number = 0; own->kind == PORT_QOS && number < own->table.count / own->run;
	     number++)
		if (own->wanted[number])
			note_qos_if_whole(own, number);
}

static void drifted(void *record, unsigned block, const uint8_t *data)
{
	struct agent_tables *own = record;

	if (!data)
		return;
	table_mark(&own->table, block, BLOCK_STALE);
	if (own->kind == PORT_QOS)
		absorb_qos(own->sm, port_of(own, block), NULL);
	else
		absorb_pkeys(own->sm, port_of(own, block), block % own->run, data);
	log_warning("the %s table of %s is not as it was written",
		    own->kind == PORT_QOS ? "QoS" : "P_Key",
		    port_label(own->sm->live, live_port(own->sm, port_of(own, block))).text);
	discovery_announce(own->sm, true);
}

/* A window of one keeps each port's blocks in order. */
static const struct table_kind port_table_kind = {
	.window = 1,
	.total_window = 512,
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.holds = holds,
	.drifted = drifted,
	.finished = finished,
};

static struct agent_tables *find(const struct sm *sm, enum port_table kind, uint32_t end_port)
{
	return table_find(&sm->port_tables->reconcilers[kind], end_port);
}

static struct agent_tables *prepare(struct sm *sm, enum port_table kind, uint32_t end_port)
{
	const struct node *node = live_node(sm, end_port);
	unsigned ports = 1 + (node->type == NODE_SWITCH ? node->port_count : 0);
	struct agent_tables *own = table_get(&sm->port_tables->reconcilers[kind], end_port,
					     sizeof(*own) + ports * sizeof(uint32_t));

	if (!own->table.count) {
		own->sm = sm;
		own->kind = kind;
		own->end_port = end_port;
		memset(own->wanted, 0, ports * sizeof(uint32_t));
		own->run = blocks_for_each_port(sm, kind, end_port);
		/* Discovery has read the end port's P_Keys. */
		table_resize(&own->table, kind == PORT_PKEYS ? own->run : 0, BLOCK_INSTALLED);
		table_resize(&own->table, ports * own->run, BLOCK_UNKNOWN);
	}
	return own;
}

/* `held` is what the port's installed blocks hold. */
static void request_block(struct agent_tables *own, unsigned block, struct contents held)
{
	uint8_t wanted[SMP_DATA_BYTES] = { 0 }, before[SMP_DATA_BYTES] = { 0 };
	struct mad_request request = { 0 };
	enum block_state state = table_state(&own->table, block);
	bool is_qos = own->kind == PORT_QOS, exists = encode(own, block, &request, wanted);
	uint32_t port = port_of(own, block);

	if (held.length)
		encoders[own->kind](own->sm, port, held, block % own->run, &request, before);

	bool same = !memcmp(wanted, before, sizeof(wanted));
	if (!exists || (state == BLOCK_IGNORED && (same || !is_qos))) {
		table_mark(&own->table, block, BLOCK_IGNORED);
	} else if (state == BLOCK_UNKNOWN) {
		/* A link in use most likely has its QoS from before a restart of the manager. */
		bool is_new = is_qos && live_port(own->sm, port)->state != PORT_ACTIVE;

		table_request(&own->table, block, is_new ? TASK_WRITE : TASK_MEND);
	} else if (state == BLOCK_STALE) {
		/* It may have drifted because the port does not keep it. */
		table_request(&own->table, block, TASK_MEND | TASK_CONFIRM);
	} else if (!same) {
		table_mark(&own->table, block, BLOCK_STALE);
		table_request(&own->table, block, TASK_WRITE);
	}
}

static void write_table(struct sm *sm, enum port_table kind, uint32_t index, struct contents table)
{
	const struct port *port = live_port(sm, index);
	struct intern_pool *pool = &sm->port_tables->contents;
	bool is_qos = kind == PORT_QOS;
	struct contents held = contents_in(&sm->live->blobs, is_qos ? port->qos : port->pkeys);
	bool same = held.length == table.length && !memcmp(held.bytes, table.bytes, held.length);
	unsigned number = external_number(sm, index);

	if (!table.length || (same && (is_qos || (!number && !find(sm, kind, index)))))
		return;

	struct agent_tables *own = prepare(sm, kind, index - number);
	uint32_t before = own->wanted[number];

	own->wanted[number] = intern_add(pool, table.bytes, table.length);
	for (unsigned item = 0; item < own->run; item++)
		request_block(own, number * own->run + item,
			      is_qos ? contents_in(pool, before) : held);
	if (is_qos) {
		absorb_qos(sm, index, NULL);
		note_qos_if_whole(own, number);
	}
	table_start(&own->table);
}

void port_table_write(struct sm *sm, enum port_table kind, uint32_t port, const struct fabric *plan,
		      const struct port *wanted)
{
	write_table(sm, kind, port,
		    contents_in(&plan->blobs, kind == PORT_QOS ? wanted->qos : wanted->pkeys));
}

void port_pkeys_write(struct sm *sm, uint32_t port, struct pkey_table table)
{
	write_table(sm, PORT_PKEYS, port,
		    (struct contents){ table.keys, table.count * sizeof(*table.keys) });
}

bool port_table_is_busy(const struct sm *sm, enum port_table kind, uint32_t end_port)
{
	return find(sm, kind, end_port) && table_is_busy(&find(sm, kind, end_port)->table);
}

bool sm_pkeys_are_known(const struct sm *sm, uint32_t port)
{
	unsigned number = external_number(sm, port);
	const struct agent_tables *own = find(sm, PORT_PKEYS, port - number);

	if (!own || !own->table.count)
		return !number;
	for (unsigned block = number * own->run; block < (number + 1) * own->run; block++)
		if (table_state(&own->table, block) < BLOCK_INSTALLED)
			return false;
	return true;
}

void port_tables_forget(struct sm *sm, uint32_t end_port)
{
	for (enum port_table kind = 0; kind < PORT_TABLE_KINDS; kind++)
		if (find(sm, kind, end_port))
			table_forget(&find(sm, kind, end_port)->table);
}

void port_tables_withdraw(struct sm *sm)
{
	for (enum port_table kind = 0; kind < PORT_TABLE_KINDS; kind++)
		reconciler_withdraw(&sm->port_tables->reconcilers[kind]);
}

void port_tables_create(struct sm *sm)
{
	sm->port_tables = NEW(struct port_tables);
	for (enum port_table kind = 0; kind < PORT_TABLE_KINDS; kind++) {
		sm->port_tables->reconcilers[kind] =
			(struct reconciler){ &port_table_kind, sm->engine, sm->clock,
					     &sm->audit_period };
		reconciler_init(&sm->port_tables->reconcilers[kind]);
	}
}

void port_tables_stop(struct sm *sm)
{
	for (enum port_table kind = 0; kind < PORT_TABLE_KINDS; kind++)
		reconciler_stop(&sm->port_tables->reconcilers[kind]);
}

void port_tables_destroy(struct sm *sm)
{
	for (enum port_table kind = 0; kind < PORT_TABLE_KINDS; kind++)
		reconciler_free(&sm->port_tables->reconcilers[kind]);
	intern_free(&sm->port_tables->contents);
	free(sm->port_tables);
}
