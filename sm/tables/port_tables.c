#include "fabric/names.h"
#include "mad/reconciler.h"
#include "sm/tables/port_blocks.h"

#include <stdio.h>

struct port_tables {
	struct reconciler reconcilers[PORT_TABLE_KINDS]; /* by end port */
	struct intern_pool contents; /* in the form that a fabric keeps them in */
};

struct port_wish {
	uint32_t contents; /* 0 for none */
	/* No SL may be mapped to a VL that is never served. So arbitration is written first, unless
	 * the old maps need the old one; and while that is refused, the maps are flat: all VL 0. */
	bool maps_first, flat;
	uint16_t readings; /* of its maps */
	bool due;	   /* its QoS is being written */
	bool drifted;	   /* perhaps because the port does not keep it, so it is read back */
};

/* One kind of table, of all the ports of one agent. Most hosts never need one. */
struct agent_tables {
	struct table table;
	struct sm *sm;
	enum port_table kind;
	uint32_t end_port;
	unsigned run;		   /* blocks for each port */
	bool single_maps;	   /* it has failed to take one for every input */
	bool withdrawn;		   /* so that nothing more is asked for */
	uint16_t refusal;	   /* the last status */
	struct port_wish wishes[]; /* by port */
};

static uint32_t port_of(const struct agent_tables *own, unsigned block)
{
	return own->end_port + block / own->run;
}

static bool maps_every_input_at_once(const struct agent_tables *own)
{
	return live_node(own->sm, own->end_port)->type == NODE_SWITCH && !own->single_maps &&
	       switch_field(live_switch(own->sm, own->end_port)->info, IB_SW_OPT_SLTOVL_MAPPING_F);
}

static unsigned blocks_for_each_port(const struct agent_tables *own)
{
	const struct node *node = live_node(own->sm, own->end_port);
	bool is_switch = node->type == NODE_SWITCH;
	unsigned keys = MAX(node->partition_cap,
			    is_switch ? live_switch(own->sm, own->end_port)->partition_cap : 0);

	if (own->kind == PORT_PKEYS)
		return howmany(keys, PKEYS_PER_BLOCK);
	return VLARB_BLOCKS + 1 +
	       (is_switch && !maps_every_input_at_once(own) ? node->port_count : 0);
}

/* Where one Set stands for every input, reading them all would take as many Gets. So readings
 * alternate between input 0 and each of the others. */
static unsigned input_of(const struct agent_tables *own, unsigned block, bool is_set)
{
	unsigned readings = own->wishes[block / own->run].readings;

	if (block < own->run || !maps_every_input_at_once(own))
		return block % own->run - VLARB_BLOCKS;
	if (is_set)
		return EVERY_INPUT;
	return readings % 2 ? 1 + readings / 2 % (own->table.count / own->run - 1) : 0;
}

static unsigned encode_as(const struct agent_tables *own, unsigned block, struct port_wish wish,
			  struct mad_request *request, uint8_t *data)
{
	const struct intern_pool *pool = &own->sm->port_tables->contents;
	const void *bytes = intern_bytes(pool, wish.contents);
	const struct qos_table *qos = bytes;
	uint32_t port = port_of(own, block);
	uint8_t map[SERVICE_LEVELS];

	if (!wish.contents)
		return 0;
	if (own->kind == PORT_PKEYS)
		return encode_pkeys(own->sm, port,
				    (struct pkey_table){ bytes, intern_length(pool, wish.contents) /
									sizeof(uint16_t) },
				    block % own->run, request, data);
	if (block % own->run < VLARB_BLOCKS)
		return encode_vlarb(own->sm, port, qos, block % own->run, request, data);
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		map[sl] = wish.flat && qos->sl_to_vl[sl] != VL_DROP ? 0 : qos->sl_to_vl[sl];
	return encode_sl_to_vl(own->sm, port, map, input_of(own, block, request->data), request,
			       data);
}

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct agent_tables *own = record;

	return encode_as(own, block, own->wishes[block / own->run], request, data);
}

static void submit(void *record, struct mad_request *request)
{
	struct agent_tables *own = record;

	if (request->attribute == UMAD_SM_ATTR_SLVL_TABLE && !request->data)
		own->wishes[request->modifier & 0xff].readings++;
	discovery_submit(own->sm, own->end_port, request);
}

/* Gives a port another wish, and marks the blocks that it changes. */
static void set_wish(struct agent_tables *own, unsigned number, struct port_wish before,
		     struct port_wish wish)
{
	own->wishes[number] = wish;
	for (unsigned block = number * own->run; block < (number + 1) * own->run; block++) {
		uint8_t now[SMP_DATA_BYTES] = { 0 }, held[SMP_DATA_BYTES] = { 0 };
		enum block_state state = table_state(&own->table, block);

		encode_as(own, block, before, &(struct mad_request){ 0 }, held);
		if (!encode_as(own, block, wish, &(struct mad_request){ 0 }, now))
			table_mark(&own->table, block, BLOCK_IGNORED);
		else if (state == BLOCK_IGNORED)
			table_mark(&own->table, block, BLOCK_UNKNOWN);
		else if (state == BLOCK_INSTALLED && memcmp(now, held, sizeof(now)) != 0)
			table_mark(&own->table, block, BLOCK_STALE);
	}
}

/* Asks for what is lacking of a port's blocks from `first` to `end`. Returns whether none is. */
static bool request_blocks(struct agent_tables *own, unsigned number, unsigned first, unsigned end)
{
	/* A link in use most likely has its QoS from before a restart of the manager. */
	bool is_new = own->kind == PORT_QOS &&
		      live_port(own->sm, own->end_port + number)->state != PORT_ACTIVE;
	bool whole = true;

	for (unsigned block = number * own->run + first; block < number * own->run + end; block++) {
		enum block_state state = table_state(&own->table, block);

		whole &= state >= BLOCK_INSTALLED;
		if (state < BLOCK_INSTALLED && !table_is_postponed(&own->table, block))
			table_request(&own->table, block,
				      own->wishes[number].drifted      ? TASK_WRITE | TASK_CONFIRM
				      : state == BLOCK_STALE || is_new ? TASK_WRITE
								       : TASK_MEND);
	}
	return whole;
}

static bool refuses_arbitration(const struct agent_tables *own, unsigned number)
{
	for (unsigned block = 0; block < VLARB_BLOCKS; block++)
		if (table_is_postponed(&own->table, number * own->run + block))
			return true;
	return false;
}

/* Asks for the half of a port's QoS that is next. The model gets the table once both are held. */
static void advance_qos(struct agent_tables *own, unsigned number)
{
	struct port_wish wish = own->wishes[number];

	if (wish.flat != refuses_arbitration(own, number)) {
		wish.flat = !wish.flat;
		set_wish(own, number, own->wishes[number], wish);
	}
	if ((wish.maps_first || wish.flat) && !request_blocks(own, number, VLARB_BLOCKS, own->run))
		return;
	if (!request_blocks(own, number, 0, VLARB_BLOCKS) ||
	    !request_blocks(own, number, VLARB_BLOCKS, own->run))
		return;
	own->wishes[number].maps_first = own->wishes[number].due = own->wishes[number].drifted =
		false;
	absorb_qos(own->sm, own->end_port + number,
		   intern_bytes(&own->sm->port_tables->contents, wish.contents));
}

static void lay_out(struct agent_tables *own, unsigned ports)
{
	own->run = blocks_for_each_port(own);
	/* Discovery has read the end port's P_Keys. */
	table_resize(&own->table, own->kind == PORT_PKEYS ? own->run : 0, BLOCK_INSTALLED);
	table_resize(&own->table, ports * own->run, BLOCK_UNKNOWN);
}

static void fall_back_to_single_maps(struct agent_tables *own)
{
	unsigned ports = own->table.count / own->run;

	own->single_maps = true;
	table_forget(&own->table);
	lay_out(own, ports);
	for (unsigned number = 0; number < ports; number++) {
		set_wish(own, number, own->wishes[number], own->wishes[number]);
		own->wishes[number].due = own->wishes[number].contents;
		if (own->wishes[number].due)
			advance_qos(own, number);
	}
}

static void withdraw(struct agent_tables *own)
{
	own->withdrawn = true;
	table_withdraw(&own->table);
}

static void tell_refusal(const struct agent_tables *own, unsigned block, sm_problem_fn *visit,
			 void *context)
{
	const struct port *port = live_port(own->sm, port_of(own, block));
	struct sm_problem problem = { "refuses", port_node(own->sm->live, port)->guid,
				      port->number };

	snprintf(problem.text, sizeof(problem.text),
		 "%s refuses its %s table (status 0x%x); it is tried again",
		 port_label(own->sm->live, port).text,
		 own->kind == PORT_PKEYS	   ? "P_Key"
		 : block % own->run < VLARB_BLOCKS ? "arbitration"
						   : "SL to VL",
		 own->refusal);
	visit(context, &problem);
}

/* The port has advertised each of these tables, so even "unsupported" is not taken for final. */
static usec_t failed(void *record, unsigned block, const struct mad_result *result)
{
	struct agent_tables *own = record;
	uint32_t port = port_of(own, block);
	bool refused = result->outcome == MAD_REFUSED;

	if (result->attribute == UMAD_SM_ATTR_SLVL_TABLE && result->modifier >> 8 == EVERY_INPUT &&
	    result->outcome != MAD_UNREACHABLE) {
		fall_back_to_single_maps(own);
	} else if (refused && (own->kind == PORT_QOS || port != own->end_port)) {
		own->refusal = result->status;
		if (!own->table.postponed)
			tell_refusal(own, block, announce_shortfall, own->sm);
		return POSTPONE;
	} else {
		if (refused)
			report_refusal(own->sm, port, result);
		/* A Set without an answer may have landed. */
		table_request(&own->table, block, TASK_MEND);
	}
	if (condition_of(own->sm, port) & AGENT_UNRESPONSIVE || result->outcome == MAD_UNREACHABLE)
		withdraw(own);
	return 0;
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  const struct mad_result *result)
{
	struct agent_tables *own = record;
	size_t length = block % own->run < VLARB_BLOCKS ? SMP_DATA_BYTES : SL2VL_BYTES;

	if (own->kind == PORT_PKEYS)
		absorb_pkeys(own->sm, port_of(own, block), block % own->run, data);
	/* What a port makes of its QoS tables must not look like drift, at a plan's cost each time.
	 */
	else if (result->sent && memcmp(result->data, data, length) != 0 &&
		 table_state(&own->table, block) == BLOCK_INSTALLED)
		table_request(&own->table, block, TASK_CONFIRM);
}

static void finished(void *record)
{
	struct agent_tables *own = record;

	if (own->kind != PORT_QOS || own->withdrawn)
		return;
	for (unsigned number = 0; number < own->table.count / own->run; number++)
		if (own->wishes[number].due)
			advance_qos(own, number);
	table_start(&own->table);
}

static void drifted(void *record, unsigned block, const uint8_t *data)
{
	struct agent_tables *own = record;

	if (!data)
		return;
	table_mark(&own->table, block, BLOCK_STALE);
	own->wishes[block / own->run].drifted = true;
	if (own->kind == PORT_QOS)
		absorb_qos(own->sm, port_of(own, block), NULL);
	else
		absorb_pkeys(own->sm, port_of(own, block), block % own->run, data);
	log_warning("the %s table of %s is not as it was written",
		    own->kind == PORT_QOS ? "QoS" : "P_Key",
		    port_label(own->sm->live, live_port(own->sm, port_of(own, block))).text);
	discovery_announce(own->sm, true);
}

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
					     sizeof(*own) + ports * sizeof(*own->wishes));

	if (!own->table.count) {
		own->sm = sm;
		own->kind = kind;
		own->end_port = end_port;
		own->single_maps = false;
		memset(own->wishes, 0, ports * sizeof(*own->wishes));
		lay_out(own, ports);
	}
	return own;
}

static uint32_t intern_keys(struct sm *sm, struct pkey_table table)
{
	return table.count ? intern_add(&sm->port_tables->contents, table.keys,
					table.count * sizeof(*table.keys))
			   : 0;
}

void port_pkeys_write(struct sm *sm, uint32_t port, struct pkey_table table)
{
	struct pkey_table held = port_pkeys(sm->live, live_port(sm, port));
	unsigned number = external_number(sm, port);

	if (!table.count || (!number && !find(sm, PORT_PKEYS, port) && pkeys_equal(held, table)))
		return;

	struct agent_tables *own = prepare(sm, PORT_PKEYS, port - number);
	set_wish(own, number, (struct port_wish){ intern_keys(sm, held) },
		 (struct port_wish){ intern_keys(sm, table),
				     .drifted = own->wishes[number].drifted });
	request_blocks(own, number, 0, own->run);
	own->wishes[number].drifted = false;
	table_start(&own->table);
}

static bool serves_all(const struct qos_table *table, const uint8_t *sl_to_vl)
{
	unsigned served = 1 << VL_DROP, mapped = 0;

	for (unsigned i = 0; i < VLARB_ENTRIES; i++)
		served |= !!table->high[i].weight << table->high[i].vl |
			  !!table->low[i].weight << table->low[i].vl;
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++)
		mapped |= 1 << sl_to_vl[sl];
	return !(mapped & ~served);
}

void port_qos_write(struct sm *sm, uint32_t port, const struct qos_table *table)
{
	unsigned number = external_number(sm, port);
	const struct qos_table *held = port_qos(sm->live, live_port(sm, port));

	if (held && !memcmp(held, table, sizeof(*table)))
		return;

	struct agent_tables *own = prepare(sm, PORT_QOS, port - number);
	struct port_wish wish = own->wishes[number];

	wish.contents = intern_add(&sm->port_tables->contents, table, sizeof(*table));
	wish.due = true;
	own->withdrawn = false;
	if (held)
		wish.maps_first = !serves_all(table, held->sl_to_vl);
	set_wish(own, number, own->wishes[number], wish);
	absorb_qos(sm, port, NULL);
	advance_qos(own, number);
	table_start(&own->table);
}

void port_tables_forget_qos(struct sm *sm, uint32_t port)
{
	unsigned number = external_number(sm, port);
	struct agent_tables *own = find(sm, PORT_QOS, port - number);

	absorb_qos(sm, port, NULL);
	if (!own || !own->table.count || !own->wishes[number].contents)
		return;
	discovery_announce(sm, true);
	own->wishes[number] = (struct port_wish){ 0 };
	set_wish(own, number, own->wishes[number], own->wishes[number]);
}

void port_tables_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context)
{
	for (enum port_table kind = 0; kind < PORT_TABLE_KINDS; kind++)
		FOR_EACH_TABLE (struct agent_tables, own, &sm->port_tables->reconcilers[kind])
			for (unsigned block = 0; own->table.postponed && block < own->table.count;
			     block++)
				if (table_is_postponed(&own->table, block)) {
					tell_refusal(own, block, visit, context);
					block += own->run - 1 - block % own->run;
				}
}

bool port_table_is_busy(const struct sm *sm, enum port_table kind, uint32_t end_port)
{
	return find(sm, kind, end_port) && table_is_busy(&find(sm, kind, end_port)->table);
}

bool port_pkeys_are_known(const struct sm *sm, uint32_t port)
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
		FOR_EACH_TABLE (struct agent_tables, own, &sm->port_tables->reconcilers[kind])
			withdraw(own);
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
