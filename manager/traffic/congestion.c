/* Ties the congestion control manager to the loop. It starts after SUBNET UP, when LID-routed
 * datagrams get through, and is never waited for. */
#include "manager/traffic/congestion.h"
#include "congestion/report.h"
#include "manager/commands/report_job.h"

/* Each of these three holds one number: the GUID of a sender that was switched on, the present
 * key, and the former key, without which a key could not be changed. */
static const struct section senders = { "congestion", SECTION_REPLICATED, sizeof(uint64_t),
					.key = NUMBER_FIELD(field_hex), .only_value = "on" };
static const struct section present_key = { "local-secret", SECTION_SECRET, sizeof(uint64_t),
					    .only_key = "cc-key",
					    .words = NUMBER_FIELD(field_hex) };
static const struct section earlier_key = { "local-secret", SECTION_SECRET, sizeof(uint64_t),
					    .only_key = "former-cc-key",
					    .words = NUMBER_FIELD(field_hex) };

/* After this, `ibfm congestion` shows what is known so far: silent nodes make a first pass slow. */
#define SURVEY_TIMEOUT (5 * SECONDS)

struct waiting_call {
	struct command_call *call;
	unsigned tasks;
};

struct congestion {
	struct manager *manager;
	struct cc_manager *control;
	bool up; /* the subnet, since this manager became master */
	VEC(struct waiting_call) waiting;
	struct timer timeout;
	cc_log_vec logs;
};

static bool was_set_up(void *context, uint64_t guid)
{
	const struct congestion *self = context;

	return records_have(self->manager->records, &senders, &guid);
}

static void set_up(void *context, uint64_t guid, bool on)
{
	const struct congestion *self = context;

	(on ? records_write : records_erase)(self->manager->records, &senders, &guid);
}

/* The last key other than 0 that was in force before the present one. */
static uint64_t former_key(const struct manager *manager)
{
	uint64_t present = manager->policy->keys.cc_key.value;
	uint64_t stored = records_number(manager->records, &present_key);

	if (stored != present) {
		if (stored)
			records_write(manager->records, &earlier_key, &stored);
		records_write(manager->records, &present_key, &present);
	}
	return records_number(manager->records, &earlier_key);
}

static void update(struct congestion *self)
{
	const struct manager *manager = self->manager;

	cc_manager_update(self->control, &(struct cc_orders){
						 .subnet = manager->published,
						 .policy = manager->policy,
						 .may_write = self->up,
						 .former_key = former_key(manager),
					 });
}

static void log_read(void *context, uint64_t guid, const uint8_t *bytes)
{
	struct congestion *self = context;
	struct cc_log log = { .guid = guid };

	memcpy(log.bytes, bytes, sizeof(log.bytes));
	VEC_PUSH(&self->logs, log);
}

static json_t *build_status(struct report *asked)
{
	cc_status_vec *ports = asked->detail;
	json_t *report = cc_status_report(asked->subnet->fabric, &asked->policy->congestion, ports);

	VEC_FREE(ports);
	free(ports);
	return report;
}

static json_t *build_log(struct report *asked)
{
	cc_log_vec *logs = asked->detail;
	json_t *report = cc_log_report(asked->subnet, logs);

	VEC_FREE(logs);
	free(logs);
	return report;
}

static void answer(struct congestion *self, struct waiting_call waiting)
{
	if (waiting.tasks & CC_READ_LOGS) {
		cc_log_vec *logs = NEW(cc_log_vec);

		VEC_FOREACH (log, &self->logs)
			VEC_PUSH(logs, *log);
		report_later(self->manager, (struct report){ waiting.call, build_log, logs });
	} else {
		cc_status_vec *ports = NEW(cc_status_vec);

		*ports = cc_manager_status(self->control);
		report_later(self->manager, (struct report){ waiting.call, build_status, ports });
	}
}

static void answer_those_for(struct congestion *self, unsigned tasks)
{
	for (size_t i = self->waiting.count; i--;) {
		struct waiting_call waiting = self->waiting.items[i];

		if (waiting.tasks & ~tasks)
			continue;
		VEC_REMOVE(&self->waiting, i);
		answer(self, waiting);
	}
}

static void passed(void *context, unsigned tasks)
{
	struct congestion *self = context;

	answer_those_for(self, tasks);
	if (!self->waiting.count)
		timer_stop(&self->timeout);
	VEC_FREE(&self->logs);
}

static void time_out(void *self)
{
	answer_those_for(self, CC_SURVEY);
}

static void answer_after_pass(struct congestion *self, struct command_call *call, unsigned tasks)
{
	VEC_PUSH(&self->waiting, (struct waiting_call){ call, tasks });
	update(self);
	cc_manager_request(self->control, tasks);
	timer_start_within(&self->timeout, SURVEY_TIMEOUT);
}

void serve_congestion(void *state, struct command_call *call)
{
	const struct congestion *self = state;
	bool recheck = json_get_flag(call->arguments, "recheck") || !self->up;

	answer_after_pass(state, call, recheck ? CC_RECHECK : CC_SURVEY);
}

void serve_congestion_log(void *state, struct command_call *call)
{
	answer_after_pass(state, call, CC_READ_LOGS);
}

void serve_congestion_table(void *state, struct command_call *call)
{
	const struct congestion *self = state;
	const struct manager *manager = self->manager;
	struct error error;
	struct cc_plan plan = cc_plan_of(&manager->policy->congestion, manager->published->fabric);
	const struct port *port =
		cc_choose_sender(&plan, json_get_text(call->arguments, "host"), &error);
	unsigned blocks = port ? cc_manager_table_blocks(self->control, port->guid) : 0;
	json_t *report =
		port ? cc_table_report(&plan, port, blocks ? blocks : CC_USUAL_TABLE_BLOCKS, &error)
		     : NULL;

	if (report)
		command_reply(call, report);
	else
		command_fail(call, port ? COMMAND_REFUSED : COMMAND_MISUSED, "%s", error.text);
}

static void init(void *state, struct manager *manager)
{
	struct congestion *self = state;
	struct cc_listener listener = { was_set_up, set_up, log_read, passed, self };

	timer_init(&self->timeout, manager->clock, time_out, self);
	self->control =
		cc_manager_create(manager->engine, manager->clock, &manager->events, &listener);
}

static void stop(void *state)
{
	struct congestion *self = state;

	cc_manager_halt(self->control);
	timer_stop(&self->timeout);
	VEC_FOREACH (waiting, &self->waiting)
		command_fail(waiting->call, COMMAND_REFUSED, "the manager is stopping");
	VEC_FREE(&self->waiting);
}

static void destroy(void *state)
{
	struct congestion *self = state;

	cc_manager_destroy(self->control);
	VEC_FREE(&self->logs);
}

/* Without a word on congestion in the policy, no sweep pays anything for this feature. */
static void follow(struct congestion *self)
{
	if (self->manager->published &&
	    (self->manager->policy->congestion.enabled.given || self->waiting.count))
		update(self);
	else
		cc_manager_halt(self->control);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	struct congestion *self = state;

	self->up = false;
	follow(self);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	follow(state);
}

static void subnet_up(void *state)
{
	struct congestion *self = state;

	self->up = true;
	follow(self);
}

static void add_status(void *state, json_t *status)
{
	const struct congestion *self = state;
	const struct congestion_policy *policy = &self->manager->policy->congestion;
	unsigned counts[CC_STATES];

	if (!self->up || !policy->enabled.given)
		return;
	cc_manager_count(self->control, counts);

	json_t *report = cc_counts_report(counts);

	json_object_set_new(report, "mode", json_string(cc_mode_name(policy)));
	json_object_set_new(status, "congestion", report);
	if (counts[CC_FAILED])
		status_add_problem(status, LOG_LEVEL_WARNING, "congestion-failed",
				   "congestion control could not be set on %u node%s; see `ibfm "
				   "congestion`",
				   counts[CC_FAILED], counts[CC_FAILED] == 1 ? "" : "s");
}

const struct feature congestion_feature = {
	.size = sizeof(struct congestion),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.policy_changed = policy_changed,
	.subnet_up = subnet_up,
	.status = add_status,
	.sections = SECTIONS(&senders, &present_key, &earlier_key),
};
