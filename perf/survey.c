#include "perf/survey.h"

enum { ERROR_FACTOR = 10, USUAL_LANES = 4, HUNDREDTHS_OF_PERCENT = 10000 };
/* The tick of PortXmitWait is the device's choice. This takes it for the time of eight bytes. */
enum { TICK_BYTES = 8 };

const char *trouble_kind(enum trouble trouble)
{
	static const char *const kinds[TROUBLES] = { "node-missing",  "link-errors",
						     "link-unstable", "link-missing",
						     "link-degraded", "link-congested" };

	return kinds[trouble];
}

struct survey *survey_create(struct subnet *subnet, const struct health_limits *limits)
{
	struct survey *survey = NEW(struct survey);

	survey->subnet = subnet_retain(subnet);
	survey->fabric = subnet->fabric;
	survey->counters = NEW_ARRAY(struct node_counters *, subnet->fabric->nodes.count);
	survey->limits = *limits;
	return survey;
}

void survey_destroy(struct survey *survey)
{
	if (!survey)
		return;
	for (size_t i = 0; i < survey->fabric->nodes.count; i++)
		node_counters_release(survey->counters[i]);
	free(survey->counters);
	free(survey->hardware);
	subnet_release(survey->subnet);
	free(survey);
}

const struct hardware *survey_hardware(const struct survey *survey, const struct node *node)
{
	static const struct hardware unread;

	return survey->hardware ? &survey->hardware[node - survey->fabric->nodes.items] : &unread;
}

const struct port_counters *survey_port(const struct survey *survey, const struct port *port)
{
	static const struct port_counters unread;
	const struct node_counters *node = survey->counters[port->node];

	return node && port->number ? &node->ports[port->number - 1] : &unread;
}

static double share_of_rate(const struct port *port, double bytes_per_second)
{
	double capacity = link_data_mbps(port->rate) * 1e6 / 8;

	return capacity ? MIN(bytes_per_second / capacity, 1) : 0;
}

double survey_load(const struct survey *survey, const struct port *port)
{
	return share_of_rate(port, survey_port(survey, port)->history[0].transmit);
}

double survey_wait(const struct survey *survey, const struct port *port)
{
	return share_of_rate(port, survey_port(survey, port)->history[0].wait * TICK_BYTES);
}

/* Ports of eight or twelve lanes are mostly split into cables of four, which is no fault. */
static struct link_rate possible_rate(const struct port *a, const struct port *b)
{
	uint8_t lanes = MIN(MIN(a->best_rate.lanes, b->best_rate.lanes), USUAL_LANES);
	uint8_t speed = MIN(a->best_rate.speed, b->best_rate.speed);
	struct link_rate best = link_rate_within((struct link_rate){ lanes, speed }, a->limit);

	return (struct link_rate){ MAX(best.lanes, a->rate.lanes), MAX(best.speed, a->rate.speed) };
}

static void add_end(struct link_health *health, const struct survey *survey,
		    const struct port *port, uint64_t *most_errors)
{
	const struct port_counters *counters = survey_port(survey, port);
	uint64_t errors = hourly_sum(&counters->errors, survey->now);
	uint64_t inherited =
		survey->now - counters->first_read_at < HOUR ? counters->inherited_errors : 0;
	uint64_t downs = MAX(hourly_sum(&counters->downs_counted, survey->now),
			     hourly_sum(&counters->downs_seen, survey->now));
	bool stuck = counters->saturated & PHYSICAL_COUNTERS;
	/* New errors outweigh any number of old ones. */
	uint64_t weight = errors ? errors + UINT32_MAX : inherited + stuck;

	if (weight > *most_errors) {
		*most_errors = weight;
		health->error_port = port;
	}
	health->errors += errors;
	health->inherited_errors += inherited;
	health->stuck |= stuck;
	health->downs = MAX(health->downs, downs);
}

struct link_health survey_link(const struct survey *survey, const struct port *port)
{
	const struct port *peer = port_peer(survey->fabric, port);
	const struct health_limits *limits = &survey->limits;
	struct link_health health = {
		.error_port = port,
		.waiting_port = survey_wait(survey, peer) > survey_wait(survey, port) ? peer : port,
		.possible_rate = possible_rate(port, peer),
	};
	uint64_t most_errors = 0;

	add_end(&health, survey, port, &most_errors);
	add_end(&health, survey, peer, &most_errors);
	if (health.errors + health.inherited_errors >= limits->errors_per_hour || health.stuck)
		health.troubles |= 1 << TROUBLE_LINK_ERRORS;
	if (health.downs >= limits->downs_per_hour)
		health.troubles |= 1 << TROUBLE_LINK_UNSTABLE;
	if (link_nominal_mbps(port->rate) &&
	    link_nominal_mbps(port->rate) < link_nominal_mbps(health.possible_rate))
		health.troubles |= 1 << TROUBLE_LINK_DEGRADED;
	if (survey_wait(survey, health.waiting_port) * HUNDREDTHS_OF_PERCENT >= limits->congestion)
		health.troubles |= 1 << TROUBLE_LINK_CONGESTED;
	health.severity = health.errors >= (uint64_t)limits->errors_per_hour * ERROR_FACTOR
				  ? LOG_LEVEL_ERROR
			  : health.troubles ? LOG_LEVEL_WARNING
					    : LOG_LEVEL_INFO;
	return health;
}
