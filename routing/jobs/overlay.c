#include "routing/jobs/overlay.h"

#include "routing/jobs/tune.h"
#include "routing/repair/home.h"
#include "routing/repair/mend.h"
#include "routing/repair/order.h"

/* Ways that one plan may seek for all-to-alls, since the next repair waits for it. */
#define WORK 400e3

struct overlay {
	struct ledger *ledger;
	const job_layout_vec *jobs;
	const struct reroute_input *input;
	struct reroute *reroute;
	struct graph graph;
	struct arena arena;

	uint64_t *owners; /* by LID: as they are to be */
	bool *ended;	  /* by LID: its ordinary routes come back */
	bool any_ended, any_due;
	uint8_t **freedoms;	 /* by job and place; NULL for a job that stays as it is */
	bool *has_all_to_all;	 /* by job */
	struct tables *ordinary; /* the installed tables, without the jobs that have ended */
	struct tables *tuned;
	struct survey survey; /* of `ordinary`, and with the turns of `tuned` too */
};

bool overlay_may_go_on(struct ledger *ledger, const struct ledger *past,
		       const struct reroute_input *input, const struct reroute *reroute)
{
	if (input->repair_only || reroute->order.stops_short)
		return false;
	ledger->defers =
		!input->previous || (reroute->order.writes.count && !(past && past->defers));
	return !ledger->defers && !input->previous->doubts.count;
}

static bool is_host(const struct overlay *overlay, unsigned lid)
{
	return overlay->graph.destinations[lid].kind == TO_HOST;
}

/* The first job that has a host gets its routes. Those to storage serve all jobs. */
static void choose_owners(struct overlay *overlay)
{
	const struct fabric *fabric = overlay->graph.fabric;

	for (size_t i = overlay->jobs->count; i--;) {
		const struct job_layout *job = &overlay->jobs->items[i];

		for (uint32_t place = 0; job->size > 1 && place < layout_ports(job); place++)
			overlay->owners[job->lids[place]] = job->identity;
	}
	VEC_FOREACH (port, &overlay->input->options->storage)
		overlay->owners[fabric_port(fabric, *port)->lid] = OWNER_NONE;
	overlay->owners[0] = OWNER_NONE;
}

/* The entries for a host that is away wait until it is back, and so may keep their owner. */
static void find_ended(struct overlay *overlay)
{
	const struct ledger *ledger = overlay->ledger;

	for (unsigned lid = 1; lid <= overlay->graph.top_lid; lid++) {
		bool ended = is_host(overlay, lid) && ledger->owners[lid] &&
			     ledger->owners[lid] != overlay->owners[lid];

		overlay->ended[lid] = ended;
		overlay->any_ended |= ended;
		overlay->any_due |= ended && !(ledger->flags[lid] & CLAIM_STUCK);
	}
}

/* A host that arrives late also sends to those that were there. */
static uint8_t *find_freedom(struct overlay *overlay, const struct job_layout *job)
{
	const struct ledger *ledger = overlay->ledger;
	uint8_t *freedom = ARENA_NEW(&overlay->arena, uint8_t, layout_ports(job));
	bool grows = false, moves = false;

	for (uint32_t place = 0; place < layout_ports(job); place++)
		grows |= overlay->owners[job->lids[place]] == job->identity &&
			 ledger->owners[job->lids[place]] != job->identity;
	for (uint32_t place = 0; place < layout_ports(job); place++) {
		uint16_t lid = job->lids[place];

		if (overlay->owners[lid] != job->identity)
			continue;
		if (ledger->owners[lid] != job->identity)
			freedom[place] = MOVES;
		else if (grows || ledger->flags[lid] & CLAIM_DISTURBED)
			freedom[place] = MOVES_FOR_RINGS;
		moves |= freedom[place] != STAYS;
	}
	overlay->any_due |= moves;
	return moves ? freedom : NULL;
}

/* The master before us knew the ordinary routes. The engines make the same again. */
static void find_ordinary_routes(struct overlay *overlay)
{
	const struct reroute_input *input = overlay->input;
	struct routing fresh;

	if (routing_compute(input->fabric, input->options, &fresh, &(struct error){ 0 })) {
		reroute_set_home(overlay->reroute, home_create(&overlay->graph, fresh.tables));
		tables_release(fresh.tables);
	}
	overlay->ledger->inherited = false;
}

/* While a job has routes, the turns of those that it replaced stay in the set, so that no later job
 * bars their way back. */
static void survey_without_ended(struct overlay *overlay, const bool *stays)
{
	const struct tables *installed = overlay->reroute->routing.tables;
	struct survey_scope scope = { .trusted_lids = stays, .skips_health = true };
	bool any_held = false;

	for (unsigned lid = 1; lid <= overlay->graph.top_lid; lid++)
		any_held |= stays[lid] && overlay->ledger->owners[lid];
	if (!any_held) {
		survey_tables(&overlay->survey, &overlay->graph, overlay->ordinary, scope);
		return;
	}
	reroute_survey(overlay->reroute, &overlay->graph, &overlay->survey);
	overlay->survey.scope = scope;
	for (unsigned lid = 1; lid <= overlay->graph.top_lid; lid++)
		if (!stays[lid])
			survey_load_lid(&overlay->survey, installed, lid, -1);
}

/* Routes that lead into a missing cable, or that would close a credit loop, are mended. */
static bool take_back_ended(struct overlay *overlay)
{
	const struct graph *graph = &overlay->graph;
	const struct tables *installed = overlay->reroute->routing.tables;
	bool *stays = ARENA_NEW(&overlay->arena, bool, installed->stride);
	struct mending mending = {
		.tables = overlay->ordinary = tables_resized(installed, installed->top_lid),
		.is_new = ARENA_NEW(&overlay->arena, bool, installed->stride),
		.keeps_gaps = memset(ARENA_NEW(&overlay->arena, bool, graph->switch_count), true,
				     graph->switch_count),
	};

	for (unsigned lid = 0; lid < installed->stride; lid++)
		stays[lid] = !overlay->ended[lid];
	home_restore(reroute_home(overlay->reroute), graph, overlay->ordinary, stays);
	survey_without_ended(overlay, stays);
	for (unsigned lid = 1; lid <= graph->top_lid; lid++)
		overlay->survey.health[lid] = stays[lid] ? LID_SOUND : LID_DAMAGED;
	if (!overlay->survey.has_credit_loop && mend_tables(&overlay->survey, &mending))
		return true;
	survey_free(&overlay->survey);
	tables_release(overlay->ordinary);
	return false;
}

static void start_from_ordinary(struct overlay *overlay)
{
	if (overlay->any_ended && take_back_ended(overlay))
		return;
	overlay->ordinary = tables_retain(overlay->reroute->routing.tables);
	reroute_survey(overlay->reroute, &overlay->graph, &overlay->survey);
}

static bool is_new(const struct overlay *overlay, size_t index)
{
	return overlay->freedoms[index] &&
	       memchr(overlay->freedoms[index], MOVES, layout_ports(&overlay->jobs->items[index]));
}

static void tune_jobs(struct overlay *overlay)
{
	const job_layout_vec *jobs = overlay->jobs;
	struct traffic traffic =
		traffic_create(&overlay->arena, &overlay->graph, overlay->tuned, jobs);
	struct tuner *tuner = tuner_create(
		&(struct tuning){ overlay->tuned, overlay->ordinary, &overlay->survey, &traffic });
	double new_ports = 1;

	traffic_add_storage(&traffic, &overlay->input->options->storage);
	for (size_t i = 0; i < jobs->count; i++)
		if (is_new(overlay, i))
			new_ports += layout_ports(&jobs->items[i]);
		else
			traffic_add_job(&traffic, &jobs->items[i], 1);
	for (size_t i = 0; i < jobs->count; i++) {
		const struct job_layout *job = &jobs->items[i];

		if (!overlay->freedoms[i])
			continue;
		if (!is_new(overlay, i))
			traffic_add_job(&traffic, job, -1);
		overlay->has_all_to_all[i] = tune_job(tuner, job, overlay->freedoms[i],
						      WORK * layout_ports(job) / new_ports);
	}
	tuner_destroy(tuner);
}

/* By LID. */
static bool *find_differences(struct overlay *overlay, const struct tables *a,
			      const struct tables *b)
{
	bool *differs = ARENA_NEW(&overlay->arena, bool, a->stride);

	if (tables_are_revision_of(b, a)) {
		VEC_FOREACH (edit, &b->edits)
			differs[edit->lid] = true;
		return differs;
	}
	for (uint32_t at = 0; a != b && at < a->switch_count; at++)
		tables_compare_row(tables_row(a, at), tables_row(b, at), a->stride, differs);
	return differs;
}

static bool *find_away_from_home(struct overlay *overlay, const struct tables *tables)
{
	bool *differs = ARENA_NEW(&overlay->arena, bool, tables->stride);

	home_compare(reroute_home(overlay->reroute), &overlay->graph, tables, differs);
	return differs;
}

static enum job_outcome judge(const struct overlay *overlay, size_t index, const bool *tuned,
			      const bool *missed)
{
	const struct job_layout *job = &overlay->jobs->items[index];
	unsigned moved = 0, stuck = 0;

	for (uint32_t place = 0; place < layout_ports(job); place++) {
		uint16_t lid = job->lids[place];

		if (overlay->freedoms[index][place] == MOVES && tuned[lid])
			++*(missed[lid] ? &stuck : &moved);
	}
	if (stuck)
		return moved ? JOB_PARTLY : JOB_UNSAFE;
	if (!moved)
		return JOB_NO_GAIN;
	return overlay->has_all_to_all[index] ? JOB_ROUTED : JOB_RINGS_ONLY;
}

static void judge_jobs(struct overlay *overlay, const struct tables *reached)
{
	const bool *tuned = find_differences(overlay, overlay->ordinary, overlay->tuned),
		   *missed = find_differences(overlay, overlay->tuned, reached);
	struct ledger *ledger = overlay->ledger;

	for (size_t i = 0; i < overlay->jobs->count; i++) {
		uint64_t identity = overlay->jobs->items[i].identity;
		enum job_outcome outcome =
			is_new(overlay, i) ? judge(overlay, i, tuned, missed) : JOB_WAITS;
		bool had_routes = ledger_outcome(ledger, identity) >= JOB_ROUTED &&
				  ledger_outcome(ledger, identity) <= JOB_PARTLY;

		if (outcome != JOB_WAITS && !(had_routes && outcome == JOB_NO_GAIN))
			map_put(&ledger->outcomes, identity, outcome);
	}
}

/* While a cable is missing, routes cannot all be the home's. Its return brings them back. */
static void update_claims(struct overlay *overlay, const bool *written)
{
	struct ledger *ledger = overlay->ledger;
	bool misses = home_misses_a_cable(reroute_home(overlay->reroute), &overlay->graph);
	const bool *away = misses ? find_away_from_home(overlay, overlay->ordinary)
			   : overlay->any_ended
				   ? find_away_from_home(overlay, overlay->reroute->routing.tables)
				   : NULL;
	const bool *missed =
		find_differences(overlay, overlay->ordinary, overlay->reroute->routing.tables);

	for (unsigned lid = 1; lid <= overlay->graph.top_lid; lid++) {
		uint64_t owner = overlay->owners[lid];
		uint8_t flags = written[lid] ? CLAIM_WRITTEN : 0;

		if (!is_host(overlay, lid))
			continue;
		if (owner && owner == ledger->owners[lid]) {
			flags |= ledger->flags[lid] & CLAIM_DETOURED;
		} else if (owner) {
			flags |= misses && away[lid] ? CLAIM_DETOURED : 0;
		} else if (overlay->ended[lid] && (missed[lid] || (!misses && away && away[lid]))) {
			owner = OWNER_FORMER;
			flags |= CLAIM_STUCK;
		}
		ledger->owners[lid] = owner;
		ledger->flags[lid] = flags;
	}
	ledger->edition++;
}

static void move_routes(struct overlay *overlay)
{
	struct tables *installed = tables_retain(overlay->reroute->routing.tables);

	start_from_ordinary(overlay);
	overlay->tuned = groundwork_revise(overlay->input->groundwork, overlay->ordinary);
	if (!overlay->survey.has_credit_loop) {
		tune_jobs(overlay);
		tables_trace(overlay->tuned, installed);
		reroute_go_on(overlay->input, overlay->reroute, &overlay->survey, overlay->tuned);
	}
	judge_jobs(overlay, overlay->reroute->routing.tables);
	update_claims(overlay,
		      find_differences(overlay, installed, overlay->reroute->routing.tables));
	survey_free(&overlay->survey);
	tables_release(overlay->tuned);
	tables_release(overlay->ordinary);
	tables_release(installed);
}

/* For a job that has no routes of its own to be judged by. */
static enum job_outcome without_routes(const struct overlay *overlay, const struct job_layout *job)
{
	for (uint32_t place = 0; place < layout_ports(job); place++)
		if (overlay->owners[job->lids[place]] == job->identity)
			return JOB_NO_GAIN;
	return job->size > 1 ? JOB_SHARED : JOB_NO_GAIN;
}

/* Keeps the outcomes of the jobs that run, and gives one to each that has none. */
static void list_outcomes(struct overlay *overlay, bool barred)
{
	struct ledger *ledger = overlay->ledger;
	struct map outcomes = { 0 };

	VEC_FOREACH (job, overlay->jobs) {
		enum job_outcome before = ledger_outcome(ledger, job->identity),
				 outcome = barred		 ? JOB_BARRED
					   : before == JOB_WAITS ? without_routes(overlay, job)
								 : before;

		map_put(&outcomes, job->identity, outcome);
		ledger->edition += outcome != before;
	}
	ledger->edition += outcomes.count != ledger->outcomes.count;
	map_free(&ledger->outcomes);
	ledger->outcomes = outcomes;
}

void overlay_jobs(struct ledger *ledger, const job_layout_vec *jobs,
		  const struct reroute_input *input, struct reroute *reroute)
{
	struct overlay overlay = { ledger, jobs, input, reroute };
	const struct tables *tables = reroute->routing.tables;
	bool barred = input->fixed || reroute->routing.has_credit_loop;

	graph_init_with_lids(&overlay.graph, input->fabric, tables->top_lid);
	overlay.owners = ARENA_NEW(&overlay.arena, uint64_t, tables->stride);
	overlay.ended = ARENA_NEW(&overlay.arena, bool, tables->stride);
	overlay.freedoms = ARENA_NEW(&overlay.arena, uint8_t *, jobs->count);
	overlay.has_all_to_all = ARENA_NEW(&overlay.arena, bool, jobs->count);
	choose_owners(&overlay);
	find_ended(&overlay);
	for (size_t i = 0; i < jobs->count; i++)
		overlay.freedoms[i] = find_freedom(&overlay, &jobs->items[i]);
	if (!barred && ledger->inherited)
		find_ordinary_routes(&overlay);
	if (!barred && overlay.any_due)
		move_routes(&overlay);
	list_outcomes(&overlay, barred);
	graph_free(&overlay.graph);
	arena_free(&overlay.arena);
}
