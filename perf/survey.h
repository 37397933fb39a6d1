/* A subnet and its counters at one moment, and what they say of each link. It never changes, so
 * reports are made from it on any thread, and send no MAD. */
#pragma once

#include "base/log.h"
#include "fabric/hardware.h"
#include "fabric/subnet.h"
#include "perf/limits.h"

struct survey {
	struct subnet *subnet;
	const struct fabric *fabric;
	struct node_counters **counters; /* by node; NULL for one that was never asked */
	struct hardware *hardware;	 /* by node, and its own; NULL if none was read */
	struct health_limits limits;
	usec_t now, wall;
};

/* Without counters. Retains the subnet. */
struct survey *survey_create(struct subnet *subnet, const struct health_limits *limits);
void survey_destroy(struct survey *survey);
/* For its maker, before it is shared. */
void survey_drop_counters(struct survey *survey);

/* Never NULL. */
const struct hardware *survey_hardware(const struct survey *survey, const struct node *node);
/* Never NULL: those of a port that was not read are zero, `read_at` too. */
const struct port_counters *survey_port(const struct survey *survey, const struct port *port);
/* Shares from 0 to 1, between its last two readings: of its rate that it sent, and of the time that
 * it had something to send and could not. */
double survey_load(const struct survey *survey, const struct port *port);
double survey_wait(const struct survey *survey, const struct port *port);

/* From the most pressing down. */
enum trouble {
	TROUBLE_NODE_MISSING,
	TROUBLE_LINK_ERRORS,
	TROUBLE_LINK_UNSTABLE,
	TROUBLE_LINK_MISSING,
	TROUBLE_LINK_DEGRADED,
	TROUBLE_LINK_DISCARDS,
	TROUBLE_LINK_CONGESTED,
	TROUBLES,
};

/* As events and problems name it, such as "link-errors". */
const char *trouble_kind(enum trouble trouble);

/* The counter that is furthest beyond its limit, or nearest to it. */
struct excess {
	enum counter counter;
	const struct port *port; /* the end that has more of it */
	uint64_t amount, limit;	 /* of both ends, in the last hour */
};

struct link_health {
	unsigned troubles;	 /* a bit for each */
	enum log_level severity; /* LOG_LEVEL_INFO without any */
	struct excess physical, discards;
	const struct port *error_port, *waiting_port; /* the end to blame */
	uint64_t errors;	   /* physical ones, of both ends in the last hour */
	uint64_t inherited_errors; /* found by a first reading, if that was in the last hour */
	usec_t erred_at;	   /* from 1970, or 0 */
	bool stuck;		   /* a counter of physical errors can count no further */
	double corrections;	   /* the share of bits that FEC mends, at the worse end */
	uint64_t downs;		   /* in the last hour */
	struct link_rate possible_rate;
};

/* What the cable in a port should run at. */
struct link_rate cable_possible_rate(const struct fabric *fabric, const struct port *port);
/* A share of the link's rate, from the figures of a sample. */
double sample_load(const struct port *port, const struct sample *sample);
double sample_wait(const struct port *port, const struct sample *sample);

/* For either end of a cable. */
struct link_health survey_link(const struct survey *survey, const struct port *port);

/* True for one end of each cable: a host's, or else the one that comes first. */
static inline bool port_leads_cable(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);

	if (!peer)
		return false;
	return port_is_host(fabric, port) == port_is_host(fabric, peer)
		       ? port < peer
		       : port_is_host(fabric, port);
}
