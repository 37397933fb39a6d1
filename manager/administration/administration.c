/* Runs the SA while the manager is master, and feeds it subnets, policy, groups and traps. */
#include "manager/administration/administration.h"

#include "manager/commands/report_job.h"
#include "manager/mastership/mastership.h"
#include "sa/listing.h"
#include "sm/tables/alias_writer.h"

struct administration {
	struct manager *manager;
	struct sa *starting; /* becomes `sa` when it is ready */
	struct sa *sa;
	struct alias_writer *aliases;
};

static const struct fabric *live_fabric(void *context)
{
	const struct administration *administration = context;

	return sm_fabric(administration->manager->sm);
}

static void each_manager(void *context, sm_info_fn *visit, void *visitor)
{
	const struct administration *administration = context;

	mastership_each_sm_info(administration->manager, visit, visitor);
}

static void submit_smp(void *context, uint64_t node_guid, uint8_t port,
		       const struct mad_request *request)
{
	const struct administration *administration = context;

	sm_submit(administration->manager->sm, node_guid, port, *request);
}

static void alias_changed(void *context, const struct fabric *fabric, const struct port *port,
			  unsigned index, uint64_t guid)
{
	const struct administration *administration = context;

	alias_writer_set(administration->aliases, fabric, port, index, guid);
}

static void stop(void *state)
{
	struct administration *administration = state;

	sa_destroy(administration->starting);
	sa_destroy(administration->sa);
	alias_writer_destroy(administration->aliases);
	administration->starting = administration->sa = NULL;
	administration->aliases = NULL;
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	stop(state);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	const struct administration *administration = state;

	if (administration->sa)
		sa_set_policy(administration->sa, administration->manager->policy);
}

static void follow_plan(const struct administration *administration)
{
	struct manager *manager = administration->manager;
	SCRATCH index_vec changed = { 0 };

	sa_publish(administration->sa, manager->published);
	alias_writer_follow(administration->aliases, manager->published->fabric);
	sa_follow_partitions(administration->sa, &manager->plan->partitions->in_force, &changed);
	VEC_FOREACH (pkey, &changed)
		sm_request_reregistration(manager->sm, *pkey);
	if (changed.count) {
		log_info("a multicast group has new settings; hosts are asked to join again");
		manager_replan(manager);
	}
}

static void ready(void *context)
{
	struct administration *administration = context;
	struct manager *manager = administration->manager;

	administration->sa = administration->starting;
	administration->starting = NULL;
	sa_set_policy(administration->sa, manager->policy);
	follow_plan(administration);
	multicast_follow_plan(manager);
}

static void start(struct administration *administration)
{
	struct manager *manager = administration->manager;
	struct sa_host host = {
		.engine = manager->engine,
		.clock = manager->clock,
		.records = manager->records,
		.isolates_tenants = &manager->isolates_tenants,
		.live_fabric = live_fabric,
		.each_manager = each_manager,
		.submit_smp = submit_smp,
		.alias_changed = alias_changed,
		.ready = ready,
		.context = administration,
	};

	administration->aliases = alias_writer_create(manager->sm, manager->engine, manager->clock);
	administration->starting = sa_create(&host, manager->policy, manager->published);
}

static void published(void *state, UNUSED const struct subnet *before)
{
	struct administration *administration = state;

	if (administration->sa)
		follow_plan(administration);
	else if (administration->manager->plan && !administration->manager->stopped &&
		 !administration->starting)
		start(administration);
}

static bool busy(void *state)
{
	const struct administration *administration = state;

	return administration->starting != NULL;
}

static void trap(void *state, const uint8_t *notice, uint16_t source_lid)
{
	const struct administration *administration = state;

	if (administration->sa)
		sa_forward_trap(administration->sa, notice, source_lid);
}

static void status(void *state, json_t *result)
{
	const struct administration *administration = state;

	if (!administration->sa)
		return;

	const struct sa_counters *counters = sa_counters(administration->sa);
	unsigned refused = sa_recently_refused_joins(administration->sa);

	json_object_set_new(
		result, "sa",
		json_pack("{sI sI sI sI sI si si si si si si si}", "requests",
			  (json_int_t)counters->requests, "refused", (json_int_t)counters->refused,
			  "dropped", (json_int_t)counters->dropped, "reports",
			  (json_int_t)counters->reports, "reports_lost",
			  (json_int_t)counters->reports_lost, "groups", counters->groups,
			  "memberships", counters->memberships, "services", counters->services,
			  "subscriptions", counters->subscriptions, "alias_guids",
			  counters->aliases, "mlids_used", counters->mlids_used, "mlids",
			  counters->mlids));
	if (counters->groups_without_mlid)
		status_add_problem(result, LOG_LEVEL_ERROR, "no-mlid",
				   "%u configured multicast groups do not exist: all %u multicast "
				   "LIDs that the smallest switch holds are in use",
				   counters->groups_without_mlid, counters->mlids);
	if (refused)
		status_add_problem(
			result, LOG_LEVEL_WARNING, "join-refused",
			"multicast joins refused in the last minutes: %u; see ibfm groups",
			refused);
}

static void host_faults(void *state, host_fault_fn *visit, void *context)
{
	const struct administration *administration = state;

	if (administration->sa)
		sa_each_recent_refusal(administration->sa, visit, context);
}

static json_t *write_listing(struct report *report)
{
	json_t *result = group_listing_json(report->detail);

	group_listing_destroy(report->detail);
	return result;
}

void serve_groups(void *manager, struct command_call *call)
{
	struct sa *sa = manager_sa(manager);
	struct error error = { "the multicast groups are still being restored" };
	struct group_listing *listing =
		sa ? group_listing_create(sa, json_get_text(call->arguments, "subject"), &error)
		   : NULL;

	if (listing)
		report_later(manager, (struct report){ call, write_listing, listing });
	else
		command_fail(call, sa ? COMMAND_MISUSED : COMMAND_REFUSED, "%s", error.text);
}

struct sa *manager_sa(const struct manager *manager)
{
	const struct administration *administration = manager_feature_state(manager, &sa_feature);

	return administration ? administration->sa : NULL;
}

const struct feature sa_feature = {
	.size = sizeof(struct administration),
	.stop = stop,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.trap = trap,
	.published = published,
	.busy = busy,
	.status = status,
	.host_faults = host_faults,
	.sections = sa_sections,
};
