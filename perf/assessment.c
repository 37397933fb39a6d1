#include "perf/assessment.h"

#include "fabric/names.h"

#include <inttypes.h>
#include <time.h>

static const struct port *blamed_port(const struct port *port, const struct link_health *health,
				      enum trouble trouble)
{
	return trouble == TROUBLE_LINK_ERRORS	   ? health->error_port
	       : trouble == TROUBLE_LINK_CONGESTED ? health->waiting_port
						   : port;
}

static double weight_of(const struct survey *survey, const struct port *port,
			const struct link_health *health, enum trouble trouble)
{
	switch (trouble) {
	case TROUBLE_LINK_ERRORS:
		return health->errors + (double)health->inherited_errors / UINT32_MAX;
	case TROUBLE_LINK_UNSTABLE:
		return health->downs;
	case TROUBLE_LINK_DEGRADED:
		return (double)link_data_mbps(health->possible_rate) / link_data_mbps(port->rate);
	default:
		return survey_wait(survey, port);
	}
}

static void find_on_link(struct assessment *assessment, const struct survey *survey,
			 const struct port *leading)
{
	const struct fabric *fabric = survey->fabric;
	struct link_health health = survey_link(survey, leading);

	assessment->links_drained += (leading->avoid & AVOID_DRAINED) != 0;
	/* The damping of links reports those that it holds. */
	if (leading->avoid & AVOID_DAMPED)
		health.troubles &= ~(1u << TROUBLE_LINK_UNSTABLE);
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
		if (!(health.troubles >> trouble & 1))
			continue;

		const struct port *port = blamed_port(leading, &health, trouble);
		struct finding finding = {
			.trouble = trouble,
			.severity = trouble == TROUBLE_LINK_ERRORS ? health.severity
								   : LOG_LEVEL_WARNING,
			.node_guid = port_node(fabric, port)->guid,
			.peer_guid = port_node(fabric, port_peer(fabric, port))->guid,
			.port = port->number,
			.between_switches = !port_is_host(fabric, leading),
			.weight = weight_of(survey, port, &health, trouble),
			.index = port_index(fabric, port),
		};
		VEC_PUSH(&assessment->findings, finding);
	}
}

static void find_absent(struct assessment *assessment, const struct absence *absence)
{
	struct finding finding = {
		.trouble = absence->is_node ? TROUBLE_NODE_MISSING : TROUBLE_LINK_MISSING,
		.severity = absence->is_node && absence->is_switch_in_use ? LOG_LEVEL_ERROR
									  : LOG_LEVEL_WARNING,
		.node_guid = absence->guid,
		.peer_guid = absence->peer_guid,
		.port = absence->is_node ? 0 : absence->port,
		.weight = absence->since,
		.index = absence - assessment->absences.items,
	};

	VEC_PUSH(&assessment->findings, finding);
}

static const char *describe_absence(struct arena *arena, const struct absence *absence)
{
	time_t seconds = absence->since_wall / SECONDS;
	char since[32];

	strftime(since, sizeof(since), "%F %H:%M UTC", gmtime_r(&seconds, &(struct tm){ 0 }));
	return arena_printf(arena,
			    absence->is_node ? "%s has been missing since %s; it was on %s"
					     : "%s has had no link since %s; it led to %s",
			    absence->label, since, absence->peer_label);
}

static const char *describe_errors(struct arena *arena, const struct survey *survey,
				   const struct link_health *health)
{
	const struct port_counters *counters = survey_port(survey, health->error_port);
	enum counter most = SYMBOL_ERRORS;

	FOR_EACH_COUNTER (i, PHYSICAL_COUNTERS)
		if (counters->totals[i] > counters->totals[most])
			most = i;

	const char *stuck = health->stuck ? "; a counter is stuck at its maximum" : "";
	if (!health->errors && !health->inherited_errors)
		return "has an error counter stuck at its maximum, which hides new errors";
	if (health->errors)
		return arena_printf(arena, "had %" PRIu64 " errors in the last hour (%s%s)",
				    health->errors, counter_name(most), stuck);
	return arena_printf(arena, "had %" PRIu64 " errors when it was first read (%s%s)",
			    health->inherited_errors, counter_name(most), stuck);
}

static const char *describe_link(struct arena *arena, const struct survey *survey,
				 const struct finding *finding)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = fabric_port(fabric, finding->index);
	struct link_health health = survey_link(survey, port);
	const char *what;

	if (finding->trouble == TROUBLE_LINK_ERRORS)
		what = describe_errors(arena, survey, &health);
	else if (finding->trouble == TROUBLE_LINK_UNSTABLE)
		what = arena_printf(arena, "went down %" PRIu64 " times in the last hour",
				    health.downs);
	else if (finding->trouble == TROUBLE_LINK_DEGRADED)
		what = arena_printf(arena, "runs at %s, though both ends support %s",
				    link_rate_text(port->rate).text,
				    link_rate_text(health.possible_rate).text);
	else
		what = arena_printf(arena, "is congested: it waits to send %.0f%% of the time",
				    100 * survey_wait(survey, port));
	return arena_printf(arena, "%s %s; its cable leads to %s", port_label(fabric, port).text,
			    what, port_label(fabric, port_peer(fabric, port)).text);
}

static int worst_first(const void *a_, const void *b_)
{
	const struct finding *a = a_, *b = b_;

	if (a->severity != b->severity)
		return COMPARE(b->severity, a->severity);
	if (a->trouble != b->trouble)
		return COMPARE(a->trouble, b->trouble);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->index, b->index);
}

/* The same whichever end of a cable is blamed. */
static uint64_t key_of(const struct survey *survey, const struct finding *finding)
{
	uint64_t key = hash_mix(hash_mix(finding->node_guid) + finding->port);

	if (finding->trouble != TROUBLE_NODE_MISSING && finding->trouble != TROUBLE_LINK_MISSING)
		key += hash_mix(
			hash_mix(finding->peer_guid) +
			port_peer(survey->fabric, fabric_port(survey->fabric, finding->index))
				->number);
	return key + finding->trouble;
}

static void put_into_words(struct assessment *assessment, const struct survey *survey,
			   const struct assessment *before)
{
	unsigned news[TROUBLES] = { 0 };

	VEC_FOREACH (finding, &assessment->findings) {
		uint64_t key = key_of(survey, finding);
		uint32_t earlier = before ? map_get(&before->severities, key) : NO_INDEX;

		map_put(&assessment->severities, key, finding->severity);
		finding->is_news = earlier == NO_INDEX || earlier < finding->severity;
		finding->is_shown = assessment->counts[finding->trouble]++ < FINDINGS_SHOWN;
		news[finding->trouble] += finding->is_news;
		if (!finding->is_shown &&
		    !(finding->is_news && news[finding->trouble] <= NEWS_TOLD))
			continue;
		if (finding->trouble == TROUBLE_NODE_MISSING ||
		    finding->trouble == TROUBLE_LINK_MISSING)
			finding->text = describe_absence(
				&assessment->arena, &assessment->absences.items[finding->index]);
		else
			finding->text = describe_link(&assessment->arena, survey, finding);
	}
}

struct assessment *assess(const struct survey *survey, const struct assessment *before,
			  usec_t forget_after)
{
	struct assessment *assessment = NEW(struct assessment);

	assessment->subnet = subnet_retain(survey->subnet);
	assess_absences(assessment, survey, before, forget_after);
	VEC_FOREACH (absence, &assessment->absences)
		find_absent(assessment, absence);
	VEC_FOREACH (port, &survey->fabric->ports) {
		const struct port_counters *counters = survey_port(survey, port);

		if (port->peer == NO_INDEX)
			continue;
		assessment->ports_read += counters->read_at != 0;
		assessment->ports_with_errors += port_counters_sum(counters, ERROR_COUNTERS) != 0;
		if (port_leads_cable(survey->fabric, port))
			find_on_link(assessment, survey, port);
	}
	for (size_t i = 0; i < survey->fabric->nodes.count; i++)
		assessment->nodes_unanswered +=
			survey->counters[i] && survey->counters[i]->unanswered;
	VEC_SORT(&assessment->findings, worst_first);
	put_into_words(assessment, survey, before);
	return assessment;
}

void assessment_destroy(struct assessment *assessment)
{
	if (!assessment)
		return;
	subnet_release(assessment->subnet);
	VEC_FREE(&assessment->findings);
	VEC_FREE(&assessment->absences);
	map_free(&assessment->severities);
	arena_free(&assessment->arena);
	free(assessment);
}
