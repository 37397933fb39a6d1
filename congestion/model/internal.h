/* The model's state, shared by its links (network.c), hosts (hosts.c) and clock (model.c). */
#pragma once

#include "base/arena.h"
#include "base/random.h"
#include "congestion/model/model.h"
#include "policy/arbiter.h"

/* A cable and the pipeline of the node behind it. Credits take as long on their way back. */
#define HOP_LATENCY (150 * NANOSECONDS)
#define NOT_DUE INT64_MAX

struct packet {
	struct packet *next;
	struct stream *stream;
	struct link *came_by; /* whose credits it holds; NULL at its source */
	uint32_t sequence;
	uint16_t bytes, lid;
	uint8_t credits, came_on_vl;
	bool marked, is_notice;
};

/* What waits at one input for one VL of one output. */
struct queue {
	struct packet *first, *last;
	struct queue *next_in_turn;
};

struct lane {
	struct queue *queues;		   /* by input port */
	struct queue *in_turn, *last_turn; /* those that hold packets */
	int credits;			   /* left in the buffer at the far end */
	int waiting;			   /* credits' worth in the queues */
};

/* A packet, or credits, reaching the other end of a link. */
struct arrival {
	picos_t at;
	struct link *link;
	struct packet *packet;
	uint8_t vl, credits;
};

/* One direction of a cable, with the output that feeds it. */
struct link {
	const struct port *port;
	const uint8_t *far_routes; /* the forwarding table at the far end; NULL if that is a host */
	uint32_t far_first_port;
	uint8_t far_number;
	double picos_per_byte;

	const struct qos_table *qos; /* NULL puts everything on VL 0 */
	struct arbiter arbiter;
	struct lane *lanes;
	unsigned occupied; /* bit n: VL n has a packet waiting */

	/* The packet that is being sent. */
	bool busy;
	struct arrival frees;	 /* the credits that it holds of the link before */
	struct packet *for_host; /* NULL if a switch has its head already */

	/* Marking, at a switch. */
	int mark_above; /* credits waiting; 0 for never */
	bool marks_as_victim;
	uint8_t mark_least_credits;
	uint16_t marking_rate;

	struct host *host; /* if it leaves a host that sends */
};

/* A position in a sender's table, for one queue pair or for all of one SL. */
struct throttle {
	unsigned index;
	int64_t ticks; /* of the timer, when the index was last brought up to date */
	picos_t next_packet;
};

struct stream {
	const struct flow *flow;
	struct host *host;
	struct throttle *throttle;
	picos_t data_due;
	uint32_t sent, received;
	uint16_t packet_bytes, lid, return_lid;
	uint8_t vl;
	uint64_t settled_bytes;
};

struct host {
	struct link *link;
	const struct cc_sender *settings; /* NULL if it ignores notices */
	double timer_phase;
	struct throttle by_sl[SERVICE_LEVELS];
	VEC(struct stream *) streams;
	unsigned turn;
	unsigned lanes, staged; /* bit n: VL n has streams; has a data packet waiting */
	picos_t wake_at;
};

/* The end of a packet on a link, or the time at which a host may send again. */
struct deadline {
	picos_t at;
	struct link *link;
	bool is_wake;
};

struct model {
	const struct subnet *subnet;
	const struct cc_plan *plan;
	const struct model_options *options;
	struct model_result *result;
	struct arena arena;
	struct random random;
	picos_t now;

	struct link **links; /* by port; NULL where nothing passes */
	struct stream *streams;
	VEC(struct host *) hosts;
	struct packet *spare_packets;

	VEC(struct deadline) deadlines; /* a heap */
	/* All take HOP_LATENCY, so they happen in the order that they were added. */
	VEC(struct arrival) arrivals;
	size_t next_arrival;
};

void model_schedule(struct model *model, struct deadline deadline);

/* Sets up the link that leaves a port, unless it is there already. */
struct link *link_open(struct model *model, uint32_t port);
void link_enqueue(struct link *link, unsigned input, struct packet *packet);
/* Starts a packet if the link is idle and one may go. */
void link_kick(struct model *model, struct link *link);
void link_finish(struct model *model, struct link *link);
void link_arrive(struct model *model, const struct arrival *arrival);
/* How many data packets wait for the link, or are on it to a host. */
uint64_t link_count_packets(const struct model *model, const struct link *link);

bool stream_open(struct model *model, const struct flow *flow, struct stream *stream,
		 struct error *error);
/* Gives each of the host's VLs a data packet, or notes when to try again. */
void host_stage(struct model *model, struct host *host);
void host_sent(struct model *model, struct packet *packet);
/* Takes over the packet. */
void host_receive(struct model *model, struct packet *packet);

static inline uint8_t link_vl(const struct link *link, uint8_t sl)
{
	return link->qos ? link->qos->sl_to_vl[sl] : 0;
}
