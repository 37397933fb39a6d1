#include "tests/storm/storm.h"

#include "base/parallel.h"
#include "fabric/names.h"
#include "mad/wire/ib.h"
#include "manager/core/feature.h"

#include <inttypes.h>

enum { FEWEST_FAULTS = 8, MOST_FAULTS = 32, HIGHEST_PRESET_LID = 250, LAST_GROUP = 7 };

/* From the last fault: two rounds of the audit, a hold, a back-off and an election. */
#define DEADLINE (90 * SECONDS)
#define QUIET_SPELL (25 * SECONDS)

static const char *const shapes[] = {
	"fattree2 4",	 "fattree2 6 4",  "fattree2 8 3",    "fattree3 4",	"fattree3 4 3",
	"torus 3 3 1 1", "torus 2 2 2 2", "dragonfly 2 1 2", "dragonfly 3 1 1", "dragonfly+ 2 3",
	"random 8 3 1",	 "random 10 4 2", "ring 5 2",	     "ring 6 1",
};

#define ALWAYS "sweep: {audit-period: 20s}\ndamping: {hold: 5s, hold-max: 20s}\n"
#define PARTITIONS "partitions:\n  - {name: default, pkey: 0x7fff, full: [all]}\n"

static const char *const configurations[] = {
	ALWAYS,
	ALWAYS "routing: {engine: updown}\n",
	ALWAYS "routing: {engine: general}\n",
	ALWAYS PARTITIONS "  - {name: a, pkey: 0x10, full: ['h[0-3]'], limited: ['h[4-5]']}\n",
	ALWAYS PARTITIONS "  - {name: b, pkey: 0x11, full: [all-hosts]}\n",
	ALWAYS "qos: {classes: [{name: a, share: 70%, sl: 3}]}\nsubnet: {max-vls: 2}\n",
	ALWAYS "subnet: {link-limits: [{speed: EDR}]}\n",
};

void storm_say(const struct storm *storm, const char *format, ...)
{
	char text[256];

	FORMAT_ARGUMENTS(text, format);
	log_info("storm %.6f: %s", (double)clock_now(&storm->rig->clock) / SECONDS, text);
}

void storm_configure(struct storm *storm, unsigned nth)
{
	nth %= ARRAY_LENGTH(configurations);
	storm_say(storm, "configuration %u", nth);
	VEC_FOREACH (manager, &storm->rig->managers)
		rig_write_config(*manager, configurations[nth]);
}

static void drop_answer(struct command_call *call, enum command_status status, json_t *result)
{
	if (status != COMMAND_OK)
		log_info("storm: refused: %s", json_get_text(result, "error"));
	json_decref(result);
	json_decref((json_t *)call->arguments);
	free(call);
}

void storm_call(struct storm *storm, const char *name, json_t *arguments)
{
	struct rig_manager *master = rig_master(storm->rig);

	if (!master) {
		json_decref(arguments);
		return;
	}

	SCRATCH char *text = json_dumps(arguments, 0);
	storm_say(storm, "ibfm %s %s", name, text);

	struct command_call *call = NEW(struct command_call);
	*call = (struct command_call){ arguments, "storm", drop_answer };
	manager_command(master->manager, name, call);
}

void storm_command(struct storm *storm, const char *name, const char *place)
{
	storm_call(storm, name, json_pack("{ss*}", "place", place));
}

static struct safety *watching;

static void note_plan(UNUSED void *state, const struct plan *plan, UNUSED const struct error *error)
{
	if (plan)
		safety_note_plan(watching, plan);
}

void storm_start_manager(struct storm *storm, struct rig_manager *manager)
{
	static const struct feature witness = { .planned = note_plan };

	storm_say(storm, "start a manager on %s",
		  port_node(storm->rig->fabric, fabric_port(storm->rig->fabric, manager->port))
			  ->description);
	rig_start(manager);
	manager_add_feature(manager->manager, &witness);
	shortcuts_watch(manager->manager, &storm->shortcuts);
	if (storm->options->started)
		storm->options->started(manager);
}

/* LIDs are scattered over several blocks of the tables, as in a fabric with a past. */
static void survey_fabric(struct storm *storm)
{
	const struct fabric *fabric = storm->rig->fabric;

	VEC_FOREACH (port, &fabric->ports) {
		uint32_t index = port_index(fabric, port);

		if (port_is_end(fabric, port) && random_below(&storm->random, 2))
			sim_end_port(storm->rig->sim, index)->lid =
				random_below(&storm->random, HIGHEST_PRESET_LID);
		if (port_is_host(fabric, port))
			VEC_PUSH(&storm->hosts, index);
		else if (port_is_end(fabric, port))
			VEC_PUSH(&storm->switches, port->node);
		else if (port_peer_switch(fabric, port) != NO_INDEX)
			VEC_PUSH(&storm->trunks, index);
	}
}

/* In two storms of three, most nodes are real devices of one kind or another. */
static void mix_devices(struct storm *storm, uint64_t seed)
{
	struct random random = { hash_mix(~seed) };

	for (uint32_t node = 0; seed % 3 && node < storm->rig->fabric->nodes.count; node++) {
		const struct sma_profile *profile;

		do
			profile = sma_profile_at(random_below(&random, 8));
		while (profile && profile->type != sim_node(storm->rig->sim, node)->type);
		if (profile)
			sim_change_profile(storm->rig->sim, node, profile);
	}
	rig_run(storm->rig, seed % 3 ? 10 * MILLISECONDS : 0);
}

static void set_up(struct storm *storm, uint64_t seed)
{
	char recipe[96];

	snprintf(recipe, sizeof(recipe), "%s --seed %" PRIu64 "%s",
		 shapes[seed % ARRAY_LENGTH(shapes)], seed,
		 random_below(&storm->random, 2) ? " --shuffle" : "");
	storm->rig = rig_create(recipe, seed);
	storm_say(storm, "%s", recipe);
	mix_devices(storm, seed);
	survey_fabric(storm);
	watching = storm->safety = safety_create(storm->rig);
	REQUIRE(storm->hosts.count > storm->options->managers, "too many managers");
	random_shuffle(&storm->random, storm->hosts.items, storm->hosts.count);
	for (unsigned i = 0; i < MAX(storm->options->managers, 1); i++) {
		struct rig_manager *manager = rig_add_manager(storm->rig, NULL);

		manager->port = storm->hosts.items[i];
		manager->workers.duration = (usec_t)100 << random_below(&storm->random, 10);
	}
	storm_configure(storm, 0);
	VEC_FOREACH (manager, &storm->rig->managers)
		storm_start_manager(storm, *manager);
}

static bool is_safe(struct storm *storm, struct error *error)
{
	if (storm->shortcuts.objection.text[0])
		return FAIL(error, "%s", storm->shortcuts.objection.text);
	if (safety_objection(storm->safety))
		return FAIL(error, "%s", safety_objection(storm->safety));
	return !storm->options->invariant || storm->options->invariant(storm->rig, error);
}

/* Short pauses land in the middle of a repair; long ones let the watch stop making excuses. */
static bool rage(struct storm *storm, struct error *error)
{
	unsigned faults = FEWEST_FAULTS + random_below(&storm->random, MOST_FAULTS - FEWEST_FAULTS);

	for (unsigned i = 0; i < faults; i++) {
		usec_t least = (usec_t)64 << random_below(&storm->random, 20);

		rig_run(storm->rig, least + random_below(&storm->random, least));
		if (!is_safe(storm, error))
			return false;
		storm_strike(storm);
		if (storm->options->after_fault)
			storm->options->after_fault(storm);
	}
	return true;
}

/* A command to end maintenance may have come while there was no master, or no way to the switch. */
static bool end_maintenance(struct storm *storm)
{
	json_t *drains =
		json_object_get(rig_command(rig_master(storm->rig), "maintenance", NULL), "drains");
	json_t *drain;
	size_t index;

	json_array_foreach (drains, index, drain) {
		bool disabled = !strcmp(json_get_text(drain, "state"), "disabled");
		int port = (int)json_get_integer(drain, "port");
		char place[32];

		snprintf(place, sizeof(place), port ? "%s:%d" : "%s",
			 json_get_text(drain, "node_guid"), port);
		storm_command(storm, disabled ? "port enable" : "undrain", place);
	}
	return !json_array_size(drains);
}

/* A sweep may be under way at any one moment. */
static void await_settling(struct rig *rig)
{
	usec_t limit = clock_now(&rig->clock) + 1 * SECONDS;

	while (rig_master(rig) && !manager_settled(rig_master(rig)->manager) &&
	       clock_step(&rig->clock, limit))
		continue;
}

static bool is_whole(struct storm *storm, struct error *error)
{
	await_settling(storm->rig);

	const struct rig_manager *master = rig_master(storm->rig);
	const struct fabric *fabric = storm->rig->fabric;

	if (!master)
		return FAIL(error, "there is not exactly one master");
	if (!manager_settled(master->manager))
		return FAIL(error, "the manager has not settled");
	if (!end_maintenance(storm))
		return FAIL(error, "a drain cannot be ended");
	if (master->manager->unresponsive_nodes)
		return FAIL(error, "%u nodes are still sick", master->manager->unresponsive_nodes);
	VEC_FOREACH (port, &fabric->ports)
		if (port->peer != NO_INDEX &&
		    sim_port(storm->rig->sim, port_index(fabric, port))->state != SMA_ACTIVE)
			return FAIL(error, "%s is not Active", port_label(fabric, port).text);
	return rig_sound(storm->rig, error);
}

static bool converge(struct storm *storm, struct error *error)
{
	struct rig *rig = storm->rig;
	usec_t deadline = clock_now(&rig->clock) + DEADLINE;

	storm_say(storm, "the faults stop");
	storm_abate(storm);
	while (clock_now(&rig->clock) <= deadline) {
		rig_run(rig, 5 * SECONDS);
		if (!is_whole(storm, error))
			continue;

		uint64_t sets = rig_counters(rig)->sets;
		rig_run(rig, QUIET_SPELL);
		if (rig_counters(rig)->sets == sets && is_whole(storm, error))
			return true;
		error_set(error, "Sets keep coming");
	}
	return FAIL(error, "%d s after the last fault, %s", (int)(DEADLINE / SECONDS), error->text);
}

static bool count_multicast(void *count, const struct sim_packet *packet)
{
	*(unsigned *)count += packet->destination_qp == SIM_MULTICAST_QP;
	return false;
}

/* Returns the group's MLID, or 0. */
static uint16_t join(struct storm *storm, uint32_t host)
{
	uint8_t mad[MAD_BYTES];

	storm_write_membership(storm, mad, host, LAST_GROUP, true);

	struct rig_answer *answer = rig_ask(storm->rig, host, NULL, mad, sizeof(mad));
	size_t offset = offsetof(ib_sa_mad_t, data) + offsetof(ib_member_rec_t, mlid);
	uint16_t mlid = answer && !answer->header.status ? get_be16(answer->bytes + offset) : 0;

	free(answer);
	return mlid;
}

static bool multicast_works(struct storm *storm, struct error *error)
{
	static const struct sim_host_ops ops = { .receive = count_multicast };
	struct sim_packet packet = { .pkey = 0xffff, .destination_qp = SIM_MULTICAST_QP };
	struct sim_host *members[SAFETY_MAX_NODES];
	size_t count = storm->hosts.count;
	unsigned received = 0;

	VEC_FOREACH (host, &storm->hosts)
		if (!(packet.dlid = join(storm, *host)))
			return FAIL(error, "afterwards, a join fails");
	rig_run(storm->rig, 2 * SECONDS);
	for (size_t i = 0; i < count; i++)
		members[i] = sim_attach(storm->rig->sim, storm->hosts.items[i], &ops, &received);
	for (size_t i = 0; i < count; i++)
		sim_send(members[i], &packet);
	rig_run(storm->rig, 1 * MILLISECONDS);
	for (size_t i = 0; i < count; i++)
		sim_detach(members[i]);
	return received == count * (count - 1) ||
	       FAIL(error, "afterwards, %zu members get %u multicast packets", count, received);
}

struct storm *storm_begin(uint64_t seed, const struct storm_options *options)
{
	struct storm *storm = NEW(struct storm);

	*storm = (struct storm){ .random = { hash_mix(seed) }, .options = options };
	parallel_set_threads(1);
	set_up(storm, seed);
	return storm;
}

bool storm_round(struct storm *storm, struct error *error)
{
	bool passed = rage(storm, error) && converge(storm, error) && multicast_works(storm, error);

	return (is_safe(storm, error) && passed) ||
	       FAIL(error, "storm %" PRIu64 ": %s", storm->rig->seed, error->text);
}

void storm_end(struct storm *storm)
{
	storm_say(storm, "%u Sets were watched; %u plans kept settings, %u were proved in part",
		  safety_checks(storm->safety), storm->shortcuts.settled,
		  storm->shortcuts.proved_in_part);
	storm_abate(storm);
	safety_destroy(storm->safety);
	rig_destroy(storm->rig);
	VEC_FREE(&storm->hosts);
	VEC_FREE(&storm->switches);
	VEC_FREE(&storm->trunks);
	free(storm);
}

bool storm_run(uint64_t seed, const struct storm_options *options, struct error *error)
{
	struct storm *storm = storm_begin(seed, options);
	bool passed = storm_round(storm, error);

	storm_end(storm);
	return passed;
}

int storm_seed_count(int usual)
{
	const char *count = getenv("STORM_SEEDS");

	return count ? (int)strtol(count, NULL, 10) : usual;
}

uint64_t storm_seed(int run)
{
	const char *first = getenv("STORM_FIRST");

	return (first ? strtoull(first, NULL, 10) : 0) + run;
}
