/* The verdict against the simulator's truth, during storms and after them. */
#include "fabric/names.h"
#include "tests/perf/on_call.h"
#include "tests/storm/storm.h"

/* As docs/on-call.md states them. */
#define TIME_TO_DETECT (60 * SECONDS)
#define TIME_TO_CLEAR (300 * SECONDS)

static struct {
	struct storm *storm;
	struct timer timer;
	usec_t *bad_since; /* by port; or 0 */
} watch;

static bool is_down(const struct rig *rig, uint32_t port)
{
	return sim_port(rig->sim, port)->state == SMA_DOWN;
}

/* A storm's configuration may limit links to EDR, and its faults go below that. */
static bool is_slow(const struct rig *rig, uint32_t port)
{
	return !is_down(rig, port) && sim_port(rig->sim, port)->rate.speed < SPEED_EDR;
}

/* As one stays when its limit is lifted, until it trains again. */
static bool some_link_is_limited(const struct rig *rig)
{
	VEC_FOREACH (port, &rig->fabric->ports)
		if (port->peer != NO_INDEX &&
		    sim_port(rig->sim, port_index(rig->fabric, port))->rate.speed <
			    port->rate.speed)
			return true;
	return false;
}

static bool is_bad(const struct rig *rig, uint32_t port)
{
	const struct sim_faults *faults =
		sim_faults(rig->sim, fabric_port(rig->fabric, port)->node);

	return is_down(rig, port) || is_slow(rig, port) || (faults->silent && !faults->attribute);
}

static void look(UNUSED void *context)
{
	struct rig *rig = watch.storm->rig;
	usec_t now = clock_now(&rig->clock);
	const struct port *old = NULL;

	VEC_FOREACH (port, &rig->fabric->ports) {
		usec_t *since = &watch.bad_since[port_index(rig->fabric, port)];

		if (port->peer == NO_INDEX || !is_bad(rig, port_index(rig->fabric, port)))
			*since = 0;
		else if (!*since)
			*since = now;
		else if (now - *since >= TIME_TO_DETECT)
			old = port;
	}
	VEC_FOREACH (each, &rig->managers) {
		json_auto_t *status =
			old && (*each)->manager ? manager_status((*each)->manager) : NULL;

		REQUIRE(strcmp(json_get_text(status, "verdict"), "healthy") != 0,
			"it says healthy, though %s has long been bad",
			port_label(rig->fabric, old).text);
	}
	timer_start(&watch.timer, SECONDS);
}

/* These speak of the last hour, and so stay for a while. */
static bool is_memory(const char *kind)
{
	return strstr(
		" link-errors link-unstable link-flapping link-damped switch-flapping trap-flood "
		"join-refused ",
		kind);
}

/* A storm's reloads leave these behind. */
static bool is_of_configuration(const struct rig *rig, const char *kind)
{
	return strstr(" plan partitions-held configuration-differs ", kind) ||
	       (!strcmp(kind, "link-degraded") && some_link_is_limited(rig));
}

static void require_only_memories(struct rig *rig)
{
	VEC_FOREACH (each, &rig->managers) {
		REQUIRE(strcmp(verdict_of(*each), "unknown") != 0, "%s", status_text(*each));
		FOR_EACH_JSON (problem, problems_of(*each))
			REQUIRE(is_memory(json_get_text(problem, "kind")) ||
					is_of_configuration(rig, json_get_text(problem, "kind")),
				"nothing is wrong, but: %s", rig_text(rig, problem));
	}
}

static bool names(struct rig_manager *manager, const char *kind, uint32_t index)
{
	const struct fabric *fabric = manager->rig->fabric;
	json_auto_t *guid = json_guid(port_node(fabric, fabric_port(fabric, index))->guid);

	FOR_EACH_JSON (problem, problems_of(manager))
		if (strstr(json_get_text(problem, "kind"), kind) &&
		    (json_equal(guid, json_object_get(problem, "guid")) ||
		     json_equal(guid, json_object_get(problem, "peer_guid"))))
			return true;
	return false;
}

/* One fault that lasts, and a manager that restarts at some moment near it. */
static void require_lasting_fault_named(struct storm *storm)
{
	struct rig *rig = storm->rig;
	unsigned way = random_below(&storm->random, 3);
	uint32_t host = storm->hosts.items[storm->hosts.count - 1],
		 port = way ? storm_pick(storm, &storm->trunks) : host;

	if (way == 2)
		sma_count(sim_port(rig->sim, port), SMA_RCV_ERRORS, 5000);
	else if (way)
		sim_degrade(rig->sim, port, (struct link_rate){ 1, SPEED_SDR });
	else
		sim_unlink(rig->sim, port);
	rig_run(rig, MILLISECONDS << random_below(&storm->random, 15));

	struct rig_manager *master = rig_master(rig);
	rig_kill(master);
	storm_start_manager(storm, master);
	rig_run(rig, TIME_TO_DETECT + SECONDS);
	VEC_FOREACH (each, &rig->managers)
		REQUIRE(names(*each,
			      way == 2 ? "link-errors"
			      : way    ? "link-degraded"
				       : "missing",
			      port),
			"%s is not named: %s",
			port_label(rig->fabric, fabric_port(rig->fabric, port)).text,
			status_text(*each));
	sim_heal(rig->sim);
}

/* A storm's own faults are too short to grow old. */
static void pull_for_long(struct storm *storm)
{
	uint32_t port = storm_pick(storm, &storm->trunks);

	safety_disturb_cable(storm->safety, port, 2 * TIME_TO_DETECT);
	sim_unlink(storm->rig->sim, port);
	safety_take_stock(storm->safety);
	rig_run(storm->rig, TIME_TO_DETECT + 5 * SECONDS);
	sim_relink(storm->rig->sim, port);
	watch.bad_since[port] = watch.bad_since[fabric_port(storm->rig->fabric, port)->peer] = 0;
	safety_take_stock(storm->safety);
}

static bool has_stuck_counter(const struct rig *rig)
{
	for (uint32_t port = 0; port < rig->fabric->ports.count; port++)
		if (sim_port(rig->sim, port)->counters &&
		    sim_port(rig->sim, port)->counters[SMA_SYMBOL_ERRORS] >= UINT16_MAX)
			return true;
	return false;
}

TEST_SEEDS(the_verdict_agrees_with_the_truth, storm_seed_count(8))
{
	struct storm_options options = { .managers = 1 + seed % 2, .extra_fault = pull_for_long };
	struct storm *storm = watch.storm = storm_begin(storm_seed(seed), &options);
	struct rig *rig = storm->rig;
	struct error error;

	/* What was never seen is in no inventory. */
	rig_settle(rig);
	watch.bad_since = NEW_ARRAY(usec_t, rig->fabric->ports.count);
	timer_init(&watch.timer, &rig->clock, look, NULL);
	look(NULL);
	REQUIRE(storm_round(storm, &error), "%s", error.text);
	rig_run(rig, TIME_TO_CLEAR);
	require_only_memories(rig);
	if (seed % 4 == 0) {
		rig_run(rig, HOUR);

		bool is_left = has_stuck_counter(rig);
		FOR_EACH_JSON (problem, problems_of(rig->first))
			is_left |= is_of_configuration(rig, json_get_text(problem, "kind"));
		REQUIRE_VERDICT(rig->first, is_left ? "degraded" : "healthy");
	}
	require_lasting_fault_named(storm);
	timer_stop(&watch.timer);
	free(watch.bad_since);
	storm_end(storm);
}
