#include "sm/tables/multicast_switch.h"

#include "mad/wire/ib.h"

#define RETRY_FIRST (500 * MILLISECONDS)
#define RETRY_LONGEST (10 * SECONDS)

static void write_next(struct mft_switch *sw);

static void submit(struct mft_switch *sw, uint8_t method, mad_done_fn *done)
{
	sm_submit(sw->writer->sm, sw->guid, 0,
		  (struct mad_request){
			  .method = method,
			  .attribute = UMAD_SM_ATTR_MCAST_FT,
			  .modifier = (uint32_t)sw->position << MFT_POSITION_SHIFT | sw->block,
			  .data = method == UMAD_METHOD_SET ? sw->sent : NULL,
			  .data_length = method == UMAD_METHOD_SET ? SMP_DATA_BYTES : 0,
			  .done = done,
			  .context = sw,
		  });
}

static void set_working(struct mft_switch *sw, bool working)
{
	struct multicast_writer *writer = sw->writer;

	if (sw->working == working)
		return;
	sw->working = working;
	writer->working += working ? 1 : -1;
	if (!writer->working)
		timer_start(&writer->step_done, 0);
}

static void get_stuck(struct mft_switch *sw, const struct mad_result *result)
{
	struct multicast_writer *writer = sw->writer;
	bool first_time = !sw->backoff;

	sw->backoff = first_time ? RETRY_FIRST : MIN(2 * sw->backoff, RETRY_LONGEST);
	timer_start(&sw->retry, sw->backoff);
	if (!first_time)
		return;
	/* A switch that has gone is reported as that, and needs no word here. */
	if (result->outcome != MAD_UNREACHABLE)
		log_warning("%s %s its multicast table; groups will keep off it where they can",
			    sw->label.text,
			    result->outcome == MAD_REFUSED ? "refuses" : "timed out on");
	map_put(&writer->stuck, sw->guid, true);
	writer->halted = true;
	set_working(sw, false);
	writer->listener.plan_again(writer->listener.context);
}

static void written(void *context, const struct mad_result *result)
{
	struct mft_switch *sw = context;
	struct multicast_writer *writer = sw->writer;
	uint16_t bit = 1u << sw->position;
	uint8_t wanted[SMP_DATA_BYTES];

	if (result->outcome != MAD_ANSWERED) {
		sw->dirty[sw->block] |= bit;
		get_stuck(sw, result);
		return;
	}
	sw->unknown[sw->block] &= ~bit;
	multicast_tables_block(&writer->wanted, sw->guid, sw->block, sw->position, wanted);
	if (memcmp(wanted, sw->sent, sizeof(wanted)) != 0)
		sw->dirty[sw->block] |= bit;
	else
		multicast_tables_set_block(&writer->installed, sw->guid, sw->block, sw->position,
					   wanted);
	write_next(sw);
}

static void write_next(struct mft_switch *sw)
{
	struct multicast_writer *writer = sw->writer;

	for (unsigned block = 0; block < sw->blocks; block++) {
		if (!sw->dirty[block])
			continue;
		writer->audit.overtaken = true;
		sw->block = block;
		sw->position = __builtin_ctz(sw->dirty[block]);
		sw->dirty[block] &= ~(1u << sw->position);
		multicast_tables_block(&writer->wanted, sw->guid, block, sw->position, sw->sent);
		submit(sw, UMAD_METHOD_SET, written);
		return;
	}
	set_working(sw, false);
	if (sw->backoff) {
		sw->backoff = 0;
		map_remove(&writer->stuck, sw->guid);
		writer->listener.plan_again(writer->listener.context);
	}
}

void mft_switch_write(struct mft_switch *sw)
{
	if (sw->backoff)
		return;
	set_working(sw, true);
	write_next(sw);
}

static void retry(void *context)
{
	write_next(context);
}

static uint16_t all_positions(const struct mft_switch *sw)
{
	return (1u << sw->positions) - 1;
}

/* What is read is also wanted, until a plan says otherwise. */
static void was_read(void *context, const struct mad_result *result)
{
	static const uint8_t empty[SMP_DATA_BYTES];
	struct mft_switch *sw = context;
	struct multicast_writer *writer = sw->writer;

	/* The rest stays unknown, and is overwritten when a tree needs it. */
	if (result->outcome != MAD_ANSWERED) {
		set_working(sw, false);
		return;
	}
	sw->unknown[sw->block] &= ~(1u << sw->position);
	if (memcmp(result->data, empty, sizeof(empty)) != 0) {
		multicast_tables_set_block(&writer->installed, sw->guid, sw->block, sw->position,
					   result->data);
		multicast_tables_set_block(&writer->wanted, sw->guid, sw->block, sw->position,
					   result->data);
		if (sw->reads_on)
			sw->blocks_to_read = MAX(sw->blocks_to_read, sw->block + 2);
	}
	sw->position = (sw->position + 1) % sw->positions;
	sw->block += !sw->position;
	if (sw->block < MIN(sw->blocks_to_read, sw->blocks))
		submit(sw, UMAD_METHOD_GET, was_read);
	else
		set_working(sw, false);
}

static void start_reading(struct mft_switch *sw, const uint8_t *info, bool has_top, unsigned blocks)
{
	unsigned top = get_be16(info + offsetof(ib_switch_info_t, mcast_top));

	for (unsigned block = 0; block < sw->blocks; block++)
		sw->unknown[block] = all_positions(sw);
	sw->reads_on = !has_top || top < LID_UNICAST_MAX;
	sw->blocks_to_read =
		sw->reads_on ? MAX(blocks, 1) : howmany(top - LID_UNICAST_MAX, MFT_BLOCK);
	if (!sw->blocks_to_read || !sw->blocks)
		return;
	set_working(sw, true);
	submit(sw, UMAD_METHOD_GET, was_read);
}

bool switch_is_blank(const struct switch_node *abilities)
{
	return !get_be16(abilities->info + offsetof(ib_switch_info_t, lin_top));
}

struct mft_switch *mft_switch_create(struct multicast_writer *writer, const struct fabric *fabric,
				     const struct switch_node *abilities, unsigned blocks)
{
	const struct node *node = fabric_node(fabric, abilities->node);
	struct mft_switch *sw = NEW(struct mft_switch);

	sw->writer = writer;
	sw->guid = node->guid;
	sw->label = node_label(fabric, node);
	sw->epoch = node->epoch;
	sw->positions = mft_positions(node);
	sw->blocks = MIN(howmany(abilities->mft_cap, MFT_BLOCK), MFT_BLOCKS);
	timer_init(&sw->retry, writer->clock, retry, sw);

	if (!switch_is_blank(abilities))
		start_reading(sw, abilities->info,
			      node_port(fabric, node, 0)->capabilities & CAP_MULTICAST_FDB_TOP,
			      blocks);
	return sw;
}

void mft_switch_destroy(struct mft_switch *sw)
{
	mad_cancel(sw->writer->engine, sw);
	timer_stop(&sw->retry);
	free(sw);
}
