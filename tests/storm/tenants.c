#include "tests/storm/tenants.h"

#include "manager/partitions/records.h"
#include "tests/storm/storm.h"

#include <inttypes.h>

enum { STEPS = 60, SEEDS_TO_FIND_A_BUG = 200, EVERY_HOST = MOST_HOSTS };

#define CRASH_POINT_TIMEOUT (500 * MILLISECONDS)

struct tenant_storm {
	struct tenancy tenancy;
	struct rig *rig;
	struct random random;
	const struct bug *bug;
	index_vec leaves;
	unsigned cut, acknowledged; /* the former has a bit for each leaf */
	bool killing;
	enum verdict drained;
	bool draining;
};

struct bug {
	struct feature feature;
	bool disks_lie;
	const char *symptom;
};

struct order {
	struct command_call call;
	struct tenant_storm *storm;
	struct disk *disk;
	unsigned tenant, host;
	enum verdict wanted, drained_before;
	unsigned tenants; /* that there were */
	bool moves;	  /* so it takes the host out of all other tenants */
	enum verdict before[MOST_TENANTS][MOST_HOSTS];
};

#define SAY(storm, format, ...)                                                            \
	log_info("storm %.6f: " format, (double)clock_now(&(storm)->rig->clock) / SECONDS, \
		 ##__VA_ARGS__)

static unsigned below(struct tenant_storm *storm, unsigned bound)
{
	return random_below(&storm->random, bound);
}

static bool concerns(const struct order *order, unsigned tenant, unsigned host)
{
	return (order->tenant == tenant || order->moves) &&
	       (order->host == host || order->host == EVERY_HOST);
}

static enum verdict wanted_in(const struct order *order, unsigned tenant)
{
	return order->tenant == tenant ? order->wanted : OUT;
}

#define FOR_EACH_CONCERNED(order, tenancy, tenant, host)                                          \
	for (unsigned(tenant) = 0; (tenant) < (order)->tenants; (tenant)++)                       \
		for (unsigned(host) = TENANT_MANAGERS; (host) < (tenancy)->hosts.count; (host)++) \
			if (concerns(order, tenant, host))

/* A refusal has changed nothing. A failure may have, and so may anything that a kill has cut off.
 */
static void on_answer(struct command_call *call, enum command_status status, json_t *result)
{
	struct order *order = CONTAINER_OF(call, struct order, call);
	struct tenant_storm *storm = order->storm;
	struct tenancy *tenancy = &storm->tenancy;
	/* To delete what a manager has never heard of is no change. */
	bool idle = order->host == EVERY_HOST && json_is_false(json_object_get(result, "changed"));
	bool done = status == COMMAND_OK && !storm->killing && !idle;
	bool refused = !storm->killing && (idle || !json_object_get(result, "change"));

	SAY(storm, "answer on t%u, host %u: %s", order->tenant, order->host,
	    status ? json_get_text(result, "error") : "done");
	storm->acknowledged += done;
	FOR_EACH_CONCERNED (order, tenancy, tenant, host) {
		struct grant *grant = &tenancy->grants[tenant][host];

		grant->busy = false;
		if (refused)
			grant->verdict = order->before[tenant][host];
		if (!done)
			continue;
		grant->verdict = wanted_in(order, tenant);
		grant->lingers =
			!json_get_flag(result, "applied") ||
			clock_now(&storm->rig->clock) - tenancy->disturbed_at < 2 * SECONDS ||
			!tenancy_joined(tenancy, order->disk->manager->port,
					tenancy->hosts.items[host], true);
		tenancy_acknowledged(tenancy, order->disk, tenant, host);
	}
	if (order->tenant == MOST_TENANTS && order->host) {
		storm->draining = false;
		storm->drained = done ? order->wanted : refused ? order->drained_before : UNSURE;
	}
	json_decref(result);
	json_decref((json_t *)call->arguments);
	free(order);
}

static void send_order(struct tenant_storm *storm, struct order order, const char *name,
		       json_t *arguments)
{
	struct tenancy *tenancy = &storm->tenancy;

	order.tenants = tenancy->tenants;
	FOR_EACH_CONCERNED (&order, tenancy, tenant, host) {
		if (tenancy->grants[tenant][host].busy) {
			json_decref(arguments);
			return;
		}
	}
	FOR_EACH_CONCERNED (&order, tenancy, tenant, host) {
		struct grant *grant = &tenancy->grants[tenant][host];

		order.before[tenant][host] = grant->verdict;
		grant->busy = true;
		if (grant->verdict != wanted_in(&order, tenant))
			grant->verdict = UNSURE;
	}
	json_object_set_new(arguments, "wait", json_boolean(below(storm, 4)));
	SAY(storm, "on manager %td: %s %s", order.disk - tenancy->disks, name,
	    rig_text(storm->rig, arguments));
	order.call = (struct command_call){ arguments, "storm", on_answer };
	order.storm = storm;
	manager_command(order.disk->manager->manager, name, xmemdup(&order, sizeof(order)));
}

static struct disk *some_master(struct tenant_storm *storm)
{
	for (unsigned first = below(storm, TENANT_MANAGERS), i = 0; i < TENANT_MANAGERS; i++) {
		struct disk *disk = &storm->tenancy.disks[(first + i) % TENANT_MANAGERS];

		if (disk->manager->manager && disk->manager->manager->plan)
			return disk;
	}
	return NULL;
}

static void command_members(struct tenant_storm *storm, struct disk *disk, unsigned tenant,
			    bool adds)
{
	struct tenancy *tenancy = &storm->tenancy;
	unsigned host = 0;

	/* Mostly one that the command changes. */
	for (unsigned tries = 0; tries < 6; tries++) {
		host = TENANT_MANAGERS + below(storm, tenancy->hosts.count - TENANT_MANAGERS);
		if ((tenancy->grants[tenant][host].verdict == OUT) == adds)
			break;
	}

	bool moves = adds && !below(storm, 4);
	send_order(
		storm,
		(struct order){ .disk = disk, tenant, host, adds ? IN : OUT, .moves = moves },
		moves  ? "partitions move"
		: adds ? "partitions add"
		       : "partitions remove",
		json_pack(
			"{so s[o]}", moves ? "to" : "name", json_sprintf("t%u", tenant), "host",
			json_guid(
				sim_end_port(storm->rig->sim, tenancy->hosts.items[host])->guid)));
}

static void command(struct tenant_storm *storm, struct disk *disk)
{
	struct tenancy *tenancy = &storm->tenancy;
	unsigned choice = below(storm, 20), recent = MIN(tenancy->tenants, 3);
	unsigned tenant = recent ? tenancy->tenants - 1 - below(storm, recent) : 0;

	if ((!recent || choice < 2) && tenancy->tenants < MOST_TENANTS) {
		send_order(storm, (struct order){ .disk = disk, MOST_TENANTS }, "partitions create",
			   json_pack("{so}", "name", json_sprintf("t%u", tenancy->tenants++)));
	} else if (choice == 2) {
		send_order(storm, (struct order){ .disk = disk, tenant, EVERY_HOST, OUT },
			   "partitions delete",
			   json_pack("{so}", "name", json_sprintf("t%u", tenant)));
	} else if (choice == 3 && !storm->draining) {
		struct order order = { .disk = disk,
				       MOST_TENANTS,
				       true,
				       storm->drained == IN ? OUT : IN,
				       storm->drained };

		storm->draining = true;
		send_order(storm, order, order.wanted == IN ? "drain" : "undrain",
			   json_pack("{ss}", "place", "spine0:1"));
	} else {
		command_members(storm, disk, tenant, choice < 14);
	}
}

static void disturb(struct tenant_storm *storm)
{
	storm->tenancy.disturbed_at = clock_now(&storm->rig->clock);
	tenancy_watch(&storm->tenancy);
}

static void boot(struct tenant_storm *storm, struct disk *disk)
{
	SAY(storm, "start manager %td", disk - storm->tenancy.disks);
	storm->tenancy.started_at[disk - storm->tenancy.disks] = clock_now(&storm->rig->clock);
	disk_boot(disk);
	if (storm->bug)
		manager_add_feature(disk->manager->manager, &storm->bug->feature);
	disturb(storm);
}

static void crash(struct tenant_storm *storm, struct disk *disk)
{
	SAY(storm, "kill manager %td", disk - storm->tenancy.disks);
	storm->killing = true;
	disk_crash(disk, below(storm, 2));
	storm->killing = false;
	disturb(storm);
}

/* While a change is being stored, just after its answer, or after the first Set for it. */
static void crash_in_a_change(struct tenant_storm *storm, struct disk *disk)
{
	usec_t deadline = clock_now(&storm->rig->clock) + CRASH_POINT_TIMEOUT;
	unsigned point = below(storm, 4), acknowledged = storm->acknowledged,
		 sets = storm->tenancy.sets;
	const struct disk *standby =
		&storm->tenancy.disks[(disk - storm->tenancy.disks + 1) % TENANT_MANAGERS];

	command(storm, disk);
	while (!(point == 0   ? disk_is_awaited(disk)
		 : point == 1 ? disk_is_awaited(standby)
		 : point == 2 ? storm->acknowledged > acknowledged
			      : storm->tenancy.sets > sets) &&
	       clock_step(&storm->rig->clock, deadline))
		continue;
	crash(storm, disk);
}

static void toggle_cut(struct tenant_storm *storm, unsigned leaf)
{
	const struct rig *rig = storm->rig;
	const struct node *node = fabric_node(rig->fabric, storm->leaves.items[leaf]);

	storm->cut ^= 1U << leaf;
	SAY(storm, "%s %s", storm->cut & 1U << leaf ? "cut off" : "mend", node->description);
	FOR_EACH_PORT (port, rig->fabric, node)
		if (port_peer_switch(rig->fabric, port) != NO_INDEX)
			(storm->cut & 1U << leaf ? sim_unlink : sim_relink)(
				rig->sim, port_index(rig->fabric, port));
	disturb(storm);
}

static void strike(struct tenant_storm *storm)
{
	struct tenancy *tenancy = &storm->tenancy;
	struct disk *any = &tenancy->disks[below(storm, TENANT_MANAGERS)],
		    *master = some_master(storm);
	unsigned choice = below(storm, 24);

	if (choice < 6 && !any->manager->manager) {
		boot(storm, any);
	} else if (choice == 0) {
		crash(storm, any);
	} else if (choice == 6 && master) {
		crash_in_a_change(storm, master);
	} else if (choice == 7 || choice == 8) {
		toggle_cut(storm, storm->cut && below(storm, 3)
					  ? (unsigned)__builtin_ctz(storm->cut)
					  : below(storm, storm->leaves.count));
	} else if (choice == 9 || (choice < 6 && any->full)) {
		any->full ^= true;
		SAY(storm, "the disk of manager %td is %s", any - tenancy->disks,
		    any->full ? "full" : "free");
		disturb(storm);
	} else if (choice == 10) {
		const struct port *host = fabric_port(
			storm->rig->fabric,
			tenancy->hosts.items[TENANT_MANAGERS +
					     below(storm, tenancy->hosts.count - TENANT_MANAGERS)]);

		SAY(storm, "restart %s", port_node(storm->rig->fabric, host)->description);
		sim_restart(storm->rig->sim, host->node);
	} else if (choice == 11 && master) {
		send_order(storm, (struct order){ .disk = master, MOST_TENANTS }, "handover",
			   json_object());
		disturb(storm);
	} else {
		for (unsigned count = 1 + below(storm, 4); count && (master = some_master(storm));
		     count--)
			command(storm, master);
	}
}

static void on_set(void *context, UNUSED const struct sim_set *set)
{
	struct tenancy *tenancy = context;

	tenancy->sets++;
	tenancy_watch(tenancy);
}

/* Each manager has a leaf of its own, and comes first among the hosts. */
static void set_up(struct tenant_storm *storm, uint64_t seed)
{
	struct tenancy *tenancy = &storm->tenancy;
	struct rig *rig = tenancy->rig = storm->rig =
		rig_create(seed % 2 ? "fattree2 4" : "fattree2 6", seed);
	SCRATCH index_vec others = { 0 };

	VEC_FOREACH (port, &rig->fabric->ports) {
		if (!port_is_host(rig->fabric, port))
			continue;

		uint32_t leaf = port_peer(rig->fabric, port)->node;
		bool first = !storm->leaves.count ||
			     storm->leaves.items[storm->leaves.count - 1] != leaf;
		if (first && storm->leaves.count <= TENANT_MANAGERS)
			VEC_PUSH(&storm->leaves, leaf);
		VEC_PUSH(first && tenancy->hosts.count < TENANT_MANAGERS ? &tenancy->hosts
									 : &others,
			 port_index(rig->fabric, port));
	}
	VEC_FOREACH (other, &others)
		VEC_PUSH(&tenancy->hosts, *other);
	for (unsigned i = 0; i < TENANT_MANAGERS; i++) {
		struct rig_manager *manager = rig_add_manager(rig, NULL);

		ck_assert_ptr_nonnull(tenancy->hosts.items);
		manager->port = tenancy->hosts.items[i];
		manager->options.priority = (int)below(storm, 3);
		manager->workers.duration = (usec_t)100 << below(storm, 9);
		rig_write_config(manager, "partitions: [{name: default, limited: all}]\n");
		disk_init(&tenancy->disks[i], manager);
		tenancy->disks[i].latency = (usec_t)200 << below(storm, 9);
		tenancy->disks[i].lies = storm->bug && storm->bug->disks_lie;
		boot(storm, &tenancy->disks[i]);
	}
	sim_on_set(rig->sim, on_set, tenancy);
	rig_run(rig, 15 * SECONDS);
}

static void abate(struct tenant_storm *storm)
{
	struct tenancy *tenancy = &storm->tenancy;

	while (storm->cut)
		toggle_cut(storm, __builtin_ctz(storm->cut));
	for (unsigned i = 0; i < TENANT_MANAGERS; i++) {
		tenancy->disks[i].full = false;
		if (!tenancy->disks[i].manager->manager)
			boot(storm, &tenancy->disks[i]);
	}
	rig_run(storm->rig, 45 * SECONDS);
	rig_settle(storm->rig);
	tenancy_judge_end(tenancy);

	json_t *status = rig_command(rig_master(storm->rig), "status", NULL);
	if (storm->drained == IN && !json_get_integer(status, "drains"))
		error_set(&tenancy->objection, "an acknowledged drain is undone");
}

static bool run_storm(uint64_t seed, const struct bug *bug, struct error *error)
{
	struct tenant_storm storm = { .random = { hash_mix(seed) }, .bug = bug };
	struct tenancy *tenancy = &storm.tenancy;

	set_up(&storm, seed);
	for (unsigned step = 0; step < STEPS && !tenancy->objection.text[0]; step++) {
		usec_t least = (usec_t)1024 << below(&storm, 14);

		strike(&storm);
		rig_run(storm.rig, least + below(&storm, least));
	}
	if (!tenancy->objection.text[0])
		abate(&storm);
	error_set(error, "storm %" PRIu64 ": %s", seed, tenancy->objection.text);

	bool passed = !tenancy->objection.text[0];
	sim_on_set(storm.rig->sim, NULL, NULL);
	storm.killing = true;
	for (unsigned i = 0; i < TENANT_MANAGERS; i++)
		disk_free(&tenancy->disks[i]);
	rig_destroy(storm.rig);
	VEC_FREE(&tenancy->hosts);
	VEC_FREE(&storm.leaves);
	return passed;
}

TEST_SEEDS(nothing_acknowledged_is_lost_and_tenants_stay_apart, storm_seed_count(40))
{
	struct error error;

	REQUIRE(run_storm(storm_seed(seed), NULL, &error), "%s", error.text);
}

static void answer_ahead_of_standbys(void *manager)
{
	manager_note_replicated(manager, manager_progress(manager)->stored);
}

static void keep_own_members(UNUSED void *manager, struct merge *merge)
{
	records_each(merge->sides[OURS], members_section.name, records_change, merge->result);
}

static void merge_by_pkey(UNUSED void *manager, struct merge *merge)
{
	SCRATCH_ARENA(arena);

	FOR_EACH_RECORD (struct stored_member, member, merge->sides[THEIRS], &members_section,
			 &arena) {
		const struct stored_partition *ours =
			records_read(merge->result, &partitions_section,
				     &(struct stored_partition){ member->pkey }, &arena);

		if (ours && ours->name) {
			member->partition = ours->name;
			records_write(merge->result, &members_section, member);
		}
	}
}

static const struct bug bugs[] = {
	{ { .stored = answer_ahead_of_standbys }, .symptom = "not on the disk of a standby" },
	{ .disks_lie = true, .symptom = "not on the disk of the master" },
	{ { .merged = keep_own_members }, .symptom = "is undone" },
	{ { .merged = merge_by_pkey }, .symptom = "two tenants can talk" },
};

TEST_SEEDS(a_planted_bug_is_found, ARRAY_LENGTH(bugs))
{
	struct error error;
	uint64_t storm = 0;

	while (run_storm(storm, &bugs[seed], &error) || !strstr(error.text, bugs[seed].symptom))
		REQUIRE(++storm < SEEDS_TO_FIND_A_BUG, "no storm shows \"%s\"", bugs[seed].symptom);
	REQUIRE(run_storm(storm, NULL, &error), "%s", error.text);
}
