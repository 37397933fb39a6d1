/* Limits to a link's speed and width. They are written to switches alone, which outlast their
 * hosts' restarts, and to ports that are down as well, since a bad cable may come up only within
 * its limit. A port heeds them when it next trains. */
#include "sm/apply/internal.h"

static const struct link_rate unlimited = { 12, SPEED_XDR };

static bool same_rate(struct link_rate a, struct link_rate b)
{
	return a.lanes == b.lanes && a.speed == b.speed;
}

/* What the policy no longer limits is enabled again, but not while the link is down: the policy may
 * name it by its far end. */
static struct link_rate limit_to_write(const struct sm *sm, uint32_t port,
				       const struct port *wanted)
{
	const struct port_part *part = &sm->apply->ports.items[port];
	struct link_rate limit = wanted->limit;

	if (part->planned && !limit.lanes && part->limit.lanes)
		limit.lanes = unlimited.lanes;
	if (part->planned && !limit.speed && part->limit.speed)
		limit.speed = unlimited.speed;
	return limit;
}

static bool draft_limit(const struct sm *sm, uint32_t port, struct link_rate limit, uint8_t *info)
{
	draft_port_info(sm, port, info);
	return port_info_limit_rate(info, live_port(sm, port)->info, limit,
				    port_info_modifier(sm, port) & PORT_INFO_EXTENDED_SPEEDS);
}

/* The tag holds the port, and above that the limit. */
static void took_limit(void *context, const struct mad_result *result)
{
	struct sm *sm = context;
	uint32_t port = result->tag;
	struct link_rate limit = { result->tag >> 40, result->tag >> 32 };
	uint8_t again[SMP_DATA_BYTES];

	if (!result->mad ||
	    (result->outcome == MAD_ANSWERED &&
	     !port_info_limit_rate(again, result->data, limit,
				   port_info_modifier(sm, port) & PORT_INFO_EXTENDED_SPEEDS)))
		return;
	sm->apply->ports.items[port].refused_limit = limit;
	note_once(sm, NOTE_LINK_LIMIT, port, "take its", "limit of speed or width");
}

bool write_limits(struct sm *sm, struct participant *self)
{
	bool unfinished = false;

	for (uint32_t port = self->port + 1; port <= self->last_port; port++) {
		struct port_part *part = &sm->apply->ports.items[port];
		const struct port *wanted = node_port(sm->apply->wanted->fabric, self->wanted,
						      live_port(sm, port)->number);
		struct link_rate limit = limit_to_write(sm, port, wanted);
		uint8_t info[SMP_DATA_BYTES];

		if (!limit.lanes && !limit.speed)
			continue;

		unsigned condition = condition_of(sm, port);
		if (same_rate(limit, part->refused_limit) || condition & PORT_FAULTY)
			continue;
		if (!draft_limit(sm, port, limit, info)) {
			part->limit = part->planned ? wanted->limit
						    : link_rate_within(part->limit, limit);
			continue;
		}
		if (!(condition & AGENT_WRITABLE))
			return true;
		if (!(condition & PORT_BUSY))
			discovery_set(sm, port, UMAD_SM_ATTR_PORT_INFO, info, took_limit,
				      (uint64_t)(limit.lanes << 8 | limit.speed) << 32 | port);
		unfinished = true;
	}
	return unfinished;
}

/* The end that the manager reaches over this very link could not answer. */
bool link_must_retrain(const struct sm *sm, uint32_t index, const struct port *wanted)
{
	const struct port *port = live_port(sm, index);
	const struct port_part *part = &sm->apply->ports.items[index];

	return link_rate_exceeds(port->rate, wanted->limit) && port->state == PORT_INIT &&
	       live_node(sm, index)->type == NODE_SWITCH &&
	       !same_rate(part->retrained_for, wanted->limit) &&
	       !same_rate(part->refused_limit, wanted->limit) &&
	       !sm_is_reached_through(sm, live_node(sm, index)->guid, port->number);
}
