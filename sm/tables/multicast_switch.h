/* Within the multicast writer: reading and writing the table of one switch. */
#pragma once

#include "fabric/names.h"
#include "sm/tables/multicast_writer.h"

enum { MFT_POSITION_SHIFT = 28 }; /* in the attribute modifier */

/* A switch has at most one SMP on its way. */
struct mft_switch {
	struct multicast_writer *writer;
	uint64_t guid;
	struct name label;
	uint32_t epoch;
	uint16_t positions, blocks; /* that it has */

	/* By block, a bit for each position. */
	uint16_t dirty[MFT_BLOCKS];   /* may differ from what is wanted */
	uint16_t unknown[MFT_BLOCKS]; /* neither read nor written, so it may hold anything */

	uint16_t block, position; /* of the SMP on its way */
	uint8_t sent[SMP_DATA_BYTES];
	uint16_t blocks_to_read;
	bool reads_on;	/* it does not say where its table ends: read up to an empty block */
	bool working;	/* the writer waits for it */
	usec_t backoff; /* not 0 while it is stuck */
	struct timer retry;
};

struct mft_audit {
	struct timer timer;
	usec_t pause; /* between steps; 0 while there is no audit */
	unsigned blocks;
	unsigned at, part; /* the switch, and the next of its blocks and positions */
	bool overtaken;	   /* there were writes since the last read was sent */
};

struct multicast_writer {
	struct sm *sm;
	struct mad_engine *engine;
	struct clock *clock;
	struct multicast_writer_listener listener;
	VEC(struct mft_switch *) switches;
	struct map by_guid, stuck;
	struct multicast_tables installed, wanted;
	VEC(struct multicast_change) second_step;
	bool halted; /* a switch got stuck, so the second step would not be safe */
	unsigned working;
	struct timer step_done;
	struct mft_audit audit;
};

/* A switch that no manager has given unicast routes has no trees either. */
bool switch_is_blank(const struct switch_node *abilities);
/* Starts to read it, unless it is blank: at least `blocks` blocks, if it does not say how many. */
struct mft_switch *mft_switch_create(struct multicast_writer *writer, const struct fabric *fabric,
				     const struct switch_node *abilities, unsigned blocks);
void mft_switch_destroy(struct mft_switch *sw);
/* NULL if the writer has none with this GUID. */
struct mft_switch *mft_switch_find(const struct multicast_writer *writer, uint64_t guid);
/* Writes what is dirty. One that is stuck does so when its back-off ends. */
void mft_switch_write(struct mft_switch *sw);
