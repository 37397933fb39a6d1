#include "perf/survey.h"

enum { USUAL_LANES = 4, HUNDREDTHS_OF_PERCENT = 10000 };
/* The tick of PortXmitWait is the device's choice. This takes it for the time of eight bytes. */
enum { TICK_BYTES = 8 };

const char *trouble_kind(enum trouble trouble)
{
	static const char *const kinds[TROUBLES] = { "node-missing",  "link-errors",
						     "link-unstable", "link-missing",
						     "link-degraded", "link-discards",
						     "link-congested" };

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

void survey_drop_counters(struct survey *survey)
{
	for (size_t i = 0; i < survey->fabric->nodes.count; i++) {
		node_counters_release(survey->counters[i]);
		survey->counters[i] = NULL;
	}
}

void survey_destroy(struct survey *survey)
{
	if (!survey)
		return;
	survey_drop_counters(survey);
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

	return capacity && !isnan(bytes_per_second) ? MIN(bytes_per_second / capacity, 1) : 0;
}

double sample_load(const struct port *port, const struct sample *sample)
{
	return share_of_rate(port, sample->transmit);
}

double sample_wait(const struct port *port, const struct sample *sample)
{
	return share_of_rate(port, sample->wait * TICK_BYTES);
}

double survey_load(const struct survey *survey, const struct port *port)
{
	return sample_load(port, survey_port(survey, port)->history);
}

double survey_wait(const struct survey *survey, const struct port *port)
{
	return sample_wait(port, survey_port(survey, port)->history);
}

/* Ports of eight or twelve lanes are mostly split into cables of four, which is no fault. */
struct link_rate cable_possible_rate(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);
	uint8_t lanes = MIN(MIN(port->best_rate.lanes, peer->best_rate.lanes), USUAL_LANES);
	uint8_t speed = MIN(port->best_rate.speed, peer->best_rate.speed);
	struct link_rate best = link_rate_within((struct link_rate){ lanes, speed }, port->limit);

	return (struct link_rate){ MAX(best.lanes, port->rate.lanes),
				   MAX(best.speed, port->rate.speed) };
}

static struct link_kind kind_of(const struct survey *survey, const struct port *port)
{
	return (struct link_kind){
		port->rate,
		survey_port(survey, port)->totals[FEC_CORRECTED] ||
			survey_port(survey, port_peer(survey->fabric, port))->totals[FEC_CORRECTED]
	};
}

static double excess_factor(struct excess excess)
{
	return excess.limit ? (double)excess.amount / (double)excess.limit : 0;
}

static struct excess worst_of(const struct survey *survey, const struct port *port, uint32_t mask)
{
	const struct port *peer = port_peer(survey->fabric, port);
	const struct port_counters *near = survey_port(survey, port),
				   *far = survey_port(survey, peer);
	struct excess worst = { .port = port };

	FOR_EACH_COUNTER (i, near->errors || far->errors ? mask : 0) {
		uint64_t here = port_counters_recent(near, 1 << i, survey->wall),
			 there = port_counters_recent(far, 1 << i, survey->wall);
		struct excess excess = { i, there > here ? peer : port, here + there,
					 counter_limit(&survey->limits, i, kind_of(survey, port)) };

		if (excess_factor(excess) > excess_factor(worst))
			worst = excess;
	}
	return worst;
}

/* Short of new errors, the end to blame is that with the most old ones or corrections. */
static void add_end(struct link_health *health, const struct survey *survey,
		    const struct port *port, double *most)
{
	static const struct port_errors none;
	const struct port_counters *counters = survey_port(survey, port);
	const struct port_errors *errors = counters->errors ? counters->errors : &none;
	uint64_t inherited = survey->wall - errors->inherited_at < HOUR ? errors->inherited : 0;
	uint64_t downs =
		counters->errors
			? MAX(port_counters_recent(counters, 1 << LINK_DOWNS, survey->wall),
			      hourly_sum(&errors->downs_seen, survey->wall))
			: 0;
	bool stuck = counters->saturated & PHYSICAL_COUNTERS;
	double corrections = correction_ratio(port->rate, counters->corrections);
	double weight = (double)inherited + stuck + corrections;

	if (weight > *most) {
		*most = weight;
		health->error_port = port;
	}
	health->errors += port_counters_recent(counters, PHYSICAL_COUNTERS, survey->wall);
	health->inherited_errors += inherited;
	health->erred_at = MAX(health->erred_at, errors->erred_at);
	health->stuck |= stuck;
	health->corrections = MAX(health->corrections, corrections);
	health->downs = MAX(health->downs, downs);
}

static enum log_level judge_errors(const struct survey *survey, const struct port *port,
				   const struct link_health *health)
{
	uint64_t sum_limit = survey->limits.errors_per_hour;
	uint64_t old_limit =
		health->inherited_errors
			? counter_limit(&survey->limits, SYMBOL_ERRORS, kind_of(survey, port))
			: 1;

	if (excess_factor(worst_of(survey, port, ERRING_COUNTERS)) >= ERROR_FACTOR ||
	    (sum_limit && health->errors >= sum_limit * ERROR_FACTOR))
		return LOG_LEVEL_ERROR;
	return excess_factor(health->physical) >= 1 || health->stuck ||
			       health->inherited_errors >= old_limit ||
			       (sum_limit &&
				health->errors + health->inherited_errors >= sum_limit) ||
			       health->corrections >= correction_limit(port->rate)
		       ? LOG_LEVEL_WARNING
		       : LOG_LEVEL_INFO;
}

struct link_health survey_link(const struct survey *survey, const struct port *port)
{
	const struct port *peer = port_peer(survey->fabric, port);
	const struct health_limits *limits = &survey->limits;
	struct link_health health = {
		.physical = worst_of(survey, port, PHYSICAL_COUNTERS),
		.discards = worst_of(survey, port, DISCARD_COUNTERS),
		.error_port = port,
		.waiting_port = survey_wait(survey, peer) > survey_wait(survey, port) ? peer : port,
		.possible_rate = cable_possible_rate(survey->fabric, port),
	};
	double most = 0;

	add_end(&health, survey, port, &most);
	add_end(&health, survey, peer, &most);
	if (health.physical.amount)
		health.error_port = health.physical.port;
	health.severity = judge_errors(survey, port, &health);
	if (health.severity > LOG_LEVEL_INFO)
		health.troubles |= 1 << TROUBLE_LINK_ERRORS;
	if (health.downs >= limits->downs_per_hour)
		health.troubles |= 1 << TROUBLE_LINK_UNSTABLE;
	if (link_nominal_mbps(port->rate) &&
	    link_nominal_mbps(port->rate) < link_nominal_mbps(health.possible_rate))
		health.troubles |= 1 << TROUBLE_LINK_DEGRADED;
	if (excess_factor(health.discards) >= 1)
		health.troubles |= 1 << TROUBLE_LINK_DISCARDS;
	if (survey_wait(survey, health.waiting_port) * HUNDREDTHS_OF_PERCENT >= limits->congestion)
		health.troubles |= 1 << TROUBLE_LINK_CONGESTED;
	if (health.troubles)
		health.severity = MAX(health.severity, LOG_LEVEL_WARNING);
	return health;
}
