#include "tests/sma/bench.h"

static struct bench *bench_of(struct sma_node *node)
{
	return CONTAINER_OF(node, struct bench, node);
}

static void port_event(struct sma_node *node, UNUSED unsigned port, unsigned events)
{
	bench_of(node)->events |= events;
}

static void link_reset(struct sma_node *node, UNUSED unsigned port)
{
	bench_of(node)->link_resets++;
}

static enum sma_state peer_state(struct sma_node *node, UNUSED unsigned port)
{
	return bench_of(node)->peer_state;
}

static void send_trap(struct sma_node *node, UNUSED unsigned port, const uint8_t *mad)
{
	bench_of(node)->traps++;
	memcpy(bench_of(node)->trap, mad, MAD_BYTES);
}

void bench_power_on(struct bench *bench)
{
	sma_power_on(&bench->node);
	for (unsigned port = 1; port <= bench->node.port_count; port++)
		sma_link_up(&bench->node, port, bench->node.ports[port].best_rate);
	bench->events = 0;
}

struct bench *bench_create(enum sma_node_type type, uint8_t port_count)
{
	static const struct sma_hooks hooks = { port_event, link_reset, peer_state, send_trap };
	struct bench *bench = NEW(struct bench);

	clock_init_virtual(&bench->clock);
	sma_init(&bench->node, type, port_count, &bench->clock, &hooks);
	bench->node.guid = 0x100;
	bench->arrival_port = 1;
	bench->peer_state = SMA_INIT;
	for (unsigned port = 0; port <= port_count; port++)
		bench->node.ports[port].best_rate = (struct link_rate){ 4, SPEED_HDR };
	for (unsigned port = 1; port <= port_count; port++)
		sma_end_port(&bench->node, port)->guid = 0x100 + (type == SMA_SWITCH ? 0 : port);
	bench_power_on(bench);
	return bench;
}

void bench_destroy(struct bench *bench)
{
	sma_free(&bench->node);
	clock_free(&bench->clock);
	free(bench);
}

int bench_ask(struct bench *bench, struct mad_header header)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &header);
	put_be64(mad + MAD_KEY_OFFSET, bench->key);
	memcpy(mad + MAD_DATA_OFFSET, bench->data, sizeof(bench->data));

	enum sma_verdict verdict = sma_process(&bench->node, bench->arrival_port, SM_LID, mad);
	if (verdict != SMA_ANSWERED)
		return verdict == SMA_CONSUMED ? SILENCE : NOT_MINE;
	memcpy(bench->data, mad + MAD_DATA_OFFSET, sizeof(bench->data));
	return mad_header_read(mad).status;
}

int bench_get(struct bench *bench, uint16_t attribute, uint32_t modifier)
{
	return bench_ask(bench,
			 (struct mad_header){ UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_GET,
					      .attribute = attribute, .modifier = modifier });
}

int bench_set(struct bench *bench, uint16_t attribute, uint32_t modifier)
{
	return bench_ask(bench,
			 (struct mad_header){ UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_SET,
					      .attribute = attribute, .modifier = modifier });
}

uint32_t bench_field(struct bench *bench, enum MAD_FIELDS field)
{
	return mad_get_field(bench->data, 0, field);
}

void bench_edit_port(struct bench *bench, unsigned port)
{
	REQUIRE(bench_get(bench, UMAD_SM_ATTR_PORT_INFO, port) == 0, "cannot read port %u", port);
	mad_set_field(bench->data, 0, IB_PORT_STATE_F, 0);
	mad_set_field(bench->data, 0, IB_PORT_PHYS_STATE_F, 0);
	mad_set_field(bench->data, 0, IB_PORT_SMLID_F, SM_LID);
	if (!bench_field(bench, IB_PORT_LID_F))
		mad_set_field(bench->data, 0, IB_PORT_LID_F, 4);
}

int bench_set_port(struct bench *bench, unsigned port, enum MAD_FIELDS field, uint32_t value)
{
	bench_edit_port(bench, port);
	mad_set_field(bench->data, 0, field, value);
	return bench_set(bench, UMAD_SM_ATTR_PORT_INFO, port);
}

unsigned bench_trap_number(const struct bench *bench)
{
	return mad_get_field((void *)bench->trap, MAD_DATA_OFFSET, IB_NOTICE_TRAP_NUMBER_F);
}
