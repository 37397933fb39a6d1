/* Reads the multicast tables back, a block at a time, so that drift is mended within a period. */
#include "sm/tables/multicast_switch.h"

#define SHORTEST_PAUSE (10 * MILLISECONDS)

static void compare_block(void *context, const struct mad_result *result)
{
	struct multicast_writer *writer = context;
	struct mft_audit *audit = &writer->audit;
	unsigned position = result->modifier >> MFT_POSITION_SHIFT;
	unsigned block = result->modifier % MFT_BLOCKS;
	struct mft_switch *sw = mft_switch_find(writer, result->tag);
	uint8_t wanted[SMP_DATA_BYTES];

	timer_start(&audit->timer, audit->pause);
	/* An answer that a write may have overtaken says nothing. */
	if (result->outcome != MAD_ANSWERED || !sw || sw->backoff || audit->overtaken ||
	    !multicast_writer_idle(writer) ||
	    (sw->dirty[block] | sw->unknown[block]) >> position & 1)
		return;
	multicast_tables_block(&writer->wanted, sw->guid, block, position, wanted);
	if (!memcmp(wanted, result->data, sizeof(wanted)))
		return;
	log_warning("block %u of the multicast table of %s is not as it was written; mending it",
		    block, sw->label.text);
	sw->dirty[block] |= 1u << position;
	writer->listener.plan_again(writer->listener.context);
}

static void read_next(void *context)
{
	struct multicast_writer *writer = context;
	struct mft_audit *audit = &writer->audit;

	if (audit->at >= writer->switches.count)
		audit->at = 0;

	const struct mft_switch *sw =
		writer->switches.count ? writer->switches.items[audit->at] : NULL;
	if (!sw || audit->part >= MIN(audit->blocks, sw->blocks) * sw->positions) {
		audit->at++;
		audit->part = 0;
		timer_start(&audit->timer, audit->pause);
		return;
	}
	audit->overtaken = !multicast_writer_idle(writer);
	sm_submit(writer->sm, sw->guid, 0,
		  (struct mad_request){
			  .method = UMAD_METHOD_GET,
			  .attribute = UMAD_SM_ATTR_MCAST_FT,
			  .modifier = audit->part % sw->positions << MFT_POSITION_SHIFT |
				      audit->part / sw->positions,
			  .priority = MAD_PRIORITY_BACKGROUND,
			  .done = compare_block,
			  .context = writer,
			  .tag = sw->guid,
		  });
	audit->part++;
}

void multicast_writer_audit(struct multicast_writer *writer, unsigned blocks, usec_t period)
{
	struct mft_audit *audit = &writer->audit;
	usec_t steps = 1;

	VEC_FOREACH (each, &writer->switches)
		steps += MIN(blocks, (*each)->blocks) * (*each)->positions + 1;

	usec_t pause = period ? MAX(period / steps, SHORTEST_PAUSE) : 0;
	audit->blocks = blocks;
	if (pause == audit->pause)
		return;
	audit->pause = pause;
	mad_cancel(writer->engine, writer);
	timer_stop(&audit->timer);
	timer_init(&audit->timer, writer->clock, read_next, writer);
	if (pause)
		timer_start(&audit->timer, pause);
}
