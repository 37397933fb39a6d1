#include "sm/tables/alias_writer.h"

#include "fabric/names.h"
#include "mad/reconciler.h"
#include "sm/context.h"

enum { GUIDS_IN_BLOCK = 8, GUID_BLOCKS = 32 };

/* A port with aliases. */
struct alias_port {
	struct table table; /* by port GUID */
	struct sm *sm;
	uint64_t node_guid;
	uint8_t number;
	uint32_t epoch;
	struct name label;
	uint8_t entries[GUID_BLOCKS][SMP_DATA_BYTES]; /* ours as wanted, and the rest as read */
	uint8_t ours[GUID_BLOCKS];		      /* a bit for each entry */
	bool complained;
};

struct alias_writer {
	struct reconciler reconciler;
	struct sm *sm;
};

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	const struct alias_port *port = record;

	request->attribute = UMAD_SM_ATTR_GUID_INFO;
	request->modifier = block;
	memcpy(data, port->entries[block], SMP_DATA_BYTES);
	return port->ours[block] ? SMP_DATA_BYTES : 0;
}

static void submit(void *record, struct mad_request *request)
{
	const struct alias_port *port = record;

	sm_submit(port->sm, port->node_guid, port->number, *request);
}

static usec_t failed(void *record, unsigned block, const struct mad_result *result)
{
	struct alias_port *port = record;

	if (!port->complained)
		log_warning("%s %s its alias GUIDs", port->label.text,
			    result->outcome == MAD_REFUSED ? "refuses" : "timed out on");
	port->complained = true;
	table_request(&port->table, block, TASK_MEND);
	return mad_is_unsupported(result) ? NEVER : result->mad ? POSTPONE : 1 * SECONDS;
}

static void mask(void *record, unsigned block, uint8_t *data)
{
	for (unsigned i = 0; i < GUIDS_IN_BLOCK; i++)
		if (!(((struct alias_port *)record)->ours[block] >> i & 1))
			put_be64(data + i * sizeof(uint64_t), 0);
}

static void holds(void *record, unsigned block, const uint8_t *data,
		  UNUSED const struct mad_result *result)
{
	struct alias_port *port = record;

	for (size_t i = 0, at = 0; i < GUIDS_IN_BLOCK; i++, at += sizeof(uint64_t))
		if (!(port->ours[block] >> i & 1))
			memcpy(port->entries[block] + at, data + at, sizeof(uint64_t));
}

static void drifted(void *record, unsigned block, const uint8_t *data)
{
	table_request(record, block, data ? TASK_MEND | TASK_CONFIRM : 0);
	table_start(record);
}

static const struct table_kind alias_kind = {
	.window = 1,
	.total_window = 512,
	.longest_pause = 10 * SECONDS,
	.encode = encode,
	.submit = submit,
	.failed = failed,
	.mask = mask,
	.holds = holds,
	.drifted = drifted,
};

void alias_writer_set(struct alias_writer *writer, const struct fabric *fabric,
		      const struct port *end, unsigned index, uint64_t guid)
{
	struct alias_port *port = table_get(&writer->reconciler, end->guid, sizeof(*port));
	unsigned block = index / GUIDS_IN_BLOCK;

	if (!port->sm) {
		port->sm = writer->sm;
		port->node_guid = port_node(fabric, end)->guid;
		port->number = end->number;
		port->epoch = port_node(fabric, end)->epoch;
		port->label = port_label(fabric, end);
	}
	put_be64(port->entries[block] + index % GUIDS_IN_BLOCK * sizeof(guid), guid);
	port->ours[block] |= 1u << index % GUIDS_IN_BLOCK;
	table_resize(&port->table, MAX(port->table.count, block + 1), BLOCK_UNKNOWN);
	table_request(&port->table, block, TASK_MEND);
	table_start(&port->table);
}

void alias_writer_follow(struct alias_writer *writer, const struct fabric *fabric)
{
	for (size_t i = writer->reconciler.tables.count; i--;) {
		struct alias_port *port = writer->reconciler.tables.items[i];
		uint32_t index = fabric_find_end_port(fabric, port->table.key);

		if (index == NO_INDEX || !port_is_end(fabric, fabric_port(fabric, index))) {
			table_free(&port->table);
			continue;
		}

		uint32_t epoch = port_node(fabric, fabric_port(fabric, index))->epoch;
		if (epoch == port->epoch)
			continue;
		port->epoch = epoch;
		for (unsigned block = 0; block < port->table.count; block++)
			table_request(&port->table, block, TASK_MEND);
		timer_stop(&port->table.retry);
		table_start(&port->table);
	}
}

struct alias_writer *alias_writer_create(struct sm *sm, struct mad_engine *engine,
					 struct clock *clock)
{
	struct alias_writer *writer = NEW(struct alias_writer);

	*writer = (struct alias_writer){ { &alias_kind, engine, clock, &sm->audit_period }, sm };
	reconciler_init(&writer->reconciler);
	return writer;
}

void alias_writer_destroy(struct alias_writer *writer)
{
	if (!writer)
		return;
	reconciler_free(&writer->reconciler);
	free(writer);
}
