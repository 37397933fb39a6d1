#include "sm/tables/alias_writer.h"

#include "fabric/names.h"

#define RETRY_DELAY (10 * SECONDS)

enum { GUIDS_IN_BLOCK = 8, GUID_BLOCKS = 32 };

/* A port with aliases. It has at most one SMP on its way. */
struct alias_port {
	struct alias_writer *writer;
	uint64_t guid, node_guid;
	uint8_t number;
	uint32_t epoch;
	struct name label;
	uint64_t wanted[GUID_BLOCKS * GUIDS_IN_BLOCK];
	uint8_t ours[GUID_BLOCKS]; /* by block, a bit for each entry that `wanted` decides */
	uint32_t dirty;		   /* a bit for each block */
	bool busy, complained;
	struct timer start;
};

struct alias_writer {
	struct sm *sm;
	struct mad_engine *engine;
	struct clock *clock;
	VEC(struct alias_port *) ports;
	struct map by_guid;
};

static void answered(void *context, const struct mad_result *result);

static void submit(struct alias_port *port, unsigned block, const uint8_t *data)
{
	port->busy = true;
	sm_submit(port->writer->sm, port->node_guid, port->number,
		  (struct mad_request){
			  .method = data ? UMAD_METHOD_SET : UMAD_METHOD_GET,
			  .attribute = UMAD_SM_ATTR_GUID_INFO,
			  .modifier = block,
			  .data = data,
			  .data_length = data ? SMP_DATA_BYTES : 0,
			  .done = answered,
			  .context = port,
		  });
}

static void check_next(void *context)
{
	struct alias_port *port = context;

	if (port->busy || !port->dirty)
		return;

	unsigned block = __builtin_ctz(port->dirty);
	port->dirty &= ~(1u << block);
	submit(port, block, NULL);
}

static void mend(struct alias_port *port, unsigned block, const uint8_t *installed)
{
	uint8_t data[SMP_DATA_BYTES];

	memcpy(data, installed, sizeof(data));
	for (unsigned i = 0; i < GUIDS_IN_BLOCK; i++)
		if (port->ours[block] >> i & 1)
			put_be64(data + i * sizeof(uint64_t),
				 port->wanted[block * GUIDS_IN_BLOCK + i]);
	if (memcmp(data, installed, sizeof(data)) != 0)
		submit(port, block, data);
}

static void answered(void *context, const struct mad_result *result)
{
	struct alias_port *port = context;

	port->busy = false;
	if (result->outcome != MAD_ANSWERED && !port->complained)
		log_warning("%s %s its alias GUIDs", port->label.text,
			    result->outcome == MAD_REFUSED ? "refuses" : "timed out on");
	port->complained |= result->outcome != MAD_ANSWERED;
	if (result->outcome == MAD_TIMED_OUT || result->outcome == MAD_UNREACHABLE) {
		port->dirty |= 1u << result->modifier;
		timer_start(&port->start, RETRY_DELAY);
		return;
	}
	if (result->outcome == MAD_ANSWERED && result->method == UMAD_METHOD_GET)
		mend(port, result->modifier, result->data);
	check_next(port);
}

static struct alias_port *find_or_add(struct alias_writer *writer, const struct fabric *fabric,
				      const struct port *end)
{
	uint32_t index = map_get(&writer->by_guid, end->guid);

	if (index != NO_INDEX)
		return writer->ports.items[index];

	struct alias_port *port = NEW(struct alias_port);
	port->writer = writer;
	port->guid = end->guid;
	port->node_guid = port_node(fabric, end)->guid;
	port->number = end->number;
	port->epoch = port_node(fabric, end)->epoch;
	port->label = port_label(fabric, end);
	timer_init(&port->start, writer->clock, check_next, port);
	map_put(&writer->by_guid, port->guid, writer->ports.count);
	VEC_PUSH(&writer->ports, port);
	return port;
}

void alias_writer_set(struct alias_writer *writer, const struct fabric *fabric,
		      const struct port *port, unsigned index, uint64_t guid)
{
	struct alias_port *aliases = find_or_add(writer, fabric, port);

	aliases->wanted[index] = guid;
	aliases->ours[index / GUIDS_IN_BLOCK] |= 1u << index % GUIDS_IN_BLOCK;
	aliases->dirty |= 1u << index / GUIDS_IN_BLOCK;
	timer_start(&aliases->start, 0);
}

static void free_port(struct alias_port *port)
{
	mad_cancel(port->writer->engine, port);
	timer_stop(&port->start);
	free(port);
}

void alias_writer_follow(struct alias_writer *writer, const struct fabric *fabric)
{
	for (size_t i = writer->ports.count; i--;) {
		struct alias_port *port = writer->ports.items[i];
		uint32_t index = fabric_find_end_port(fabric, port->guid);

		if (index == NO_INDEX || !port_is_end(fabric, fabric_port(fabric, index))) {
			VEC_REMOVE(&writer->ports, i);
			map_put(&writer->by_guid, writer->ports.items[i]->guid, i);
			map_remove(&writer->by_guid, port->guid);
			free_port(port);
			continue;
		}

		uint32_t epoch = port_node(fabric, fabric_port(fabric, index))->epoch;
		if (epoch == port->epoch)
			continue;
		port->epoch = epoch;
		for (unsigned block = 0; block < GUID_BLOCKS; block++)
			port->dirty |= (uint32_t)(port->ours[block] != 0) << block;
		timer_start(&port->start, 0);
	}
}

struct alias_writer *alias_writer_create(struct sm *sm, struct mad_engine *engine,
					 struct clock *clock)
{
	struct alias_writer *writer = NEW(struct alias_writer);

	*writer = (struct alias_writer){ .sm = sm, .engine = engine, .clock = clock };
	return writer;
}

void alias_writer_destroy(struct alias_writer *writer)
{
	if (!writer)
		return;
	VEC_FOREACH (each, &writer->ports)
		free_port(*each);
	VEC_FREE(&writer->ports);
	map_free(&writer->by_guid);
	free(writer);
}
