#include "perf/poll.h"

#include "mad/wire/ib.h"
#include "mad/wire/port_info.h"

/* Bits of the class's CapabilityMask, then of its CapabilityMask2. */
enum { ALL_PORT_SELECT = 1 << 8, EXTENDED_WIDTH = 3 << 9, XMIT_WAIT = 1 << 12 };
enum { ADDITIONAL_EXTENDED = 1 << 1, RESPONSE_TIME_BITS = 5 };

enum { ALL_PORTS = 0xff, SELECTOR_BYTES = 20, ATTEMPTS = 2 };
/* One poll in so many ignores the sum, in which a clearing and new errors could cancel out. */
enum { THOROUGH_EVERY = 16, FEC_EVERY = 4, MOST_FEC_DOUBLINGS = 7 };

static void next_port(struct poll *poll);

struct port_counters *perf_agent_port(struct perf_agent *agent, unsigned number)
{
	agent->counters = node_counters_unshare(agent->counters);
	return &agent->counters->ports[number - 1];
}

static const struct port *readable_from(const struct fabric *fabric, const struct node *node,
					unsigned number)
{
	for (; number <= node->port_count; number++) {
		const struct port *port = node_port(fabric, node, number);
		uint16_t lid = port_end(fabric, port)->lid;

		if (port->peer != NO_INDEX && port->state == PORT_ACTIVE && lid &&
		    lid <= LID_UNICAST_MAX)
			return port;
	}
	return NULL;
}

bool poll_is_possible(const struct fabric *fabric, const struct node *node)
{
	return readable_from(fabric, node, 1);
}

bool poll_is_owed(const struct fabric *fabric, const struct node *node,
		  const struct node_counters *counters)
{
	for (const struct port *port = readable_from(fabric, node, 1); port;
	     port = readable_from(fabric, node, port->number + 1))
		if (!counters || !counters->ports[port->number - 1].read_at)
			return true;
	return false;
}

/* With counters to clear, it is a Set. */
static void ask(struct poll *poll, uint16_t attribute, uint8_t port, uint32_t clear,
		mad_done_fn *done)
{
	const struct port *end = port_end(poll->subnet->fabric, poll->port);
	uint8_t selector[SELECTOR_BYTES] = { 0 };

	mad_set_field(selector, 0, IB_PC_PORT_SELECT_F, port);
	mad_set_field(selector, 0, IB_PC_COUNTER_SELECT_F, clear & UINT16_MAX);
	mad_set_field(selector, 0, IB_PC_COUNTER_SELECT2_F, clear >> TRANSMIT_WAIT);
	mad_submit(poll->engine, &(struct mad_request){
					 .class = UMAD_CLASS_PERF_MGMT,
					 .class_version = 1,
					 .method = clear ? UMAD_METHOD_SET : UMAD_METHOD_GET,
					 .attribute = attribute,
					 .data = selector,
					 .data_length = sizeof(selector),
					 .peer = poll->node->guid,
					 .lid = end->lid,
					 .response_time = port_info_response_time(end->info),
					 .priority = MAD_PRIORITY_BACKGROUND,
					 .attempts = ATTEMPTS,
					 .done = done,
					 .context = poll,
					 .tag = clear,
				 });
}

static void finish(struct poll *poll)
{
	struct perf_agent *agent = poll->agent;

	agent->sum_digest = poll->failed ? 0 : poll->sum_digest;
	if (agent->counters->unanswered != poll->failed) {
		agent->counters = node_counters_unshare(agent->counters);
		agent->counters->unanswered = poll->failed;
	}
	poll->done(poll);
}

/* A silent switch would be silent for every port. An adapter's ports have their own LIDs. */
static void give_up(struct poll *poll, const struct mad_result *result)
{
	poll->failed = true;
	if (result->outcome == MAD_REFUSED || poll->node->type != NODE_SWITCH)
		next_port(poll);
	else
		finish(poll);
}

static uint32_t wide_counters(const struct perf_agent *agent)
{
	return agent->abilities & AGENT_WIDE_ERRORS    ? PORT_COUNTERS
	       : agent->abilities & AGENT_WIDE_TRAFFIC ? TRAFFIC_COUNTERS
						       : 0;
}

static uint32_t narrow_counters(const struct perf_agent *agent)
{
	uint32_t absent = agent->abilities & AGENT_COUNTS_WAIT ? 0 : 1 << TRANSMIT_WAIT;

	return PORT_COUNTERS & ~wide_counters(agent) & ~absent;
}

static void on_cleared(void *context, const struct mad_result *result)
{
	struct poll *poll = context;
	struct port_counters *port = perf_agent_port(poll->agent, poll->port->number);

	poll->sum_digest = 0; /* it no longer describes the switch */
	if (result->outcome == MAD_ANSWERED) {
		FOR_EACH_COUNTER (i, result->tag)
			port->last[i] = 0;
		port->saturated &= ~result->tag;
		poll->agent->unstored = true;
	}
	next_port(poll);
}

static void take_reading(struct poll *poll)
{
	struct port_counters *port = perf_agent_port(poll->agent, poll->port->number);
	uint32_t full = poll->clears ? reading_nearly_full(&poll->reading) : 0;
	usec_t last_read_at = port->read_at;
	bool was_known = port->known;
	struct rises rises = port_counters_update(port, &poll->reading, clock_now(poll->clock),
						  clock_wall(poll->clock));
	uint32_t risen = rises.fresh | rises.inherited;

	/* Noise on every port would keep the disk and the standbys busy. */
	poll->agent->unstored |= !was_known || risen & ~NOISY_COUNTERS ||
				 (risen && !(poll->agent->polls % THOROUGH_EVERY));
	if (risen)
		poll->rose(poll, &rises, last_read_at);
	if (full)
		ask(poll, IB_GSI_PORT_COUNTERS, poll->port->number, full, on_cleared);
	else
		next_port(poll);
}

/* These counters are optional, so a node is none the worse for keeping them to itself. One that
 * does so in silence is asked ever more seldom. */
static void on_fec(void *context, const struct mad_result *result)
{
	struct poll *poll = context;
	struct perf_agent *agent = poll->agent;
	bool is_silent = result->outcome != MAD_ANSWERED && result->outcome != MAD_REFUSED;

	if (result->outcome == MAD_ANSWERED)
		reading_add_fec(&poll->reading, result->data);
	if (mad_is_unsupported(result))
		agent->abilities |= AGENT_LACKS_FEC;
	agent->fec_silences = is_silent ? MIN(agent->fec_silences + 2, MOST_FEC_DOUBLINGS) : 0;
	agent->fec_turns_to_skip = (1 << agent->fec_silences) - 1;
	poll->reads_fec = !is_silent && !(agent->abilities & AGENT_LACKS_FEC);
	take_reading(poll);
}

static void end_port(struct poll *poll)
{
	if (poll->reads_fec && poll->port->rate.speed >= SPEED_FDR)
		ask(poll, IB_GSI_PORT_EXT_SPEEDS_COUNTERS, poll->port->number, 0, on_fec);
	else
		take_reading(poll);
}

static void on_basic(void *context, const struct mad_result *result)
{
	struct poll *poll = context;

	if (result->outcome != MAD_ANSWERED) {
		give_up(poll, result);
		return;
	}
	reading_add_basic(&poll->reading, result->data, narrow_counters(poll->agent));
	end_port(poll);
}

static void read_basic(struct poll *poll)
{
	ask(poll, IB_GSI_PORT_COUNTERS, poll->port->number, 0, on_basic);
}

static void on_extended(void *context, const struct mad_result *result)
{
	struct poll *poll = context;
	struct perf_agent *agent = poll->agent;
	bool was_read = agent->counters->ports[poll->port->number - 1].read_at;

	if (mad_is_unsupported(result) && !was_read) {
		/* It claimed more than it has. */
		agent->abilities &= ~(AGENT_WIDE_TRAFFIC | AGENT_WIDE_ERRORS);
		read_basic(poll);
		return;
	}
	if (result->outcome != MAD_ANSWERED) {
		give_up(poll, result);
		return;
	}
	reading_add_extended(&poll->reading, result->data, wide_counters(agent));
	if (poll->sum_is_zero)
		poll->reading.present |= narrow_counters(agent);
	if (!narrow_counters(agent) || poll->sum_is_zero ||
	    (was_read && poll->sum_digest && poll->sum_digest == agent->sum_digest))
		end_port(poll);
	else
		read_basic(poll);
}

static void start_port(struct poll *poll)
{
	poll->reading = (struct reading){ 0 };
	if (wide_counters(poll->agent))
		ask(poll, IB_GSI_PORT_COUNTERS_EXT, poll->port->number, 0, on_extended);
	else
		read_basic(poll);
}

static void next_port(struct poll *poll)
{
	poll->port = readable_from(poll->subnet->fabric, poll->node, poll->port->number + 1);
	if (poll->port)
		start_port(poll);
	else
		finish(poll);
}

static void on_sum(void *context, const struct mad_result *result)
{
	static const uint64_t zeros[COUNTERS];
	struct poll *poll = context;
	struct reading sum = { 0 };

	if (result->outcome == MAD_REFUSED)
		poll->agent->abilities &= ~AGENT_SUMS_PORTS;
	if (result->outcome == MAD_ANSWERED) {
		reading_add_basic(&sum, result->data, narrow_counters(poll->agent));
		poll->sum_is_zero = !memcmp(sum.values, zeros, sizeof(zeros));
		if (!reading_saturated(&sum))
			poll->sum_digest = hash_bytes(sum.values, sizeof(sum.values));
	}
	start_port(poll);
}

static void start_ports(struct poll *poll)
{
	struct perf_agent *agent = poll->agent;
	/* The first pass is kept short, and the later ones even. */
	bool fec_is_due = agent->polls++ && !((agent->polls + hash_mix(agent->guid)) % FEC_EVERY);

	if (fec_is_due && agent->fec_turns_to_skip) {
		agent->fec_turns_to_skip--;
		fec_is_due = false;
	}
	poll->reads_fec =
		(fec_is_due || poll->is_thorough) && !(agent->abilities & AGENT_LACKS_FEC);
	if (poll->node->type == NODE_SWITCH && (agent->abilities & AGENT_SUMS_PORTS) &&
	    wide_counters(agent) == TRAFFIC_COUNTERS && agent->polls % THOROUGH_EVERY)
		ask(poll, IB_GSI_PORT_COUNTERS, ALL_PORTS, 0, on_sum);
	else
		start_port(poll);
}

static uint8_t abilities_of(const uint8_t *info)
{
	uint16_t mask = get_be16(info + offsetof(struct umad_class_port_info, cap_mask));
	uint32_t mask2 =
		get_be32(info + offsetof(struct umad_class_port_info, cap_mask2_resp_time)) >>
		RESPONSE_TIME_BITS;

	return (mask & ALL_PORT_SELECT ? AGENT_SUMS_PORTS : 0) |
	       (mask & XMIT_WAIT ? AGENT_COUNTS_WAIT : 0) |
	       (mask & EXTENDED_WIDTH ? AGENT_WIDE_TRAFFIC : 0) |
	       ((mask & EXTENDED_WIDTH) && (mask2 & ADDITIONAL_EXTENDED) ? AGENT_WIDE_ERRORS : 0);
}

/* An agent that refuses this may still have the counters that are mandatory. */
static void on_class_port_info(void *context, const struct mad_result *result)
{
	struct poll *poll = context;

	if (result->outcome != MAD_ANSWERED && result->outcome != MAD_REFUSED) {
		poll->failed = true;
		finish(poll);
		return;
	}
	poll->agent->epoch = poll->node->epoch;
	poll->agent->abilities =
		result->outcome == MAD_ANSWERED ? AGENT_KNOWN | abilities_of(result->data)
		: mad_is_unsupported(result)	? AGENT_KNOWN
						: poll->agent->abilities & ~AGENT_KNOWN;
	start_ports(poll);
}

void poll_start(struct poll *poll)
{
	poll->port = readable_from(poll->subnet->fabric, poll->node, 1);
	if (poll->agent->abilities & AGENT_KNOWN && poll->agent->epoch == poll->node->epoch)
		start_ports(poll);
	else
		ask(poll, UMAD_ATTR_CLASS_PORT_INFO, 0, 0, on_class_port_info);
}
