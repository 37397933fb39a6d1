/* A fabric as repair sees it: switches, the channels between them, and where each LID lives.
 * A channel is one direction of a cable, named by the switch port that sends into it. Unlike the
 * engines' graph, this has a channel for every port, so that a table entry selects one at once. */
#pragma once

#include "base/arena.h"
#include "fabric/tables.h"

struct channel {
	uint32_t from, to; /* switches; `to` is NO_INDEX unless a cable leads to another one */
	uint32_t reverse;
	uint8_t port;
	bool avoided;
};

enum destination_kind { TO_NOBODY, TO_SWITCH, TO_HOST };

struct destination {
	uint32_t last_switch;
	uint8_t last_port;
	uint8_t kind; /* enum destination_kind */
	bool runs_jobs;
};

struct layout {
	const struct fabric *fabric;
	uint32_t switch_count, channel_count;
	uint32_t *first_channel; /* by switch, and one more; that of its port 0 */
	struct channel *channels;
	uint32_t *mbps; /* by channel */
	unsigned most_ports;

	uint16_t top_lid;
	struct destination *destinations; /* by LID */
	uint32_t host_lids;
	uint16_t manager_lid; /* 0 if unknown */

	/* A sender is a switch with hosts. Only routes from senders to hosts can form
	 * credit loops. */
	uint32_t *senders;
	uint32_t sender_count;
	bool *is_sender, *is_silent; /* by switch */
	uint32_t *job_hosts;	     /* by switch */

	/* An island is what stays connected without the avoided cables. */
	uint32_t *island; /* by switch */
	uint32_t island_count;
	uint16_t *crossings; /* for each pair of islands, the fewest avoided cables between them */

	struct arena arena;
};

/* `top_lid` is at least the fabric's. The fabric must outlive the layout. */
void layout_init(struct layout *layout, const struct fabric *fabric, uint16_t top_lid);
void layout_free(struct layout *layout);

/* Stands for a channel in any fabric: it changes with either end, the rate and avoidance. */
uint64_t layout_channel_identity(const struct layout *layout, uint32_t channel);
/* Whether `b` has the switches of `a` in their order, and no host that `a` lacks. */
bool layout_covers(const struct layout *a, const struct layout *b);
/* Only if `a` covers `b`. */
bool layout_same_cables(const struct layout *a, const struct layout *b);

/* The channel that a table entry selects, or NO_INDEX if no other switch lies that way. */
static inline uint32_t layout_exit(const struct layout *layout, uint32_t at, uint8_t port)
{
	uint32_t channel = layout->first_channel[at] + port;

	return channel < layout->first_channel[at + 1] && layout->channels[channel].to != NO_INDEX
		       ? channel
		       : NO_INDEX;
}

/* An avoided channel is open only to routes that have no way with fewer avoided cables. */
static inline bool layout_is_open(const struct layout *layout, const struct channel *channel,
				  const struct destination *destination)
{
	if (!channel->avoided)
		return channel->to != NO_INDEX;

	const uint16_t *crossings =
		layout->crossings +
		(size_t)layout->island[destination->last_switch] * layout->island_count;

	return crossings[layout->island[channel->to]] < crossings[layout->island[channel->from]];
}

/* `each` points at the channels from one switch to others. */
#define FOR_EACH_CHANNEL(each, layout, at)                                                    \
	for (const struct channel *(each) = (layout)->channels + (layout)->first_channel[at]; \
	     (each) < (layout)->channels + (layout)->first_channel[(at) + 1]; (each)++)       \
		if ((each)->to != NO_INDEX)
