/* Traps. Each waits in its node until the SM represses it, and is repeated meanwhile. A port keeps
 * only the latest trap of each number, so a node holds a handful at most. */
#include "mad/wire/ib.h"
#include "mad/wire/virtual.h"
#include "sma/agent.h"

#define SHORTEST_REPEAT (100 * MILLISECONDS)

enum {
	NOTICE_GENERIC = 0x80,
	NOTICE_URGENT = 1,
	NOTICE_SECURITY = 2,
	NOTICE_INFORMATIONAL = 4,
	DESCRIPTION_CHANGED = 1,
	ROUTE_NOTICE = 0x80,
	ROUTE_TRUNCATED = 0x40,
	SWITCH_P_KEY_FIELDS_VALID = 0xfc00, /* LIDs, P_Key, SL and QPs */
};

struct pending_trap {
	uint8_t port; /* the end port that sends it */
	uint16_t number;
	uint32_t tid;
	usec_t due;
	uint8_t notice[SMP_DATA_BYTES];
};

struct sma_traps {
	struct timer timer;
	uint32_t last_tid;
	usec_t next_violation; /* before which none is reported */
	VEC(struct pending_trap) pending;
};

static void send_trap(struct sma_node *node, const struct pending_trap *trap)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &(struct mad_header){ .class = UMAD_CLASS_SUBN_LID_ROUTED,
						    .class_version = 1,
						    .method = UMAD_METHOD_TRAP,
						    .tid = node->guid << 32 | trap->tid,
						    .attribute = UMAD_ATTR_NOTICE });
	memcpy(mad + MAD_DATA_OFFSET, trap->notice, SMP_DATA_BYTES);
	node->hooks->send_trap(node, trap->port, mad);
}

/* SubnetTimeout bounds the rate at which a port repeats a trap: 4.096 us * 2^n. */
static usec_t repeat_interval(const struct sma_end_port *end)
{
	return MAX(((usec_t)4096 << end->subnet_timeout) / 1000, SHORTEST_REPEAT);
}

static void send_due_traps(void *context)
{
	struct sma_node *node = context;
	struct sma_traps *traps = node->traps;
	usec_t now = clock_now(node->clock);

	for (size_t i = 0; i < traps->pending.count; i++) {
		struct pending_trap *trap = &traps->pending.items[i];

		if (trap->due <= now) {
			trap->due = now + repeat_interval(sma_end_port(node, trap->port));
			send_trap(node, trap);
		}
		if (node->abilities.repeats_traps)
			timer_start_within(&traps->timer, trap->due - now);
	}
	if (!node->abilities.repeats_traps)
		traps->pending.count = 0;
}

static void write_vendor_notice(const struct sma_node *node, uint16_t lid, enum sma_trap number,
				uint8_t *notice)
{
	memset(notice, 0, SMP_DATA_BYTES);
	put_be32(notice, NOTICE_INFORMATIONAL << 24 | node->vendor_id);
	put_be16(notice + offsetof(ib_mad_notice_attr_t, g_or_v.vend.dev_id), node->device_id);
	put_be16(notice + offsetof(ib_mad_notice_attr_t, issuer_lid), lid);
	put_be16(notice + VPORT_TRAP_LID, lid);
	put_be16(notice + VPORT_TRAP_NUMBER, number);
}

static void queue_trap(struct sma_node *node, unsigned port, enum sma_trap number,
		       ib_mad_notice_attr_t *notice)
{
	const struct sma_end_port *end = sma_end_port(node, port);
	struct pending_trap trap = { .port = sma_end_number(node, port), .number = number };

	if (!end->sm_lid)
		return;
	if (!node->traps) {
		node->traps = NEW(struct sma_traps);
		timer_init(&node->traps->timer, node->clock, send_due_traps, node);
	}
	/* Else a repress with the wrong M_Key and the trap about it would chase each other. */
	if (number >= SMA_TRAP_BAD_M_KEY && number <= SMA_TRAP_SWITCH_P_KEY) {
		if (clock_now(node->clock) < node->traps->next_violation)
			return;
		node->traps->next_violation = clock_now(node->clock) + repeat_interval(end);
	}
	notice->generic_type =
		NOTICE_GENERIC | (number >= SMA_TRAP_BAD_M_KEY	    ? NOTICE_SECURITY
				  : number >= SMA_TRAP_LOCAL_CHANGE ? NOTICE_INFORMATIONAL
								    : NOTICE_URGENT);
	notice->g_or_v.generic.prod_type_lsb = htobe16(node->type);
	notice->g_or_v.generic.trap_num = htobe16(number);
	notice->issuer_lid = htobe16(end->lid);
	memcpy(trap.notice, notice, sizeof(trap.notice));
	if (number >= SMA_TRAP_VPORT_LOCAL_CHANGE)
		write_vendor_notice(node, end->lid, number, trap.notice);
	trap.tid = ++node->traps->last_tid;

	timer_start(&node->traps->timer, 0);
	VEC_FOREACH (older, &node->traps->pending)
		if (older->port == trap.port && older->number == number) {
			*older = trap;
			return;
		}
	VEC_PUSH(&node->traps->pending, trap);
}

/* A kernel that sends the trap for its adapter changes the upper half of the ID. */
bool sma_repress_trap(struct sma_node *node, uint64_t tid)
{
	for (size_t i = 0; node->traps && i < node->traps->pending.count; i++)
		if (node->traps->pending.items[i].tid == (uint32_t)tid) {
			VEC_REMOVE(&node->traps->pending, i);
			return true;
		}
	return false;
}

void sma_traps_free(struct sma_node *node)
{
	if (!node->traps)
		return;
	timer_stop(&node->traps->timer);
	VEC_FREE(&node->traps->pending);
	free(node->traps);
	node->traps = NULL;
}

static void trap_local_change(struct sma_node *node, unsigned port, uint16_t changes)
{
	ib_mad_notice_attr_t notice = { 0 };

	notice.data_details.ntc_144.lid = htobe16(sma_end_port(node, port)->lid);
	notice.data_details.ntc_144.new_cap_mask = htobe32(sma_capabilities(node, port));
	notice.data_details.ntc_144.local_changes = changes != 0;
	notice.data_details.ntc_144.change_flgs = htobe16(changes);
	queue_trap(node, port, SMA_TRAP_LOCAL_CHANGE, &notice);
}

void sma_raise_trap(struct sma_node *node, unsigned port, enum sma_trap number)
{
	uint16_t lid = htobe16(sma_end_port(node, port)->lid);
	ib_mad_notice_attr_t notice = { 0 };

	switch (number) {
	case SMA_TRAP_LOCAL_CHANGE:
		trap_local_change(node, port, 0);
		return;
	case SMA_TRAP_LINK_CHANGE:
		notice.data_details.ntc_128.sw_lid = lid;
		break;
	case SMA_TRAP_SYSTEM_GUID:
		notice.data_details.ntc_145.lid = lid;
		notice.data_details.ntc_145.new_sys_guid = htobe64(node->system_guid);
		break;
	default:
		notice.data_details.ntc_129_131.lid = lid;
		notice.data_details.ntc_129_131.port_num = port;
	}
	queue_trap(node, port, number, &notice);
}

void sma_set_capabilities(struct sma_node *node, unsigned port, uint32_t set, uint32_t clear)
{
	struct sma_end_port *end = sma_end_port(node, port);
	uint32_t before = end->extra_capabilities;

	end->extra_capabilities = (before | set) & ~clear;
	if (end->extra_capabilities != before)
		trap_local_change(node, port, 0);
}

void sma_set_description(struct sma_node *node, const char *description)
{
	memset(node->description, 0, sizeof(node->description));
	memcpy(node->description, description, strnlen(description, sizeof(node->description)));
	for (unsigned port = sma_first_end(node); port <= sma_last_end(node); port++)
		trap_local_change(node, port, DESCRIPTION_CHANGED);
}

void sma_trap_bad_m_key(const struct request *request)
{
	ib_mad_notice_attr_t notice = { 0 };
	struct _ntc_256 *details = &notice.data_details.ntc_256;
	struct umad_smp smp;

	memcpy(&smp, request->mad, sizeof(smp));
	details->lid = htobe16(request->source_lid);
	details->method = smp.method;
	details->attr_id = smp.attr_id;
	details->attr_mod = smp.attr_mod;
	details->mkey = smp.mkey;
	if (smp.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE) {
		size_t hops = MIN(smp.hop_cnt, sizeof(details->dr_rtn_path));

		details->dr_slid = smp.dr_slid;
		details->dr_trunc_hop =
			ROUTE_NOTICE | (hops < smp.hop_cnt ? ROUTE_TRUNCATED : 0) | hops;
		memcpy(details->dr_rtn_path, smp.return_path, sizeof(details->dr_rtn_path));
	}
	queue_trap(request->node, request->port, SMA_TRAP_BAD_M_KEY, &notice);
}

void sma_report_violation(struct sma_node *node, unsigned port, enum sma_trap number,
			  const struct sma_violation *violation)
{
	struct sma_end_port *end = sma_end_port(node, port);
	uint32_t sl_and_qp = htobe32((uint32_t)violation->sl << 28 | violation->source_qp);
	ib_mad_notice_attr_t notice = { 0 };

	if (number == SMA_TRAP_SWITCH_P_KEY) {
		notice.data_details.ntc_259 = (struct _ntc_259){
			.data_valid = htobe16(SWITCH_P_KEY_FIELDS_VALID),
			.lid1 = htobe16(violation->source_lid),
			.lid2 = htobe16(violation->destination_lid),
			.pkey = htobe16(violation->key),
			.sl_qp1 = sl_and_qp,
			.qp2 = htobe32(violation->destination_qp),
			.sw_lid = htobe16(end->lid),
			.port_no = port,
		};
	} else {
		sma_count_violation(number == SMA_TRAP_BAD_P_KEY ? &end->p_key_violations
								 : &end->q_key_violations);
		notice.data_details.ntc_257_258 = (struct _ntc_257_258){
			.lid1 = htobe16(violation->source_lid),
			.lid2 = htobe16(violation->destination_lid),
			.key = htobe32(violation->key),
			.qp1 = sl_and_qp,
			.qp2 = htobe32(violation->destination_qp),
		};
	}
	queue_trap(node, port, number, &notice);
}
