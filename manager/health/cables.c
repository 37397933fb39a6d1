/* `ibfm cables`, and `ibfm cables test`. */
#include "report/cables.h"
#include "manager/commands/report_job.h"
#include "manager/health/health.h"
#include "manager/health/reports.h"
#include "manager/maintenance/damping.h"
#include "manager/maintenance/maintenance.h"
#include "report/describe.h"

#include <inttypes.h>

enum { USUAL_SECONDS = 30, DECIDING = PHYSICAL_COUNTERS | 1 << LINK_DOWNS };

struct cable_scene {
	struct health_view view;
	cable_note_vec notes;
	const char *plan_path; /* or NULL */
	struct arena arena;
};

static void note_flapping(void *context, struct spot end, unsigned returns)
{
	VEC_PUSH(&((struct cable_scene *)context)->notes,
		 (struct cable_note){ end.guid, end.port, MAX(returns, 1) });
}

static void *gather(struct manager *manager, UNUSED const json_t *arguments)
{
	if (!health_assessment(manager))
		return NULL;

	struct cable_scene *scene = NEW(struct cable_scene);
	json_auto_t *drains = drains_list(manager);

	scene->view = health_view_take(manager);
	if (manager->policy->health.cabling_plan)
		scene->plan_path =
			arena_strdup(&scene->arena, manager->policy->health.cabling_plan);
	damping_each_cable(manager, note_flapping, scene);
	FOR_EACH_JSON (drain, drains) {
		const char *reason = json_get_text(drain, "reason");

		VEC_PUSH(&scene->notes,
			 (struct cable_note){ strtoull(json_get_text(drain, "node_guid"), NULL, 16),
					      json_get_integer(drain, "port"),
					      .routes = json_get_integer(drain, "routes"),
					      .text = arena_printf(&scene->arena, "%s by %s%s%s",
								   json_get_text(drain, "state"),
								   json_get_text(drain, "user"),
								   *reason ? ": " : "", reason) });
	}
	return scene;
}

static json_t *build(struct report *report)
{
	SCRATCH struct cable_scene *scene = report->detail;

	if (!scene)
		return json_pack("{ss}", "error", "the manager's role has changed meanwhile");
	health_view_complete(&scene->view);

	struct cabling_plan plan = { 0 };
	struct error error;
	bool is_read = !scene->plan_path || cabling_plan_load(&plan, scene->plan_path, &error);
	json_t *result =
		report_cables(scene->view.survey, scene->view.census, &scene->notes, &plan);

	if (!is_read)
		json_object_set_new(result, "warnings", json_pack("[o]", json_text(error.text)));
	cabling_plan_free(&plan);
	health_view_free(&scene->view);
	VEC_FREE(&scene->notes);
	arena_free(&scene->arena);
	return result;
}

void serve_cables(void *manager, struct command_call *call)
{
	struct error error;

	if (health_is_judged_here(manager, &error))
		report_later(manager, (struct report){ call, build, .gather = gather });
	else
		command_fail(call, COMMAND_REFUSED, "%s", error.text);
}

/* The test reads both ends, waits, and reads them again. It is a change, since a new cable that
 * passes is rid of the old one's errors. */
struct cable_test {
	struct spot ends[2];
	enum { READING_FIRST, WAITING, READING_AGAIN } phase;
	usec_t phase_began, span;
	usec_t down_at; /* the last before the test */
	uint64_t first[2][COUNTERS];
};

static bool check_test(struct change *change)
{
	struct cable_test *test = change->own;
	const char *place = json_get_text(change->arguments, "place");
	json_int_t seconds = json_get_integer(change->arguments, "seconds");
	uint32_t index;

	if (!health_is_judged_here(change->manager, &change->error))
		return false;
	if (!change->manager->policy->health.enabled)
		return REFUSE(change, "no counters are read, since health.enabled is false");
	if (json_get_flag(change->arguments, "clear") && change->manager->role != ROLE_MASTER)
		return REFUSE(change, "an observer clears no counters");

	const struct fabric *fabric = change->manager->published->fabric;
	if (!fabric_resolve_cable_end(fabric, place, &index, &change->error))
		return false;

	const struct port *port = fabric_port(fabric, index), *peer = port_peer(fabric, port);
	if (!peer)
		return REFUSE(change, "%s has no link", port_label(fabric, port).text);
	*test = (struct cable_test){ { spot_of(fabric, port), spot_of(fabric, peer) },
				     .span = (seconds ? seconds : USUAL_SECONDS) * SECONDS };
	/* A wait is looked at after an eighth of its length. */
	change->timeout += test->span + test->span / 2;
	change_report(change, json_pack("{so so sI}", "a", port_reference_json(fabric, port), "b",
					port_reference_json(fabric, peer), "seconds",
					(json_int_t)(test->span / SECONDS)));
	return true;
}

static void read_ends(struct change *change)
{
	struct cable_test *test = change->own;

	test->phase_began = clock_now(change->manager->clock);
	for (int end = 0; end < 2; end++)
		poller_examine_node(health_poller(change->manager), test->ends[end].guid,
				    json_get_flag(change->arguments, "clear"), NULL, NULL);
}

static const struct port_counters *counters_of(const struct change *change, int end)
{
	const struct spot *spot = &((struct cable_test *)change->own)->ends[end];

	return poller_port(health_poller(change->manager), spot->guid, spot->port);
}

static bool both_were_read(const struct change *change)
{
	for (int end = 0; end < 2; end++)
		if (!counters_of(change, end) ||
		    counters_of(change, end)->read_at <=
			    ((struct cable_test *)change->own)->phase_began)
			return false;
	return true;
}

static usec_t last_seen_down(const struct change *change)
{
	const struct port_errors *errors = counters_of(change, 0)->errors;

	return errors ? errors->down_at : 0;
}

static void add_fault(struct error *faults, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_fault(struct error *faults, const char *format, ...)
{
	struct error fault;

	FORMAT_ARGUMENTS(fault.text, format);
	error_set(faults, "%s%s%s", faults->text, *faults->text ? "; " : "", fault.text);
}

static void judge_end(const struct change *change, int end, const struct port *port,
		      struct error *faults)
{
	const struct port_counters *counters = counters_of(change, end);
	const uint64_t *first = ((struct cable_test *)change->own)->first[end];
	struct name label = port_label(change->manager->published->fabric, port);
	double ratio = correction_ratio(port->rate, counters->corrections);

	FOR_EACH_COUNTER (i, DECIDING)
		if (counters->totals[i] > first[i])
			add_fault(faults, "%s of %s rose by %" PRIu64, counter_name(i), label.text,
				  counters->totals[i] - first[i]);
	if (ratio >= correction_limit(port->rate))
		add_fault(faults, "%s needs %.1e of its bits corrected", label.text, ratio);
	if (counters->saturated & PHYSICAL_COUNTERS)
		add_fault(faults, "a counter of %s is stuck at its maximum, so test with --clear",
			  label.text);
}

/* A cable that has not been out of its ports is the one that had the errors. */
static bool forgive_if_changed(struct change *change)
{
	struct cable_test *test = change->own;
	usec_t wall = clock_wall(change->manager->clock);
	bool was_out = wall - last_seen_down(change) < HOUR;

	for (int end = 0; end < 2; end++)
		was_out |=
			port_counters_recent(counters_of(change, end), 1 << LINK_DOWNS, wall) > 0;
	if (!was_out)
		return false;
	for (int end = 0; end < 2; end++)
		poller_forgive(health_poller(change->manager), test->ends[end].guid,
			       test->ends[end].port);
	damping_forgive(change->manager, test->ends[0]);
	if (fabric_port(change->manager->published->fabric,
			fabric_find_port(change->manager->published->fabric, test->ends[0].guid,
					 test->ends[0].port))
		    ->avoid &
	    AVOID_DAMPED)
		manager_replan(change->manager);
	health_assess_soon(change->manager);
	return true;
}

static enum change_verdict conclude(struct change *change, const struct port *port)
{
	const struct cable_test *test = change->own;
	const struct fabric *fabric = change->manager->published->fabric;
	struct link_rate possible = cable_possible_rate(fabric, port);
	struct error faults = { "" };

	if (last_seen_down(change) != test->down_at)
		add_fault(&faults, "its link went down");
	if (link_nominal_mbps(port->rate) < link_nominal_mbps(possible))
		add_fault(&faults, "it runs at %s, though both ends support %s",
			  link_rate_text(port->rate).text, link_rate_text(possible).text);
	judge_end(change, 0, port, &faults);
	judge_end(change, 1, port_peer(fabric, port), &faults);
	change_announce(change,
			(struct event){ LOG_LEVEL_INFO, "cable-tested", test->ends[0].guid,
					test->ends[0].port, test->ends[1].guid },
			"the cable in %s is %s%s", port_label(fabric, port).text,
			*faults.text ? "not clean: " : "clean", faults.text);
	change_report(change, json_pack("{sb ss sb}", "clean", !*faults.text, "rate",
					link_rate_text(port->rate).text, "drained",
					(port->avoid & AVOID_DRAINED) != 0));
	if (*faults.text)
		return FAILED(change, "the cable is not clean: %s", faults.text);
	change_report(change, json_pack("{sb}", "errors_forgotten", forgive_if_changed(change)));
	return CHANGE_CONFIRMED;
}

static enum change_verdict go_on(struct change *change)
{
	struct cable_test *test = change->own;
	const struct fabric *fabric = change->manager->published->fabric;

	if (!spot_equals(spot_peer(fabric, test->ends[0]), test->ends[1])) {
		change_report(change, json_pack("{sb}", "clean", false));
		return FAILED(change, "the cable is not clean: its link went down");
	}
	if (test->phase != WAITING && !both_were_read(change))
		return PENDING(change, "its ends have not told their counters");
	if (test->phase == READING_AGAIN)
		return conclude(change,
				fabric_port(fabric, fabric_find_port(fabric, test->ends[0].guid,
								     test->ends[0].port)));
	if (test->phase == READING_FIRST) {
		for (int end = 0; end < 2; end++)
			memcpy(test->first[end], counters_of(change, end)->totals,
			       sizeof(test->first[end]));
		test->down_at = last_seen_down(change);
		test->phase = WAITING;
	} else if (clock_now(change->manager->clock) - test->phase_began >= test->span) {
		test->phase = READING_AGAIN;
		read_ends(change);
	}
	return PENDING(change, "the test has not ended");
}

const struct change_type test_cable_change = { sizeof(struct cable_test), .urgent = true,
					       .stores_nothing = true,	  .check = check_test,
					       .enact = read_ends,	  .confirm = go_on };
