/* One node's management agents: subnet management, congestion control and performance.
 *
 * This is the node's side of the protocol, which firmware or a driver supplies on hardware. It
 * refuses what hardware refuses. It moves no packets: its owner hands it MADs, tells it of links,
 * and sends its traps. Owners read the structures below freely, and change them only to build a
 * node or to plant a fault. Tables take memory once they are written. */
#pragma once

#include "base/clock.h"
#include "mad/wire/devices.h"
#include "mad/wire/link.h"
#include "mad/wire/mad.h"
#include "mad/wire/vendor.h"

enum sma_node_type { SMA_CA = 1, SMA_SWITCH = 2, SMA_ROUTER = 3 };
enum sma_state { SMA_DOWN = 1, SMA_INIT = 2, SMA_ARMED = 3, SMA_ACTIVE = 4 };
enum sma_physical { SMA_SLEEP = 1, SMA_POLLING = 2, SMA_DISABLED = 3, SMA_LINK_UP = 5 };

enum { SMA_DESCRIPTION_BYTES = 64, SMA_NO_ROUTE = 0xff, SMA_VL_DROP = 15, SMA_VPORTS = 256 };

enum sma_trap {
	SMA_TRAP_LINK_CHANGE = 128,
	SMA_TRAP_LINK_INTEGRITY = 129,
	SMA_TRAP_BUFFER_OVERRUN = 130,
	SMA_TRAP_FLOW_WATCHDOG = 131,
	SMA_TRAP_LOCAL_CHANGE = 144,
	SMA_TRAP_SYSTEM_GUID = 145,
	SMA_TRAP_BAD_M_KEY = 256,
	SMA_TRAP_BAD_P_KEY = 257,
	SMA_TRAP_BAD_Q_KEY = 258,
	SMA_TRAP_SWITCH_P_KEY = 259,
	SMA_TRAP_VPORT_LOCAL_CHANGE = 1144,
	SMA_TRAP_VPORT_STATE = 1146,
};

/* What a driver is told of; several may come at once. */
enum sma_event {
	SMA_EVENT_STATE = 1 << 0,
	SMA_EVENT_LID = 1 << 1, /* or the LMC */
	SMA_EVENT_SM = 1 << 2,	/* its LID or SL */
	SMA_EVENT_PKEY = 1 << 3,
	SMA_EVENT_GID = 1 << 4, /* the prefix or an alias GUID */
	SMA_EVENT_REREGISTER = 1 << 5,
};

/* In the order of PortCounters. Data is counted in units of four bytes. */
enum sma_counter {
	SMA_SYMBOL_ERRORS,
	SMA_LINK_RECOVERIES,
	SMA_LINK_DOWNED,
	SMA_RCV_ERRORS,
	SMA_RCV_REMOTE_ERRORS,
	SMA_RCV_RELAY_ERRORS,
	SMA_XMIT_DISCARDS,
	SMA_XMIT_CONSTRAINT_ERRORS,
	SMA_RCV_CONSTRAINT_ERRORS,
	SMA_INTEGRITY_ERRORS,
	SMA_BUFFER_OVERRUNS,
	SMA_VL15_DROPPED,
	SMA_XMIT_DATA,
	SMA_RCV_DATA,
	SMA_XMIT_PACKETS,
	SMA_RCV_PACKETS,
	SMA_XMIT_WAIT,
	/* Of PortExtendedSpeedsCounters. */
	SMA_FEC_UNCORRECTABLE,
	SMA_FEC_CORRECTED,
	SMA_COUNTERS,
};

enum sma_congestion { SMA_CC_SUPPORTED, SMA_CC_REFUSED, SMA_CC_SILENT, SMA_CC_LOG_ONLY };

/* What varies between devices. Change it, then restart the node. */
struct sma_abilities {
	uint32_t capabilities;	/* of its end ports: enum port_capability */
	uint16_t capabilities2; /* besides those that follow from its speed */
	uint16_t partition_cap;
	uint16_t lft_cap, mft_cap, enforcement_cap; /* switches only, like the next two */
	bool enhanced_port0, optimized_sl_to_vl;
	uint8_t mtu_cap, vl_cap; /* codes */
	uint8_t vlarb_high_cap, vlarb_low_cap;
	uint8_t guid_cap;
	uint8_t congestion;	   /* enum sma_congestion */
	uint8_t congestion_blocks; /* ControlTableCap */
	uint8_t response_time;	   /* RespTimeValue */
	uint16_t map_time;	   /* microseconds for each SL to VL map that one Set writes */
	/* A base port 0 shows no link at all, and refuses one. An enhanced one has one VL. */
	bool bare_port0;
	/* MTU and VLs cannot change past Init. A port loses its QoS tables with its link, and with
	 * a change of its VLs. */
	bool strict_links;
	bool extended_counters;
	bool hides_extended_speeds; /* from a PortInfo query that does not ask for them */
	bool repeats_traps;	    /* until they are repressed; otherwise each is sent once */
};

/* What a real device answered to a Get of an SMP attribute. */
struct sma_answer {
	uint16_t attribute, status;
	uint32_t modifier;
	bool silent;
	usec_t time;
	uint8_t data[SMP_DATA_BYTES];
};

/* With neither firmware nor capabilities, a node has no GeneralInfo. */
struct sma_vendor {
	struct firmware firmware;
	uint32_t capabilities[GENERAL_CAPABILITY_WORDS];
	/* Not its own. It takes as long as these did, refuses what they refused, and gives them for
	 * attributes that it has no other knowledge of. */
	const struct sma_answer *answers;
	size_t answer_count;
};

/* A table that grows as it is written. Bytes past `size` have their value from power-on. */
struct sma_table {
	uint8_t *bytes;
	uint32_t size;
};

struct sma_vport {
	uint64_t guid;
	bool exists, lid_required;
	uint8_t state; /* enum sma_state */
	uint16_t lid;
	struct sma_table pkeys; /* these two outlast the function */
	char description[SMA_DESCRIPTION_BYTES];
};

struct sma_virtualization {
	bool on, changed;
	unsigned reregistrations;
	VEC(struct sma_vport) vports; /* by index */
};

/* What no source settles about virtual ports, and some faults. They outlast a restart. */
struct sma_variants {
	bool needs_armed;      /* otherwise a vport refuses Armed */
	bool own_lids;	       /* new functions set LIDRequired */
	bool fixed_lids;       /* an Active vport refuses another LID */
	bool stays_on;	       /* VirtualizationEnable outlasts the link */
	bool stays_active;     /* a function does, when it is given another GUID */
	bool resets_pkeys;     /* a new function has the default key, not its predecessor's table */
	bool own_table_0;      /* vport 0's P_Key table is not the physical port's */
	bool hidden_while_off; /* vports cannot be read until virtualization is on */
	bool ignores_index;    /* as if the index lay elsewhere in the modifier */
	bool wrong_states;     /* VPortState disagrees with VPortInfo */
	bool refuses_vport_0;
	uint8_t revision;
};

/* What only an end port has: a switch's port 0, or any port of another node. */
struct sma_end_port {
	uint64_t guid, prefix, m_key;
	usec_t lease_ends; /* 0 unless the M_Key's lease is running out */
	uint16_t lid, sm_lid, m_key_lease;
	uint16_t m_key_violations, p_key_violations, q_key_violations;
	uint8_t lmc, sm_sl, m_key_protection, subnet_timeout;
	uint32_t extra_capabilities; /* set by software, as IsSM is */
	struct sma_table guids;
	struct sma_congestion_state *congestion;
	struct sma_virtualization *virtualization; /* NULL until it is first used */
};

struct sma_port {
	uint8_t state;	  /* enum sma_state */
	uint8_t physical; /* enum sma_physical */
	struct link_rate rate, best_rate;
	uint8_t widths_enabled, speeds_enabled, extended_speeds_enabled, down_default;
	uint8_t mtu, vls; /* codes */
	uint8_t vl_high_limit, vl_stall_count, hoq_lifetime, error_thresholds;
	bool enforce_inbound, enforce_outbound;
	uint8_t raw_filters, trap_suppression;
	struct sma_table pkeys, sl_to_vl, vlarb;
	uint64_t *counters; /* by enum sma_counter; NULL while all are 0 */
};

struct sma_switch {
	uint16_t lft_top, mft_top;
	uint8_t default_port, default_multicast[2], lifetime;
	bool port_state_change;
	bool adaptive; /* ARInfo says so; packets still follow `lft` */
	struct sma_table lft, mft;
};

struct sma_node;

struct sma_hooks {
	/* A Set changed an end port, or its link did. */
	void (*port_event)(struct sma_node *node, unsigned port, unsigned events);
	/* A Set took the link down. The owner tells the other end, and lets it train again. */
	void (*link_reset)(struct sma_node *node, unsigned port);
	/* The state of the port at the other end of the cable. */
	enum sma_state (*peer_state)(struct sma_node *node, unsigned port);
	/* Sends a LID-routed SMP from an end port to its SM. */
	void (*send_trap)(struct sma_node *node, unsigned port, const uint8_t *mad);
};

struct sma_node {
	const struct sma_hooks *hooks;
	struct clock *clock;
	uint64_t guid, system_guid;
	uint32_t vendor_id, revision;
	uint16_t device_id;
	uint8_t type; /* enum sma_node_type */
	uint8_t port_count;
	char description[SMA_DESCRIPTION_BYTES]; /* not terminated if full */
	struct sma_abilities abilities;
	struct sma_vendor vendor;
	struct sma_variants variants;

	struct sma_port *ports;		/* 0 to port_count; only a switch uses 0 */
	struct sma_end_port *end_ports; /* see sma_end_port() */
	struct sma_switch forwarding;
	struct sma_traps *traps;
};

/* Sets up a node with the abilities of a current device. The owner then fills in its identity,
 * its ports' GUIDs and best rates, changes what abilities it likes, and calls sma_power_on. */
void sma_init(struct sma_node *node, enum sma_node_type type, uint8_t port_count,
	      struct clock *clock, const struct sma_hooks *hooks);
void sma_free(struct sma_node *node);
/* Forgets every setting, table and counter. All links are down afterwards. */
void sma_power_on(struct sma_node *node);

enum sma_verdict {
	SMA_ANSWERED, /* the MAD has become the response */
	SMA_CONSUMED, /* without a response */
	SMA_NOT_MINE, /* for the software above, as SMInfo, traps and the SA's classes are */
};

/* Handles a MAD of MAD_BYTES, in place, that came in by `port` from `source_lid`. */
enum sma_verdict sma_process(struct sma_node *node, unsigned port, uint16_t source_lid,
			     uint8_t *mad);

/* How much longer than usual the agent takes for an SMP. */
usec_t sma_extra_time(const struct sma_node *node, const struct mad_header *header);

/* The link has trained, or is lost. */
void sma_link_up(struct sma_node *node, unsigned port, struct link_rate rate);
void sma_link_down(struct sma_node *node, unsigned port);
/* The best rate, up to `limit`, that the widths and speeds enabled at both ends allow. It has no
 * lanes if there is none. */
struct link_rate sma_negotiate(const struct sma_port *a, const struct sma_port *b,
			       struct link_rate limit);

/* What software on the node may change. Each sends its trap. */
void sma_set_capabilities(struct sma_node *node, unsigned port, uint32_t set, uint32_t clear);
void sma_set_description(struct sma_node *node, const char *description);
/* Sends a trap that tells no more than its port: 128 to 131, 144, 145, 1144 or 1146. */
void sma_raise_trap(struct sma_node *node, unsigned port, enum sma_trap number);

/* What a hypervisor does. An index is from 1 to SMA_VPORTS - 1. The last two need a function that
 * exists. */
void sma_give_function(struct sma_node *node, unsigned port, unsigned index, uint64_t guid);
void sma_take_function(struct sma_node *node, unsigned port, unsigned index);
void sma_describe_function(struct sma_node *node, unsigned port, unsigned index, const char *text);
bool sma_can_virtualize(const struct sma_node *node);
/* NULL if there is no such function. */
struct sma_vport *sma_vport(const struct sma_node *node, unsigned port, unsigned index);
/* For these, index 0 is the end port's own software, be virtualization on or off. */
bool sma_vport_is_up(const struct sma_node *node, unsigned port, unsigned index);
uint16_t sma_vport_lid(const struct sma_node *node, unsigned port, unsigned index);
uint16_t sma_vport_pkey(const struct sma_node *node, unsigned port, unsigned index, unsigned entry);
int sma_vport_match_pkey(const struct sma_node *node, unsigned port, unsigned index, uint16_t pkey);

struct sma_violation {
	uint32_t key, source_qp, destination_qp;
	uint16_t source_lid, destination_lid;
	uint8_t sl;
};

/* Counts a packet with a bad P_Key or Q_Key, and sends trap 257, 258 or 259. */
void sma_report_violation(struct sma_node *node, unsigned port, enum sma_trap number,
			  const struct sma_violation *violation);
/* Notes in a switch's CongestionLog that a flow met congestion at a port. */
void sma_log_congestion(struct sma_node *node, unsigned port, uint16_t source_lid,
			uint16_t destination_lid, uint8_t sl);
/* As perfquery has it. */
const char *sma_counter_name(enum sma_counter counter);
void sma_count(struct sma_port *port, enum sma_counter counter, uint64_t amount);

/* The number of the end port that speaks for a port. */
static inline unsigned sma_end_number(const struct sma_node *node, unsigned port)
{
	return node->type == SMA_SWITCH ? 0 : port;
}

/* The numbers of a node's end ports run from the first to the last. */
static inline unsigned sma_first_end(const struct sma_node *node)
{
	return sma_end_number(node, 1);
}

static inline unsigned sma_last_end(const struct sma_node *node)
{
	return sma_end_number(node, node->port_count);
}

/* The end port that speaks for a port: on a switch, port 0. */
static inline struct sma_end_port *sma_end_port(const struct sma_node *node, unsigned port)
{
	return &node->end_ports[node->type == SMA_SWITCH ? 0 : port - 1];
}

static inline bool sma_owns_lid(const struct sma_end_port *end, unsigned lid)
{
	return end->lid && lid >> end->lmc == (unsigned)end->lid >> end->lmc;
}

/* What the node holds, without the checks of a Get. An index past the end gives 0. */
uint32_t sma_capabilities(const struct sma_node *node, unsigned port);
bool sma_can_route_adaptively(const struct sma_node *node);
unsigned sma_pkey_capacity(const struct sma_node *node, unsigned port);
uint16_t sma_pkey(const struct sma_node *node, unsigned port, unsigned index);
uint64_t sma_guid(const struct sma_node *node, unsigned port, unsigned index);
uint8_t sma_sl_to_vl(const struct sma_node *node, unsigned in, unsigned out, unsigned sl);
/* The index of the entry that admits a packet with this P_Key, a full one for choice, or -1. */
int sma_match_pkey(const struct sma_node *node, unsigned port, uint16_t pkey);
/* Whether a switch sends a multicast LID out of a port. */
bool sma_multicasts_to(const struct sma_node *node, unsigned mlid, unsigned port);

/* Where a switch sends a unicast LID, or SMA_NO_ROUTE. */
static inline uint8_t sma_route(const struct sma_node *node, unsigned lid)
{
	const struct sma_switch *tables = &node->forwarding;

	return lid <= tables->lft_top && lid < tables->lft.size ? tables->lft.bytes[lid]
								: SMA_NO_ROUTE;
}

/* Changes one entry, as a fault would. */
void sma_plant_route(struct sma_node *node, unsigned lid, uint8_t port);
