/* Discovery keeps the live model true, and is the way to each node.
 *
 * An agent is what answers SMPs for one end port: a whole switch, or one port of an adapter. Here
 * it is named by that port's index in the live model, which never shrinks, so indices last.
 *
 * - The model holds only what a node has shown or acknowledged.
 * - An agent is read in rounds. Traps that come during one wait for the next, and between two the
 *   agent may be written to, so that no flood starves a writer.
 * - An agent is late while its last SMP took MAD_LATE. It is unresponsive, and named as a problem,
 *   once two transactions in a row have failed while the switches before it answered.
 * - It is slow while its answers keep taking 100 ms. It then gets that much more time for each, and
 *   nothing waits for it that traffic does not depend on. */
#pragma once

#include "fabric/port_tables.h"
#include "mad/wire/ib.h"
#include "mad/wire/port_info.h"
#include "sm/context.h"

enum { PKEYS_PER_BLOCK = SMP_DATA_BYTES / sizeof(uint16_t) };

struct discovery_hooks {
	/* The agent's condition may have changed. */
	void (*turn)(struct sm *sm, uint32_t end_port);
	/* It has gone, or may have lost all that was written to it. */
	void (*reset)(struct sm *sm, uint32_t end_port);
	/* The port has a new cable. */
	void (*plugged)(struct sm *sm, uint32_t port);
	/* The port has lost its link or changed its VLs, and may have lost its QoS tables. */
	void (*reshaped)(struct sm *sm, uint32_t port);
	/* An SMP has ended, and left room in the window. */
	void (*ended)(struct sm *sm, const struct mad_result *result);
	/* True keeps the audit waiting. */
	bool (*is_busy)(const struct sm *sm);
	/* A trap has told of a change among its virtual ports, or of their descriptions. */
	void (*virtual_changed)(struct sm *sm, uint32_t end_port, bool renamed);
};

void discovery_create(struct sm *sm, const struct discovery_hooks *hooks);
void discovery_stop(struct sm *sm);
void discovery_destroy(struct sm *sm);
void discovery_role_changed(struct sm *sm);
bool discovery_is_reading(const struct sm *sm);
bool discovery_has_blind_spot(const struct sm *sm);
/* Counts some work as reading that plans wait for, or ends that. `counted` remembers which. */
void discovery_await(struct sm *sm, bool *counted, bool counts);
/* Calls the listener's `observed` once reading pauses; with `replan`, a new plan is due then. */
void discovery_announce(struct sm *sm, bool replan);

/* Of a port and its agent. */
enum condition {
	AGENT_PRESENT = 1 << 0,
	AGENT_COMPLETE = 1 << 1, /* has been read in full since it was found */
	AGENT_LATE = 1 << 2,
	AGENT_UNRESPONSIVE = 1 << 3,
	AGENT_SILENT = 1 << 4,	 /* even to Gets */
	AGENT_WRITING = 1 << 5,	 /* a discovery_set is on its way */
	AGENT_WRITABLE = 1 << 6, /* it is between two rounds, and has room for another Set */
	PORT_BUSY = 1 << 7,	 /* an SMP about it is on its way */
	PORT_FAULTY = 1 << 8,	 /* it has a problem */
};

unsigned condition_of(const struct sm *sm, uint32_t port);
/* The agents in the order in which they were first found, then NO_INDEX. */
uint32_t nth_agent(const struct sm *sm, uint32_t n);
/* The manager's own port, or NO_INDEX while that does not answer. */
uint32_t own_end_port(const struct sm *sm);
uint64_t believed_m_key(const struct sm *sm, uint32_t port);
bool carries_traffic(const struct sm *sm, uint32_t end_port);
/* Starts a round that shows whether the switch has restarted or gone. */
void recheck_switch(struct sm *sm, uint32_t end_port);

uint32_t port_info_modifier(const struct sm *sm, uint32_t port);
/* Each fills in the data of a Set that changes nothing, for the caller to change. */
void draft_port_info(const struct sm *sm, uint32_t port, uint8_t *data);
void draft_switch_info(const struct sm *sm, uint32_t end_port, uint8_t *data);
/* Sets the PortInfo or SwitchInfo of a writable agent. After `done`, which gets `sm`, the model
 * takes in the answer, or else the attribute is read again. */
void discovery_set(struct sm *sm, uint32_t port, uint16_t attribute, const uint8_t *data,
		   mad_done_fn *done, uint64_t tag);
/* Like sm_submit, but the outcome counts for the agent's condition. The request cannot be
 * cancelled, and ends without its callback if the agent goes. */
void discovery_submit(struct sm *sm, uint32_t end_port, const struct mad_request *request);
/* What a port was found to hold. The table may be NULL, for unknown. */
void absorb_pkeys(struct sm *sm, uint32_t port, unsigned block, const uint8_t *data);
void absorb_qos(struct sm *sm, uint32_t port, const struct qos_table *table);
/* The same for virtual ports. The first returns the new port, which is Down until the next has
 * been called. `expected` changes come from our own Sets. */
uint32_t absorb_virtual_arrival(struct sm *sm, uint32_t physical, uint16_t vport, uint64_t guid);
void absorb_virtual_port(struct sm *sm, uint32_t port, const struct virtual_port *shown,
			 uint8_t state, uint16_t lid, bool expected);
void absorb_virtual_pkeys(struct sm *sm, uint32_t port, struct pkey_table table);
void absorb_virtual_departure(struct sm *sm, uint32_t port);

/* Leaves out the port, or the agent whose end port it is, until it takes such a Set again. */
void give_up_writing(struct sm *sm, uint32_t port, const struct mad_result *set, const char *format,
		     ...) PRINTF_LIKE(4, 5);
/* The same for an agent that has refused a Set, or answered it with something else. */
void report_refusal(struct sm *sm, uint32_t end_port, const struct mad_result *set);

/* Their part of sm_each_shortfall. */
void discovery_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context);
/* Makes an event of a shortfall that has just begun. */
sm_problem_fn announce_shortfall;

enum note { NOTE_SWITCH_INFO = SETTING_FIELDS, NOTE_LINK_LIMIT };

/* Says that a node does not take or keep something, for the first such node only. */
void note_once(struct sm *sm, unsigned note, uint32_t port, const char *verb, const char *what);

static inline struct port *live_port(const struct sm *sm, uint32_t port)
{
	return fabric_port(sm->live, port);
}

static inline struct node *live_node(const struct sm *sm, uint32_t port)
{
	return port_node(sm->live, live_port(sm, port));
}

static inline struct switch_node *live_switch(const struct sm *sm, uint32_t port)
{
	return &sm->live->switches.items[live_node(sm, port)->switch_index];
}

static inline unsigned switch_field(const uint8_t *info, enum MAD_FIELDS field)
{
	return mad_get_field((void *)info, 0, field);
}
