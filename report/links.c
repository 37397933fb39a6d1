/* The reports that rank links by their health and ports by a counter. */
#include "report/describe.h"
#include "report/health.h"

enum { DEFAULT_TOP_COUNT = 20 };

struct ranked_port {
	const struct port *port;
	double weight;
	uint32_t position; /* in the order of names */
};

typedef VEC(struct ranked_port) ranking;

json_t *totals_json(const struct port_counters *counters, uint32_t mask)
{
	json_t *totals = json_object();

	FOR_EACH_COUNTER (i, mask)
		json_object_set_new(totals, counter_key(i),
				    json_integer(MIN(counters->totals[i], INT64_MAX)));
	return totals;
}

json_t *port_health_json(const struct survey *survey, const struct port *port)
{
	const struct port_counters *counters = survey_port(survey, port);
	json_t *object = port_reference_json(survey->fabric, port);
	uint32_t raised = 0;

	if (sample_tells_load(counters->history))
		json_object_set_new(object, "load", figure_json(survey_load(survey, port)));
	if (sample_tells_wait(counters->history))
		json_object_set_new(object, "wait", figure_json(survey_wait(survey, port)));
	FOR_EACH_COUNTER (i, ERROR_COUNTERS)
		raised |= (counters->totals[i] != 0) << i;
	if (raised)
		json_object_set_new(object, "errors", totals_json(counters, raised));
	if (counters->fec_read_at)
		json_object_set_new(object, "corrected_bit_ratio",
				    json_real(correction_ratio(port->rate, counters->corrections)));
	if (counters->saturated) {
		json_t *names = json_array();

		FOR_EACH_COUNTER (i, counters->saturated)
			json_array_append_new(names, json_string(counter_key(i)));
		json_object_set_new(object, "saturated", names);
	}
	return object;
}

void add_link_health(json_t *object, const struct survey *survey, const struct port *port)
{
	struct link_health health = survey_link(survey, port);
	json_t *troubles = json_array();

	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (health.troubles >> trouble & 1)
			json_array_append_new(troubles, json_string(trouble_kind(trouble)));
	json_object_update_new(
		object, json_pack("{ss ss ss so sI sI sb}", "rate", link_rate_text(port->rate).text,
				  "possible_rate", link_rate_text(health.possible_rate).text,
				  "severity", log_level_name(health.severity), "troubles", troubles,
				  "errors_last_hour", (json_int_t)health.errors, "downs_last_hour",
				  (json_int_t)health.downs, "avoided", port->avoid != 0));
}

static json_t *link_json(const struct survey *survey, const struct port *port)
{
	json_t *link = json_pack("{so so}", "a", port_health_json(survey, port), "b",
				 port_health_json(survey, port_peer(survey->fabric, port)));

	add_link_health(link, survey, port);
	return link;
}

static int heaviest_first(const void *a_, const void *b_)
{
	const struct ranked_port *a = a_, *b = b_;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight)
				      : COMPARE(a->position, b->position);
}

typedef double weigh_fn(const struct survey *survey, const struct port *port,
			const json_t *arguments);

/* The cabled ports that weigh more than nothing, as links that start there. */
static json_t *heaviest_links(const struct survey *survey, const json_t *arguments, weigh_fn *weigh,
			      size_t limit)
{
	const struct fabric *fabric = survey->fabric;
	SCRATCH uint32_t *order = nodes_in_order(fabric);
	json_t *links = json_array();
	SCRATCH ranking ranked = { 0 };

	for (size_t i = 0; i < fabric->nodes.count; i++) {
		FOR_EACH_PORT (port, fabric, fabric_node(fabric, order[i])) {
			double weight = port->peer == NO_INDEX ? 0 : weigh(survey, port, arguments);
			struct ranked_port entry = { port, weight, ranked.count };

			if (weight > 0)
				VEC_PUSH(&ranked, entry);
		}
	}
	VEC_SORT(&ranked, heaviest_first);
	for (size_t i = 0; i < MIN(ranked.count, limit); i++)
		json_array_append_new(links, link_json(survey, ranked.items[i].port));
	return links;
}

/* Recent errors first, then those of the cable itself, then any. */
static double error_weight(const struct survey *survey, const struct port *port)
{
	const struct port_counters *counters = survey_port(survey, port);

	return port_counters_recent(counters, PHYSICAL_COUNTERS, survey->wall) * 1e6 +
	       port_counters_sum(counters, PHYSICAL_COUNTERS) +
	       port_counters_sum(counters, ERROR_COUNTERS) * 1e-6;
}

static double weigh_for_list(const struct survey *survey, const struct port *port,
			     const json_t *arguments)
{
	bool errors = json_get_flag(arguments, "errors");
	bool degraded = json_get_flag(arguments, "degraded");
	double weight = !errors && !degraded;

	if (!port_leads_cable(survey->fabric, port))
		return 0;
	if (errors)
		weight += error_weight(survey, port) +
			  error_weight(survey, port_peer(survey->fabric, port));
	if (degraded)
		weight += survey_link(survey, port).troubles >> TROUBLE_LINK_DEGRADED & 1;
	return weight;
}

static void warn_of_unread(json_t *result, const struct survey *survey)
{
	unsigned unread = 0;

	VEC_FOREACH (port, &survey->fabric->ports)
		unread += port->peer != NO_INDEX && !survey_port(survey, port)->read_at;
	if (unread)
		json_object_set_new(
			result, "warnings",
			json_pack("[o]", json_sprintf("the counters of %u ports have not been read",
						      unread)));
}

json_t *report_links(const struct survey *survey, const json_t *arguments,
		     UNUSED struct error *error)
{
	json_t *result = json_pack("{so}", "links",
				   heaviest_links(survey, arguments, weigh_for_list, SIZE_MAX));

	if (json_get_flag(arguments, "errors"))
		warn_of_unread(result, survey);
	return result;
}

static double weigh_for_top(const struct survey *survey, const struct port *port,
			    const json_t *arguments)
{
	const char *by = json_get_text(arguments, "by");

	return !strcasecmp(by, "errors") ? error_weight(survey, port)
	       : !strcasecmp(by, "wait") ? survey_wait(survey, port)
					 : survey_load(survey, port);
}

json_t *report_top(const struct survey *survey, const json_t *arguments, UNUSED struct error *error)
{
	json_int_t count = json_get_integer(arguments, "count");
	json_t *result = json_pack("{so}", "links",
				   heaviest_links(survey, arguments, weigh_for_top,
						  count > 0 ? count : DEFAULT_TOP_COUNT));
	warn_of_unread(result, survey);
	return result;
}
