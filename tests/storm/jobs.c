/* Storms on a busy cluster: jobs come and go, also in the middle of a repair. */
#include "fabric/names.h"
#include "tests/storm/storm.h"

enum { JOBS = 4 };

/* Some overlap with others, and some name a host twice. */
static json_t *some_hosts(struct storm *storm)
{
	const struct fabric *fabric = storm->rig->fabric;
	json_t *hosts = json_array();

	for (unsigned left = 2 + random_below(&storm->random, storm->hosts.count); left--;) {
		const struct port *port = fabric_port(fabric, storm_pick(storm, &storm->hosts));

		json_array_append_new(hosts,
				      json_string(node_name(fabric, port_node(fabric, port)).text));
	}
	return hosts;
}

static void schedule(struct storm *storm)
{
	for (unsigned left = random_below(&storm->random, 3); left--;) {
		char id[] = { (char)('1' + random_below(&storm->random, JOBS)), '\0' };
		usec_t pause = (usec_t)64 << random_below(&storm->random, 18);

		rig_run(storm->rig, pause);
		if (random_below(&storm->random, 3))
			storm_call(storm, "jobs add",
				   json_pack("{ss so}", "id", id, "hosts", some_hosts(storm)));
		else
			storm_call(storm, "jobs remove", json_pack("{ss}", "id", id));
	}
}

static void weather(uint64_t seed)
{
	struct storm_options options = { .managers = 1 + (seed % 5 == 0), .after_fault = schedule };
	struct storm *storm = storm_begin(seed, &options);
	struct error error;

	REQUIRE(storm_round(storm, &error), "%s", error.text);

	struct rig_manager *master = rig_master(storm->rig);
	const char *jobs = rig_text(storm->rig, rig_command(master, "jobs", NULL));
	REQUIRE(!strstr(jobs, "waiting"), "a job still waits: %s", jobs);

	/* Now that nothing is disturbed, the watch excuses no loss at all. */
	rig_command(master, "jobs sync", "{'job': ['9 h[0-99]'], 'wait': true}");
	rig_command(master, "jobs sync", "{'job': [], 'wait': true}");
	REQUIRE(!safety_objection(storm->safety), "%s", safety_objection(storm->safety));
	REQUIRE_SOUND(storm->rig);
	storm_end(storm);
}

TEST_SEEDS(jobs_come_and_go_safely, storm_seed_count(28))
{
	weather(storm_seed(seed));
}
