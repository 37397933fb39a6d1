/* Commands that describe the fabric. The loop only takes a snapshot; a worker makes the report. */
#include "manager/health/reports.h"

#include "fabric/names.h"
#include "manager/commands/report_job.h"
#include "manager/health/health.h"
#include "manager/health/inventory.h"
#include "report/page.h"
#include "report/topology.h"

enum { MAX_LIVE_NODES = 64 };

static void *take_survey(struct manager *manager, UNUSED const json_t *arguments)
{
	return health_survey(manager);
}

static json_t *from_survey(struct report *report, struct survey *survey, survey_report_fn *make)
{
	struct error error;
	json_t *result = make(survey, report->call->arguments, &error);

	survey_destroy(survey);
	report->misused = true;
	return result ? result : json_pack("{so}", "error", json_text(error.text));
}

#define SERVE_FROM_SURVEY(name)                                                             \
	static json_t *build_##name(struct report *report)                                  \
	{                                                                                   \
		return from_survey(report, report->detail, report_##name);                  \
	}                                                                                   \
	void serve_##name(void *manager, struct command_call *call)                         \
	{                                                                                   \
		report_later(manager,                                                       \
			     (struct report){ call, build_##name, .gather = take_survey }); \
	}

SERVE_FROM_SURVEY(links)
SERVE_FROM_SURVEY(top)
SERVE_FROM_SURVEY(nodes)

/* Before the first assessment it has no census. Counters that are no longer read are left out. */
static void *take_view(struct manager *manager, UNUSED const json_t *arguments)
{
	const struct health_policy *policy = &manager->policy->health;
	struct health_view view = health_assessment(manager)
					  ? health_view_take(manager)
					  : (struct health_view){ health_survey(manager) };

	if (!policy->enabled || !manager_judges_health(manager))
		survey_drop_counters(view.survey);
	return xmemdup(&view, sizeof(view));
}

static json_t *from_view(struct report *report, census_report_fn *make)
{
	SCRATCH struct health_view *view = report->detail;

	if (view->census)
		health_view_complete(view);
	else
		view->census = census_take(NULL, view->survey->subnet, view->survey->wall,
					   &(struct census_rules){ 0 });

	json_t *result = make(view->survey, view->census, report->call->arguments);
	health_view_free(view);
	return result;
}

static json_t *build_map(struct report *report)
{
	return from_view(report, report_map);
}

void serve_map(void *manager, struct command_call *call)
{
	report_later(manager, (struct report){ call, build_map, .gather = take_view });
}

static json_t *build_find(struct report *report)
{
	return from_view(report, report_find);
}

void serve_find(void *manager, struct command_call *call)
{
	report_later(manager, (struct report){ call, build_find, .gather = take_view });
}

/* What report_missing_node says of a node that had this name, or NULL. */
static json_t *missing_node(struct manager *manager, const char *name)
{
	struct absence absence;

	return health_find_missing(manager, name, &absence) ? report_missing_node(absence) : NULL;
}

static void *take_census(struct manager *manager, UNUSED const json_t *arguments)
{
	return health_assessment(manager) ? census_retain(health_assessment(manager)->census)
					  : NULL;
}

static json_t *build_missing(struct report *report)
{
	json_t *result = report->detail ? report_missing(report->detail)
					: json_pack("{ss}", "error",
						    "ibfmd has not looked at the fabric yet");

	census_release(report->detail);
	return result;
}

void serve_missing(void *manager, struct command_call *call)
{
	report_later(manager, (struct report){ call, build_missing, .gather = take_census });
}

struct node_survey {
	struct survey *survey;
	json_t *missing; /* another adapter of the same host, or NULL */
};

static void *survey_node(struct manager *manager, const json_t *arguments)
{
	struct node_survey taken = { health_survey(manager),
				     missing_node(manager, json_get_text(arguments, "name")) };

	return xmemdup(&taken, sizeof(taken));
}

static json_t *build_node(struct report *report)
{
	struct node_survey *taken = report->detail;
	json_t *result = from_survey(report, taken->survey, report_node);

	if (taken->missing)
		json_object_set_new(result, "warnings",
				    json_pack("[O]", json_object_get(taken->missing, "error")));
	json_decref(taken->missing);
	free(taken);
	return result;
}

struct live_call {
	struct manager *manager;
	struct command_call *call;
	unsigned left;
};

static void on_node_read(void *context)
{
	struct live_call *reading = context;

	if (--reading->left)
		return;
	report_later(reading->manager,
		     (struct report){ reading->call, build_node, .gather = survey_node });
	free(reading);
}

void serve_node(void *state, struct command_call *call)
{
	struct manager *manager = state;
	const struct fabric *fabric = manager->published->fabric;
	const char *name = json_get_text(call->arguments, "name");
	SCRATCH index_vec nodes = { 0 };

	fabric_match_nodes(fabric, name, &nodes);

	json_t *missing = nodes.count ? NULL : missing_node(manager, name);
	if (missing) {
		call->answer(call, COMMAND_REFUSED, missing); /* no mistake of the caller's */
		return;
	}

	size_t count =
		json_get_flag(call->arguments, "live") ? MIN(nodes.count, MAX_LIVE_NODES) : 0;
	struct live_call *reading =
		xmemdup(&(struct live_call){ manager, call, count + 1 }, sizeof(*reading));
	for (size_t i = 0; i < count; i++)
		poller_examine_node(health_poller(manager),
				    fabric_node(fabric, nodes.items[i])->guid, false, on_node_read,
				    reading);
	on_node_read(reading);
}

/* What was observed, which is there even if no plan could be made of it. */
static void *named_snapshot(struct manager *manager, UNUSED const json_t *arguments)
{
	struct fabric *fabric = sm_snapshot(manager->sm);

	if (!manager->published)
		return fabric;

	const struct fabric *planned = manager->published->fabric;
	VEC_FOREACH (named, &planned->nodes) {
		uint32_t index =
			named->mapped_name ? fabric_find_node(fabric, named->guid) : NO_INDEX;
		const char *name = node_description(planned, named);

		if (index != NO_INDEX)
			fabric_node(fabric, index)->mapped_name =
				intern_add(&fabric->blobs, name, strlen(name));
	}
	return fabric;
}

static json_t *build_topology(struct report *report)
{
	const char *name = json_get_text(report->call->arguments, "format");
	struct error error;
	const struct topology_format *format = topology_format_find(
		!*name && report->call->caller == CALLER_ANYBODY ? "json" : name, &error);
	const char *rail = json_get_text(report->call->arguments, "rail");
	json_t *result = format ? topology_report(report->detail, format, rail, &error) : NULL;

	if (!result)
		result = json_pack("{so}", "error", json_text(error.text));
	fabric_destroy(report->detail);
	report->misused = true;
	return result;
}

void serve_topology(void *state, struct command_call *call)
{
	struct manager *manager = state;

	if (!manager->published && sm_observing(manager->sm))
		command_fail(call, COMMAND_REFUSED, "ibfmd is still discovering the fabric");
	else
		report_later(manager,
			     (struct report){ call, build_topology, .gather = named_snapshot });
}
