/* Keeps the multicast trees in step with the SA's groups and the fabric, in rounds: the trees that
 * are due are planned on a worker, and then written. Whatever changes meanwhile is for the next. */
#include "manager/administration/administration.h"

#include "fabric/names.h"
#include "routing/multicast/multicast.h"
#include "sm/tables/multicast_writer.h"

/* Joins come in bursts, and one round should take them all. */
#define GATHER_DELAY (5 * MILLISECONDS)

/* How long a new master leaves receivers on trees that it found, while hosts register again. */
#define INHERITANCE (15 * SECONDS)

/* A link waits no longer than this for a switch that does not take its multicast table. */
#define LONGEST_PRUNING (2 * SECONDS)
#define PRUNING_RETRY (100 * MILLISECONDS)

struct tree_order {
	struct multicast_tree installed;
	multicast_member_vec members;
};

struct round {
	struct job job;
	struct multicast *multicast; /* NULL if the term has ended meanwhile */
	struct subnet *subnet;
	struct multicast_planner *planner;
	struct map stuck;
	VEC(struct tree_order) orders;
	struct multicast_change *changes; /* one for each order */
};

/* Everything after the timers lasts for one term as master. */
struct multicast {
	struct manager *manager;
	struct timer timer, inheritance_ends;

	struct sa *sa;
	struct multicast_writer *writer;
	struct subnet *subnet;		   /* of the latest plan */
	struct multicast_planner *planner; /* of that, unless a round has it or it is out of date */
	struct round *round;
	struct subnet *opening; /* of a plan whose new links wait to be taken out of the trees */
	usec_t pruning_ends;	/* 0 until the writer has followed that plan's fabric */
	bool fabric_due, all_due, adopted;
	bool holding;			 /* SUBNET UP waits for the trees of a new plan */
	struct map due;			 /* MLIDs */
	multicast_member_vec *inherited; /* MLID_COUNT of them, or NULL */
};

static void plan_trees(struct job *job)
{
	struct round *round = CONTAINER_OF(job, struct round, job);

	for (size_t i = 0; i < round->orders.count; i++) {
		struct tree_order *order = &round->orders.items[i];

		if (!order->members.count && !order->installed.branches.count) {
			multicast_tree_free(&order->installed);
			continue;
		}
		if (!round->planner)
			round->planner =
				multicast_planner_create(round->subnet->fabric, &round->stuck);
		multicast_plan(round->planner, &order->installed, &order->members,
			       &round->changes[i]);
		multicast_tree_free(&order->installed);
		VEC_FREE(&order->members);
	}
}

static void write_trees(struct job *job)
{
	struct round *round = CONTAINER_OF(job, struct round, job);
	struct multicast *multicast = round->multicast;

	if (multicast)
		multicast->round = NULL;
	if (multicast && multicast->all_due) {
		/* They were planned for a fabric that is no more. */
		timer_start(&multicast->timer, 0);
	} else if (multicast) {
		multicast->planner = round->planner;
		round->planner = NULL;
		multicast_writer_apply(multicast->writer, round->changes, round->orders.count);
	}
	for (size_t i = 0; i < round->orders.count; i++) {
		multicast_tree_free(&round->changes[i].first);
		multicast_tree_free(&round->changes[i].last);
	}
	multicast_planner_destroy(round->planner);
	subnet_release(round->subnet);
	map_free(&round->stuck);
	VEC_FREE(&round->orders);
	free(round->changes);
	free(round);
}

static void add_member(void *members, uint64_t port_guid, bool receives)
{
	VEC_PUSH((multicast_member_vec *)members, (struct multicast_member){ port_guid, receives });
}

static struct tree_order order_tree(const struct multicast *multicast, uint16_t mlid)
{
	unsigned index = mlid - LID_MULTICAST_FIRST;
	struct tree_order order = {
		multicast_tree_clone(&multicast_writer_installed(multicast->writer)->trees[index]),
	};

	sa_each_member(multicast->sa, mlid, add_member, &order.members);
	if (multicast->inherited)
		VEC_FOREACH (member, &multicast->inherited[index])
			VEC_PUSH(&order.members, *member);
	return order;
}

static void start_round(struct multicast *multicast)
{
	struct round *round = multicast->round = NEW(struct round);

	*round = (struct round){
		.job = { plan_trees, write_trees },
		.multicast = multicast,
		.subnet = subnet_retain(multicast->subnet),
		.planner = multicast->planner,
		.stuck = map_clone(multicast_writer_stuck(multicast->writer)),
		.changes = NEW_ARRAY(struct multicast_change, multicast->due.count),
	};
	multicast->planner = NULL;
	MAP_FOREACH (entry, &multicast->due) {
		round->changes[round->orders.count].mlid = entry->key;
		VEC_PUSH(&round->orders, order_tree(multicast, entry->key));
	}
	map_free(&multicast->due);
	workers_submit(multicast->manager->workers, &round->job);
}

static unsigned blocks_in_use(const struct multicast *multicast)
{
	unsigned mlids = multicast->sa ? sa_mlid_end(multicast->sa) - LID_MULTICAST_FIRST : 0;

	return MAX(howmany(mlids, MFT_BLOCK),
		   multicast_tables_blocks(multicast_writer_installed(multicast->writer)));
}

static void inherit(struct multicast *multicast)
{
	const struct multicast_tables *installed = multicast_writer_installed(multicast->writer);

	multicast->adopted = true;
	if (!multicast_tables_blocks(installed))
		return;
	multicast->inherited = NEW_ARRAY(multicast_member_vec, MLID_COUNT);
	for (unsigned i = 0; i < MLID_COUNT; i++)
		multicast_infer_members(multicast->subnet->fabric, &installed->trees[i],
					&multicast->inherited[i]);
	timer_start(&multicast->inheritance_ends, INHERITANCE);
}

static void forget_inheritance(struct multicast *multicast)
{
	for (unsigned i = 0; multicast->inherited && i < MLID_COUNT; i++)
		VEC_FREE(&multicast->inherited[i]);
	free(multicast->inherited);
	multicast->inherited = NULL;
}

static void plan_all_again(void *context)
{
	struct multicast *multicast = context;

	multicast_planner_destroy(multicast->planner);
	multicast->planner = NULL;
	multicast->all_due = true;
	timer_start(&multicast->timer, 0);
}

static void end_inheritance(void *context)
{
	forget_inheritance(context);
	plan_all_again(context);
}

static void end_opening(struct multicast *multicast)
{
	subnet_release(multicast->opening);
	multicast->opening = NULL;
	multicast->pruning_ends = 0;
}

/* Returns whether there is more to do. */
static bool prepare_opening(struct multicast *multicast)
{
	const struct fabric *fabric = multicast->opening->fabric;
	usec_t now = clock_now(multicast->manager->clock);

	if (!multicast->pruning_ends) {
		multicast_writer_follow(multicast->writer, fabric, blocks_in_use(multicast));
		multicast->pruning_ends = NEVER;
		if (!multicast_writer_idle(multicast->writer))
			return true;
	}
	multicast->pruning_ends = MIN(multicast->pruning_ends, now + LONGEST_PRUNING);
	if (now < multicast->pruning_ends && multicast_writer_prune(multicast->writer, fabric))
		return true;
	end_opening(multicast);
	return false;
}

static void advance(void *context)
{
	struct multicast *multicast = context;

	if (multicast->round || !multicast_writer_idle(multicast->writer) ||
	    (multicast->opening && prepare_opening(multicast)) || !multicast->sa)
		return;
	if (multicast->fabric_due) {
		multicast->fabric_due = false;
		multicast_writer_follow(multicast->writer, multicast->subnet->fabric,
					blocks_in_use(multicast));
		if (!multicast_writer_idle(multicast->writer))
			return;
	}
	if (!multicast->adopted)
		inherit(multicast);

	unsigned blocks = blocks_in_use(multicast), count = MIN(blocks * MFT_BLOCK, MLID_COUNT);
	sm_set_multicast_top(multicast->manager->sm, LID_MULTICAST_FIRST - 1 + count);
	for (unsigned i = 0; multicast->all_due && i < count; i++)
		map_put(&multicast->due, LID_MULTICAST_FIRST + i, true);
	multicast->all_due = false;
	if (multicast->due.count) {
		start_round(multicast);
	} else if (multicast->holding) {
		multicast->holding = false;
		manager_feature_idle(multicast->manager);
	}
}

static void writer_idle(void *context)
{
	struct multicast *multicast = context;

	if (multicast->opening && multicast_writer_stuck(multicast->writer)->count) {
		timer_start(&multicast->timer, PRUNING_RETRY);
		return;
	}
	/* Later joins do not hold up SUBNET UP, or a busy fabric would never get there. */
	if (multicast->holding && !multicast->all_due) {
		multicast->holding = false;
		manager_feature_idle(multicast->manager);
	}
	advance(multicast);
}

static void members_changed(void *context, uint16_t mlid)
{
	struct multicast *multicast = context;

	map_put(&multicast->due, mlid, true);
	timer_start_within(&multicast->timer, GATHER_DELAY);
}

static void init(void *state, struct manager *manager)
{
	struct multicast *multicast = state;

	timer_init(&multicast->timer, manager->clock, advance, multicast);
	timer_init(&multicast->inheritance_ends, manager->clock, end_inheritance, multicast);
}

/* The SA has ended by now. */
static void stop(void *state)
{
	struct multicast *multicast = state;

	timer_stop(&multicast->timer);
	timer_stop(&multicast->inheritance_ends);
	if (multicast->round)
		multicast->round->multicast = NULL;
	multicast_writer_destroy(multicast->writer);
	multicast_planner_destroy(multicast->planner);
	subnet_release(multicast->subnet);
	subnet_release(multicast->opening);
	map_free(&multicast->due);
	forget_inheritance(multicast);
	*multicast = (struct multicast){ multicast->manager, multicast->timer,
					 multicast->inheritance_ends };
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	stop(state);
}

static void need_writer(struct multicast *multicast)
{
	struct manager *manager = multicast->manager;

	if (!multicast->writer)
		multicast->writer =
			multicast_writer_create(manager->sm, manager->engine, manager->clock,
						&(struct multicast_writer_listener){
							writer_idle, plan_all_again, multicast });
}

static void start(struct multicast *multicast, struct sa *sa)
{
	multicast->sa = sa;
	need_writer(multicast);
	sa_set_tree_builder(sa, &(struct sa_tree_builder){
					members_changed,
					multicast_writer_installed(multicast->writer), multicast });
}

static void planned(void *state, const struct plan *plan, UNUSED const struct error *error)
{
	struct multicast *multicast = state;

	end_opening(multicast);
	if (plan && !plan->settled && multicast_has_links_to_open(plan->subnet->fabric)) {
		need_writer(multicast);
		multicast->opening = subnet_retain(plan->subnet);
	}
	if (multicast->writer)
		timer_start(&multicast->timer, 0);
}

static bool holds_links(void *state)
{
	const struct multicast *multicast = state;

	return multicast->opening;
}

void multicast_follow_plan(const struct manager *manager)
{
	struct multicast *multicast = manager_feature_state(manager, &multicast_feature);
	struct sa *sa = manager_sa(manager);

	if (!sa || multicast->subnet == manager->plan->subnet)
		return;
	if (!multicast->sa)
		start(multicast, sa);
	plan_all_again(multicast);
	subnet_release(multicast->subnet);
	multicast->subnet = subnet_retain(manager->plan->subnet);
	multicast->fabric_due = multicast->holding = true;
}

static void published(void *state, UNUSED const struct subnet *before)
{
	const struct multicast *multicast = state;

	multicast_follow_plan(multicast->manager);
}

static bool busy(void *state)
{
	const struct multicast *multicast = state;

	return multicast->holding;
}

static void status(void *state, json_t *result)
{
	const struct multicast *multicast = state;

	if (!multicast->subnet)
		return;
	MAP_FOREACH (entry, multicast_writer_stuck(multicast->writer)) {
		const struct fabric *fabric = multicast->subnet->fabric;
		uint32_t node = fabric_find_node(fabric, entry->key);

		if (node != NO_INDEX)
			status_add_problem(result, LOG_LEVEL_WARNING, "multicast-stuck",
					   "the multicast table of %s cannot be written",
					   node_label(fabric, fabric_node(fabric, node)).text);
	}
}

const struct feature multicast_feature = {
	.size = sizeof(struct multicast),
	.init = init,
	.stop = stop,
	.role_changed = role_changed,
	.planned = planned,
	.holds_links = holds_links,
	.published = published,
	.busy = busy,
	.status = status,
};
