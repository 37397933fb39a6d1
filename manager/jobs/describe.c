#include "manager/jobs/describe.h"

#include "policy/hostlist.h"
#include "report/describe.h"
#include "routing/jobs/forecast.h"

enum { MOST_NAMED = 8, MOST_LISTED = 1000 };

json_t *describe_outcome(enum job_outcome outcome, bool frozen)
{
	static const struct {
		const char *routes, *reason;
	} words[JOB_OUTCOMES] = {
		[JOB_WAITS] = { "waiting",
				"its routes move once every switch holds the last plan" },
		[JOB_ROUTED] = { "own", "they are tuned for its rings and its all-to-all" },
		[JOB_RINGS_ONLY] = { "rings", "they are tuned for its rings; its all-to-all would "
					      "take too long" },
		[JOB_PARTLY] = { "partly", "some could not move without dropping packets or "
					   "risking a credit loop" },
		[JOB_UNSAFE] = { "ordinary", "they could not move without dropping packets or "
					     "risking a credit loop" },
		[JOB_NO_GAIN] = { "ordinary", "no safe routes were found that are better" },
		[JOB_SHARED] = { "shared",
				 "earlier jobs have all its hosts, and keep their routes" },
		[JOB_BARRED] = { "ordinary", "the tables come from a file, or have a credit loop" },
	};

	return json_pack("{ss ss}", "routes", words[outcome].routes, "reason",
			 outcome == JOB_WAITS && frozen ? "the fabric is frozen, so nothing moves"
							: words[outcome].reason);
}

struct error describe_unknown_hosts(const char *id, const text_list *unknown, json_t *array)
{
	struct error text;

	error_set(&text, "job %s is routed without hosts that the fabric does not have:", id);
	for (size_t i = 0; i < unknown->count; i++) {
		if (i < MOST_NAMED)
			error_set(&text, "%s%s %.40s", text.text, i ? "," : "", unknown->items[i]);
		if (array && json_array_size(array) < MOST_LISTED)
			json_array_append_new(array, json_text(unknown->items[i]));
	}
	if (unknown->count > MOST_NAMED)
		error_set(&text, "%s and %zu more", text.text, unknown->count - MOST_NAMED);
	return text;
}

json_t *describe_job(const struct job_record *job)
{
	size_t hosts = 0;

	hostlist_check(job->hosts, &hosts, &(struct error){ 0 });
	return json_pack("{so so* so sI so* so*}", "id", json_text(job->id), "user",
			 strcmp(job->user, NO_USER) != 0 ? json_text(job->user) : NULL, "hostlist",
			 json_text(job->hosts), "hosts", (json_int_t)hosts, "started",
			 job->started ? time_json((int64_t)job->started) : NULL, "ended",
			 job->ended ? time_json((int64_t)job->ended) : NULL);
}

static json_t *cable_json(const struct graph *graph, const struct forecast *forecast)
{
	if (forecast->tightest == NO_INDEX)
		return json_null();

	const struct fabric *fabric = graph->fabric;
	const struct channel *channel = &graph->channels[forecast->tightest];
	const struct port *port =
		node_port(fabric, graph_node(graph, channel->from), channel->port);

	return json_pack("{so so sf sI}", "from", port_reference_json(fabric, port), "to",
			 port_reference_json(fabric, port_peer(fabric, port)), "gbps",
			 (double)channel->rate, "ring_flows", (json_int_t)forecast->tightest_flows);
}

static void add_forecasts(const struct subnet *subnet, const job_layout_vec *jobs, json_t *result)
{
	double ring = 0, all_to_all = 0, hosts = 0;
	struct graph graph;

	graph_init_with_lids(&graph, subnet->fabric,
			     MAX(subnet->tables->top_lid, fabric_top_lid(subnet->fabric)));

	const struct forecast *forecast = forecast_jobs(&graph, subnet->tables, jobs, &graph.arena);
	for (size_t i = 0; i < jobs->count; i++, forecast++) {
		uint32_t size = jobs->items[i].size;

		if (size < 2)
			continue;
		json_object_update_new(json_array_get(json_object_get(result, "jobs"), i),
				       json_pack("{so so so so}", "ring_throughput",
						 figure_json(forecast->rings[RING_FORWARD]),
						 "reverse_ring_throughput",
						 figure_json(forecast->rings[RING_BACKWARD]),
						 "all_to_all_throughput",
						 figure_json(forecast->all_to_all),
						 "tightest_cable", cable_json(&graph, forecast)));
		ring += size * forecast->rings[RING_FORWARD];
		all_to_all += size * forecast->all_to_all;
		hosts += size;
	}
	if (hosts > 0)
		json_object_update_new(
			result, json_pack("{so so}", "job_ring", figure_json(ring / hosts),
					  "job_all_to_all", figure_json(all_to_all / hosts)));
	graph_free(&graph);
}

json_t *describe_jobs(const struct job_scene *scene)
{
	struct roster *roster = scene->subnet ? roster_create(scene->subnet->fabric) : NULL;
	json_t *list = json_array(), *result = json_pack("{so}", "jobs", list);
	SCRATCH job_layout_vec layouts = { 0 };
	SCRATCH_ARENA(arena);

	VEC_FOREACH (job, &scene->jobs) {
		json_t *entry = describe_job(job);

		json_array_append_new(list, entry);
		json_object_update_new(
			entry,
			describe_outcome(scene->outcomes[job - scene->jobs.items], scene->frozen));
		if (!roster)
			continue;

		struct wanted_job wanted = job_wanted(job);
		text_list unknown = { 0 };
		struct job_layout layout = roster_place(roster, &wanted, &arena, &unknown);
		json_t *names = json_array();

		describe_unknown_hosts(job->id, &unknown, names);
		json_object_update_new(entry,
				       json_pack("{sI so}", "rails", (json_int_t)layout.rails,
						 "unknown_hosts", names));
		VEC_PUSH(&layouts, layout);
	}
	if (roster)
		roster_destroy(roster);
	if (layouts.count && scene->has_tables)
		add_forecasts(scene->subnet, &layouts, result);
	return result;
}
