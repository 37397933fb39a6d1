/* Shared by the parts of the MAD layer: mad_agents.c, mad_traffic.c and mad_rmpp.c. */
#pragma once

#include "sim/umad/mad_layer.h"

#include <sys/queue.h>

enum { SEND_BUCKETS = 512, OUI_OFFSET = 37 };

struct mad_port {
	struct sim *sim;
	struct sim_host *host;
	const struct sma_node *node;
	uint8_t number;
	uint32_t last_high_tid;
	LIST_HEAD(, mad_agent) agents;
};

struct mad_agent {
	LIST_ENTRY(mad_agent) link;
	struct mad_file *file;
	struct ib_user_mad_reg_req2 registration; /* with its number in `id` */
	uint32_t high_tid;
	LIST_HEAD(, rmpp_receipt) receipts;
};

/* A MAD that awaits its answer or, with RMPP, its acknowledgements. */
struct mad_send {
	LIST_ENTRY(mad_send) link;
	struct mad_agent *agent;
	struct ib_user_mad_hdr header;
	struct timer timer;
	uint32_t retries_left;
	uint32_t segments; /* 0 without RMPP; they count from 1 */
	uint32_t last_sent, last_acknowledged, window_end;
	size_t length;
	uint8_t mad[]; /* padded to at least MAD_BYTES */
};

struct mad_file {
	struct mad_port *port;
	mad_deliver_fn *deliver;
	void *context;
	struct mad_agent *agents[MAX_AGENTS];
	LIST_HEAD(send_list, mad_send) sends[SEND_BUCKETS]; /* by transaction ID */
};

/* The agent that a received MAD is for, or NULL. */
struct mad_agent *agent_for(const struct mad_port *port, const uint8_t *mad);
/* Whether RMPP is done for the agent, and this MAD takes part in it. */
bool agent_uses_rmpp(const struct mad_agent *agent, const uint8_t *mad);

bool traffic_receive(void *port, const struct sim_packet *packet);
/* Puts MAD_BYTES on the wire. Returns 0 or a negative errno. */
int traffic_transmit(const struct mad_agent *agent, const struct ib_user_mad_hdr *to,
		     const uint8_t *mad);
/* Hands a whole message to the agent, unless it is an answer that nothing waits for. */
void traffic_accept(struct mad_agent *agent, const struct ib_user_mad_hdr *from, const uint8_t *mad,
		    size_t length);
/* What a received answer or acknowledgement belongs to, or NULL. */
struct mad_send *send_find(const struct mad_agent *agent, const struct ib_user_mad_hdr *from,
			   const uint8_t *mad);
void send_finish(struct mad_send *send);

bool class_is_vendor_with_oui(uint8_t class);
bool class_has_rmpp(uint8_t class);
bool rmpp_is_active(const uint8_t *mad);
/* Sends the first segment. Returns 0 or a negative errno. */
int rmpp_start(struct mad_send *send);
/* Goes back to the first segment that was not acknowledged. */
void rmpp_resend(struct mad_send *send);
void rmpp_receive(struct mad_agent *agent, const struct ib_user_mad_hdr *from, const uint8_t *mad);
void rmpp_forget_receipts(struct mad_agent *agent);
