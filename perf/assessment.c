#include "perf/assessment.h"

#include "perf/poll.h"
#include "policy/host_names.h"

#include <inttypes.h>

enum { OTHERS_NAMED = 5, HOSTLIST_SHOWN = 400 };

const struct port *trouble_port(const struct port *port, const struct link_health *health,
				enum trouble trouble)
{
	return trouble == TROUBLE_LINK_ERRORS	   ? health->error_port
	       : trouble == TROUBLE_LINK_DISCARDS  ? health->discards.port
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
	case TROUBLE_LINK_DISCARDS:
		return health->discards.amount;
	default:
		return survey_wait(survey, port);
	}
}

bool switch_is_unstable(const struct survey *survey, const struct node *node)
{
	unsigned count = 0;

	FOR_EACH_PORT (port, survey->fabric, node) {
		if (node->type != NODE_SWITCH || port_peer_switch(survey->fabric, port) == NO_INDEX)
			continue;
		if (!(survey_link(survey, port).troubles >> TROUBLE_LINK_UNSTABLE & 1))
			return false;
		count++;
	}
	return count > 1;
}

static void find_on_link(struct assessment *assessment, const struct survey *survey,
			 const struct port *leading, const bool *unstable)
{
	const struct fabric *fabric = survey->fabric;
	struct link_health health = survey_link(survey, leading);

	assessment->links_drained += (leading->avoid & AVOID_DRAINED) != 0;
	/* The damping of links reports those that it holds. */
	if (leading->avoid & AVOID_DAMPED || unstable[leading->node] ||
	    unstable[port_peer(fabric, leading)->node])
		health.troubles &= ~(1u << TROUBLE_LINK_UNSTABLE);
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
		if (!(health.troubles >> trouble & 1))
			continue;

		const struct port *port = trouble_port(leading, &health, trouble),
				  *peer = port_peer(fabric, port);
		struct finding finding = {
			.trouble = trouble,
			.severity = trouble == TROUBLE_LINK_ERRORS ? health.severity
								   : LOG_LEVEL_WARNING,
			.node_guid = port_node(fabric, port)->guid,
			.peer_guid = port_node(fabric, peer)->guid,
			.port = port->number,
			.peer_port = peer->number,
			.between_switches = !port_is_host(fabric, leading),
			.weight = weight_of(survey, port, &health, trouble),
			.index = port_index(fabric, port),
			.last = trouble == TROUBLE_LINK_ERRORS && health.errors ? health.erred_at
										: 0,
		};
		VEC_PUSH(&assessment->findings, finding);
	}
}

static void find_unstable_switch(struct assessment *assessment, const struct survey *survey,
				 const struct node *node)
{
	uint64_t downs = UINT64_MAX;

	FOR_EACH_PORT (port, survey->fabric, node)
		if (port_peer_switch(survey->fabric, port) != NO_INDEX)
			downs = MIN(downs, survey_link(survey, port).downs);
	VEC_PUSH(&assessment->findings,
		 (struct finding){ TROUBLE_LINK_UNSTABLE, LOG_LEVEL_WARNING, node->guid,
				   .weight = downs, .index = node->first_port,
				   .text = arena_printf(&assessment->arena,
							"%s lost all its links %" PRIu64
							" times in the last hour; check its power",
							node_label(survey->fabric, node).text,
							downs) });
}

static struct error errors_text(const struct survey *survey, const struct port *port,
				const struct link_health *health)
{
	const struct port_counters *counters = survey_port(survey, port);
	const char *stuck = health->stuck ? "; a counter is stuck at its maximum" : "";
	bool are_many = health->errors && health->physical.amount >= health->physical.limit;
	enum counter most = SYMBOL_ERRORS;
	struct error text;

	FOR_EACH_COUNTER (i, PHYSICAL_COUNTERS)
		if (counters->totals[i] > counters->totals[most])
			most = i;
	if (!are_many && health->corrections >= correction_limit(port->rate))
		error_set(&text, "needs %.1e of its bits corrected, which is near what FEC can do",
			  health->corrections);
	else if (are_many || health->errors > health->inherited_errors)
		error_set(&text, "had %" PRIu64 " errors in the last hour (%s%s)", health->errors,
			  counter_name(health->physical.counter), stuck);
	else if (health->inherited_errors)
		error_set(&text, "had %" PRIu64 " errors when it was first read (%s%s)",
			  health->inherited_errors, counter_name(most), stuck);
	else
		error_set(&text,
			  "has an error counter stuck at its maximum, which hides new errors");
	return text;
}

struct error trouble_text(const struct survey *survey, const struct port *port,
			  const struct link_health *health, enum trouble trouble)
{
	struct error text;

	if (trouble == TROUBLE_LINK_ERRORS)
		return errors_text(survey, port, health);
	if (trouble == TROUBLE_LINK_UNSTABLE)
		error_set(&text, "went down %" PRIu64 " times in the last hour", health->downs);
	else if (trouble == TROUBLE_LINK_DEGRADED)
		error_set(&text, "runs at %s, though both ends support %s",
			  link_rate_text(port->rate).text,
			  link_rate_text(health->possible_rate).text);
	else if (trouble == TROUBLE_LINK_DISCARDS)
		error_set(&text, "discarded %" PRIu64 " packets in the last hour (%s)",
			  health->discards.amount, counter_name(health->discards.counter));
	else
		error_set(&text, "is congested: it waits to send %.0f%% of the time",
			  100 * survey_wait(survey, port));
	return text;
}

static const char *describe(struct assessment *assessment, const struct survey *survey,
			    const struct finding *finding)
{
	const struct census *census = assessment->census;
	const struct port *expected = fabric_port(census->fabric, finding->index);
	struct arena *arena = &assessment->arena;

	if (finding->trouble == TROUBLE_NODE_MISSING)
		return arena_strdup(
			arena,
			absence_text(absence_of(census, port_node(census->fabric, expected))).text);
	if (finding->trouble == TROUBLE_LINK_MISSING)
		return arena_strdup(arena, missing_cable_text(census, expected).text);

	const struct fabric *fabric = survey->fabric;
	const struct port *port = fabric_port(fabric, finding->index);
	struct link_health health = survey_link(survey, port);

	return arena_printf(arena, "%s %s; its cable leads to %s", port_label(fabric, port).text,
			    trouble_text(survey, port, &health, finding->trouble).text,
			    port_label(fabric, port_peer(fabric, port)).text);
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
static uint64_t key_of(const struct finding *finding)
{
	uint64_t key = hash_mix(port_key(finding->node_guid, finding->port));

	if (finding->peer_port)
		key += hash_mix(port_key(finding->peer_guid, finding->peer_port));
	return key + finding->trouble;
}

static void put_into_words(struct assessment *assessment, const struct survey *survey,
			   const struct assessment *before)
{
	unsigned news[TROUBLES] = { 0 }, listed[TROUBLES] = { 0 };

	VEC_FOREACH (finding, &assessment->findings) {
		uint32_t earlier =
			before ? map_get(&before->severities, key_of(finding)) : NO_INDEX;
		enum trouble trouble = finding->trouble;

		map_put(&assessment->severities, key_of(finding), finding->severity);
		finding->is_news = earlier == NO_INDEX || earlier < finding->severity;
		finding->is_listed = !finding->is_part && listed[trouble]++ < FINDINGS_LISTED;
		assessment->counts[trouble]++;
		assessment->unlisted[trouble] += !finding->is_part && !finding->is_listed;
		news[trouble] += finding->is_news;
		if (!finding->is_listed && !(finding->is_news && news[trouble] <= NEWS_TOLD))
			finding->text = NULL;
		else if (!finding->text)
			finding->text = describe(assessment, survey, finding);
	}
}

/* No job runs on an aggregation node, and its link is within its switch. */
static void find_unanswered(struct assessment *assessment, const struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	struct arena *arena = &assessment->arena;
	text_list hosts = { 0 };
	struct error names = { "" };
	unsigned others = 0;

	VEC_FOREACH (node, &fabric->nodes) {
		const struct node_counters *counters = survey->counters[node - fabric->nodes.items];
		bool unanswered = counters && counters->unanswered;

		assessment->nodes_unanswered += unanswered;
		if (node_is_aggregation(node))
			continue;
		assessment->nodes_unread += !unanswered && poll_is_owed(fabric, node, counters);
		if (unanswered && *adapter_host(fabric, node).text)
			POLICY_LIST_PUSH(&hosts, arena,
					 arena_strdup(arena, adapter_host(fabric, node).text));
		else if (unanswered && others++ < OTHERS_NAMED)
			error_set(&names, "%s%s%s", names.text, *names.text ? ", " : "",
				  node_label(fabric, node).text);
	}
	if (others > OTHERS_NAMED)
		error_set(&names, "%s and %u more", names.text, others - OTHERS_NAMED);

	const char *list = assessment->unanswered_hosts = hostlist_text(&hosts, arena);
	if (*list || others)
		assessment->unanswered = arena_printf(arena, "%.*s%s%s%s", HOSTLIST_SHOWN, list,
						      strlen(list) > HOSTLIST_SHOWN ? "..." : "",
						      *list && others ? ", " : "", names.text);
}

struct assessment *assess(const struct survey *survey, struct census *census,
			  const struct assessment *before)
{
	const struct fabric *fabric = survey->fabric;
	struct assessment *assessment = NEW(struct assessment);
	SCRATCH bool *unstable = NEW_ARRAY(bool, fabric->nodes.count);

	assessment->census = census;
	assess_absences(assessment);
	VEC_FOREACH (each, &fabric->switches)
		if ((unstable[each->node] =
			     switch_is_unstable(survey, fabric_node(fabric, each->node))))
			find_unstable_switch(assessment, survey, fabric_node(fabric, each->node));
	VEC_FOREACH (port, &fabric->ports) {
		const struct port_counters *counters = survey_port(survey, port);

		if (port->peer == NO_INDEX)
			continue;
		assessment->ports_read += counters->read_at != 0;
		assessment->ports_with_errors += port_counters_sum(counters, ERROR_COUNTERS) != 0;
		if (port_leads_cable(fabric, port))
			find_on_link(assessment, survey, port, unstable);
	}
	find_unanswered(assessment, survey);
	VEC_SORT(&assessment->findings, worst_first);
	put_into_words(assessment, survey, before);
	return assessment;
}

void assessment_destroy(struct assessment *assessment)
{
	if (!assessment)
		return;
	census_release(assessment->census);
	VEC_FREE(&assessment->findings);
	map_free(&assessment->severities);
	arena_free(&assessment->arena);
	free(assessment);
}
