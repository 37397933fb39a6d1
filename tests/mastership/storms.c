/* Storms with three managers, which are also cut off from each other and killed at
 * chosen points. */
#include "manager/core/cycle.h"
#include "tests/mastership/managers.h"
#include "tests/storm/storm.h"

#define CRASH_POINT_PATIENCE (8 * SECONDS)

static bool in_state(const struct manager *manager, enum election_state state)
{
	return mastership_election(manager)->state == state;
}

static bool is_doing(const struct manager *manager, const char *work)
{
	return manager->role == ROLE_MASTER && !strcmp(cycle_state_name(manager->cycle), work);
}

static bool before_sending_handover(const struct manager *manager)
{
	return in_state(manager, ELECTION_HANDING_OVER);
}

static bool after_sending_handover(const struct manager *manager)
{
	const struct election *election = mastership_election(manager);

	return election->in_reserve && election->entered_at == clock_now(manager->clock);
}

static bool on_becoming_master(const struct manager *manager)
{
	return is_doing(manager, "discovering");
}

static bool while_electing(const struct manager *manager)
{
	return in_state(manager, ELECTION_DISCOVERING);
}

static bool while_adopting(const struct manager *manager)
{
	return is_doing(manager, "reading");
}

static bool while_applying(const struct manager *manager)
{
	return is_doing(manager, "applying");
}

static void hand_over(struct storm *storm)
{
	storm_command(storm, "handover", NULL);
}

static void restart_master(struct storm *storm)
{
	struct rig_manager *master = rig_master(storm->rig);

	if (master) {
		rig_kill(master);
		storm_start_manager(storm, master);
	}
}

static void restart_switch(struct storm *storm)
{
	sim_restart(storm->rig->sim, storm_pick(storm, &storm->switches));
}

static const struct crash_point {
	const char *name;
	void (*provoke)(struct storm *storm);
	bool (*reached)(const struct manager *manager);
	bool lasts; /* so the kill comes at some moment within it */
} crash_points[] = {
	{ "before sending a handover", hand_over, before_sending_handover },
	{ "after sending a handover", hand_over, after_sending_handover },
	{ "on being handed the role", hand_over, on_becoming_master },
	{ "during the election", restart_master, while_electing, true },
	{ "while adopting tables", restart_master, while_adopting, true },
	{ "while applying its first plan", restart_master, while_applying, true },
	{ "while applying a repair", restart_switch, while_applying, true },
};

static struct rig_manager *await_crash_point(struct rig *rig, const struct crash_point *point)
{
	usec_t deadline = clock_now(&rig->clock) + CRASH_POINT_PATIENCE;

	while (clock_step(&rig->clock, deadline))
		VEC_FOREACH (each, &rig->managers)
			if ((*each)->manager && point->reached((*each)->manager))
				return *each;
	return NULL;
}

static unsigned crashes;

static void crash_at(struct storm *storm, const struct crash_point *point)
{
	point->provoke(storm);

	struct rig_manager *victim = await_crash_point(storm->rig, point);
	if (!victim)
		return;
	if (point->lasts)
		rig_run(storm->rig, random_below(&storm->random, 300));
	storm_say(storm, "kill a manager %s", point->name);
	crashes++;
	rig_kill(victim);
	rig_run(storm->rig, random_below(&storm->random, 5 * SECONDS));
	if (!victim->manager)
		storm_start_manager(storm, victim);
}

/* Parts a manager's switch from all other switches for a while. */
static void cut_off_a_manager(struct storm *storm)
{
	const struct rig *rig = storm->rig;
	const struct rig_manager *manager = rig->managers.items[random_below(&storm->random, 3)];
	const struct node *leaf = port_node(
		rig->fabric, port_peer(rig->fabric, fabric_port(rig->fabric, manager->port)));

	storm_say(storm, "cut off %s", leaf->description);
	FOR_EACH_PORT (port, rig->fabric, leaf)
		if (port_peer_switch(rig->fabric, port) != NO_INDEX)
			sim_unlink(rig->sim, port_index(rig->fabric, port));
	rig_run(storm->rig, random_below(&storm->random, 8 * SECONDS));
	storm_say(storm, "mend the cut");
	FOR_EACH_PORT (port, rig->fabric, leaf)
		if (port_peer_switch(rig->fabric, port) != NO_INDEX)
			sim_relink(rig->sim, port_index(rig->fabric, port));
}

static void strike_at_mastership(struct storm *storm)
{
	unsigned choice = random_below(&storm->random, 3 * ARRAY_LENGTH(crash_points) / 2);

	if (choice < ARRAY_LENGTH(crash_points))
		crash_at(storm, &crash_points[choice]);
	else
		cut_off_a_manager(storm);
}

/* The storm's watch over each Set assumes one subnet. Parts that had masters of their own come back
 * with clashing LIDs and routes, so here only the end is judged. */
static void judge_only_the_end(struct rig_manager *manager)
{
	sim_on_set(manager->rig->sim, NULL, NULL);
}

TEST_SEEDS(three_managers_end_with_one_master_and_a_sound_fabric, storm_seed_count(14))
{
	struct storm_options options = { .managers = 3,
					 .started = judge_only_the_end,
					 .extra_fault = strike_at_mastership };
	struct error error;

	REQUIRE(storm_run(storm_seed(seed), &options, &error), "%s", error.text);
}

static const struct crash_point *chosen_point;

static void strike_at_chosen_point(struct storm *storm)
{
	crash_at(storm, chosen_point);
}

TEST_SEEDS(every_crash_point_is_reached_and_survived, ARRAY_LENGTH(crash_points))
{
	struct storm_options options = { .managers = 3,
					 .started = judge_only_the_end,
					 .extra_fault = strike_at_chosen_point };
	struct error error;

	chosen_point = &crash_points[seed];
	crashes = 0;
	for (uint64_t attempt = 0; !crashes; attempt++) {
		REQUIRE(attempt < 10, "no manager was ever %s", chosen_point->name);
		REQUIRE(storm_run(100 * seed + attempt, &options, &error), "%s", error.text);
	}
}
