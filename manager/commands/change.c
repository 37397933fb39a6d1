#include "manager/commands/change.h"

#include "manager/commands/behind.h"
#include "plan/changes.h"

#include <sys/queue.h>

/* Confirming can mean a look at every port, so the longer a wait lasts, the rarer the looks. */
#define SHORTEST_POLL (10 * MILLISECONDS)
enum { POLLS_IN_A_WAIT = 8, MOST_IN_A_WRITE = 256 };

enum stage { QUEUED, LOADING, CHECKING, TRYING, STORING, REPLICATING, APPLYING, CONFIRMING };

/* What a stage says when it has run. */
enum step {
	GO_ON,
	STAY, /* it is to run again */
	AWAY, /* with a worker or the disk, and goes on when that calls come_back() */
	SUCCEED,
	GIVE_UP,
};

/* A change on its way. */
struct passage {
	struct change change;
	TAILQ_ENTRY(passage) link;
	struct changes *changes;
	const struct command *command;
	const struct change_type *type;
	struct command_call *call; /* NULL once it has been answered */
	enum stage stage;
	bool away, failed, overtaken, as_master;
	bool alone; /* it has shared a write that failed, perhaps through no fault of its own */
	struct timer timer;
	usec_t committed_at;
	VEC(struct event) events;

	struct job job;
	struct trial trial;
	struct fabric *installed; /* these three are for the effects */
	struct plan *plan_before;
	json_t *effects;
};

struct changes {
	struct manager *manager;
	TAILQ_HEAD(, passage) passages; /* in order of arrival */
	/* The changes that share a write: those that are away at STORING. */
	struct records *ahead; /* a draft with all of them, on which every other draft is made */
	unsigned sharing;
	bool open; /* more may join */
	struct timer write;
	uint64_t confirmed;
};

static const struct section number_section = { "local-changes", SECTION_LOCAL, sizeof(uint64_t),
					       .only_key = "last",
					       .words = NUMBER_FIELD(field_decimal) };

static bool has_role_for(const struct manager *manager, enum command_needs needs,
			 struct error *error)
{
	if (needs >= NEEDS_MASTER && manager->role != ROLE_MASTER)
		return FAIL(error,
			    "only the master can do this, and this manager's role is %s; `ibfm "
			    "status` names the master",
			    manager_role_name(manager->role));
	if ((needs >= NEEDS_FABRIC && !manager->published) ||
	    (needs >= NEEDS_PLAN && !manager->plan))
		return FAIL(error,
			    "ibfmd has not yet brought up or seen the fabric; see `ibfm status`");
	return true;
}

bool manager_allows(const struct manager *manager, const struct command *command, bool dry_run,
		    struct error *error)
{
	return has_role_for(manager, command->needs, error) &&
	       (!manager->frozen || !command->change || command->while_frozen || dry_run ||
		FAIL(error, "%s", manager->frozen));
}

void change_report(struct change *change, json_t *members)
{
	json_object_update_new(change->result, members);
}

void change_warn(struct change *change, const char *format, ...)
{
	struct error warning;

	FORMAT_ARGUMENTS(warning.text, format);
	json_array_append_new(json_object_get(change->result, "warnings"), json_text(warning.text));
}

void change_announce(struct change *change, struct event event, const char *format, ...)
{
	struct error words;

	FORMAT_ARGUMENTS(words.text, format);
	event.user = change->user;
	event.text = arena_strdup(&change->arena, words.text);
	if (change->number)
		event_emit(&change->manager->events, event, "%s", event.text);
	else
		VEC_PUSH(&CONTAINER_OF(change, struct passage, change)->events, event);
}

static void advance(void *context);

/* Once the manager has stopped, no timer fires. */
static void come_back(struct passage *passage, bool well)
{
	passage->away = false;
	passage->failed = !well;
	passage->stage++;
	if (passage->change.manager->stopped)
		advance(passage);
	else
		timer_start(&passage->timer, 0);
}

static bool is_being_stored(const struct passage *passage)
{
	return passage->stage == STORING && passage->away;
}

static bool shares_a_write(const struct passage *passage)
{
	return passage->type->untried && !passage->change.dry_run && !passage->alone;
}

static bool disk_has_room_for(const struct passage *passage)
{
	const struct changes *changes = passage->changes;

	return !changes->sharing ||
	       (changes->open && shares_a_write(passage) && changes->sharing < MOST_IN_A_WRITE);
}

/* The change whose turn it is, or NULL. */
static struct passage *first_in_line(const struct changes *changes)
{
	struct passage *passage;

	TAILQ_FOREACH (passage, &changes->passages, link)
		if (passage->stage <= STORING && !is_being_stored(passage) &&
		    !passage->type->urgent)
			break;
	return passage;
}

/* Wakes that one, and whichever waits for the disk. */
static void call_next_in_line(const struct changes *changes)
{
	struct passage *passage, *first = first_in_line(changes);

	TAILQ_FOREACH (passage, &changes->passages, link)
		if (!passage->away && !changes->manager->stopped &&
		    (passage == first || passage->stage == STORING))
			timer_start(&passage->timer, 0);
}

bool change_follows_late_one(const struct change *change)
{
	const struct passage *passage;

	TAILQ_FOREACH (passage, &CONTAINER_OF(change, struct passage, change)->changes->passages,
		       link)
		if (passage->type->acts_late && passage->change.number)
			return true;
	return false;
}

static enum step wait_for_turn(struct passage *passage)
{
	return passage->type->urgent || (first_in_line(passage->changes) == passage &&
					 disk_has_room_for(passage))
		       ? GO_ON
		       : STAY;
}

static void run_load(struct job *job)
{
	struct passage *passage = CONTAINER_OF(job, struct passage, job);

	passage->type->load(&passage->change);
}

static void loaded(struct job *job)
{
	come_back(CONTAINER_OF(job, struct passage, job), true);
}

static enum step load(struct passage *passage)
{
	if (!passage->type->load)
		return GO_ON;
	passage->job = (struct job){ run_load, loaded };
	workers_submit(passage->change.manager->workers, &passage->job);
	return AWAY;
}

static enum step check(struct passage *passage)
{
	return !passage->type->check || passage->type->check(&passage->change) ? GO_ON : GIVE_UP;
}

static void adjust_trial(struct trial *trial, struct plan_input *input)
{
	struct passage *passage = CONTAINER_OF(trial, struct passage, trial);

	if (passage->type->adjust)
		passage->type->adjust(&passage->change, input);
}

static void copy_installed(struct trial *trial, const struct fabric *fabric)
{
	CONTAINER_OF(trial, struct passage, trial)->installed = fabric_clone(fabric);
}

static void examine_trial(struct trial *trial, const struct plan_input *input,
			  const struct plan *plan)
{
	struct passage *passage = CONTAINER_OF(trial, struct passage, trial);
	const struct plan *before = passage->plan_before;

	if (passage->installed)
		passage->effects = plan_changes(
			passage->installed, before ? &before->partitions->in_force : NULL, plan);
	if (passage->type->examine)
		passage->type->examine(&passage->change, input, plan);
}

static void judge_trial(struct trial *trial, const struct plan *plan, const struct error *error)
{
	struct passage *passage = CONTAINER_OF(trial, struct passage, trial);
	struct change *change = &passage->change;
	bool passes = true;

	if (passage->effects)
		change_report(change, passage->effects);
	fabric_destroy(passage->installed);
	plan_destroy(passage->plan_before);
	if (!plan && (passage->type->judge || !manager_obstacle(change->manager, 0)))
		passes = REFUSE(change, "%s", error->text);
	else if (!plan)
		change_warn(change, "there is no valid plan with it either: %s", error->text);
	else if (passage->type->judge && !change->manager->stopped)
		passes = passage->type->judge(change, plan);
	come_back(passage, passes);
}

static enum step try(struct passage *passage)
{
	struct change *change = &passage->change;

	if (!change->needs_plan || (passage->type->untried && !change->dry_run))
		return GO_ON;
	passage->trial =
		(struct trial){ adjust_trial, examine_trial, judge_trial, .draft = change->draft };
	if (change->dry_run || passage->type->shows_effects) {
		passage->trial.survey = copy_installed;
		if (change->manager->plan)
			passage->plan_before = plan_retain((struct plan *)change->manager->plan);
	}
	manager_try_plan(change->manager, &passage->trial);
	return AWAY;
}

static void note_reversal(void *context, const char *section, const char *key, const char *value)
{
	struct passage *earlier = context;

	earlier->overtaken |= records_hides(earlier->change.draft, section, key) &&
			      !value != !records_get(earlier->change.draft, section, key);
}

static void commit(struct passage *passage)
{
	struct change *change = &passage->change;
	struct manager *manager = change->manager;
	struct passage *earlier;

	TAILQ_FOREACH (earlier, &passage->changes->passages, link)
		if (earlier->change.number)
			records_each_change(change->draft, note_reversal, earlier);
	change->number = manager_progress(manager)->stored + 1;
	change_report(change, json_pack("{sI}", "change", (json_int_t)change->number));
	records_write(manager->records, &number_section, &change->number);
	passage->committed_at = clock_now(manager->clock);
	if (manager->stopped)
		return;
	VEC_FOREACH (event, &passage->events)
		event_emit(&manager->events, *event, "%s", event->text);
	if (passage->type->enact)
		passage->type->enact(change);
	manager_note_change(manager, change->number);
	if (change->needs_plan)
		(passage->type->routes_only ? manager_reroute : manager_replan_promptly)(manager);
}

static void begin_work(struct passage *passage)
{
	struct change *change = &passage->change;

	change->own = arena_alloc(&change->arena, 1, passage->type->own_size);
	change->draft = records_draft(passage->changes->ahead);
	change->result =
		json_pack("{sb sb s[]}", "dry_run", change->dry_run, "applied", false, "warnings");
	change->needs_plan = !passage->type->urgent;
}

static void end_work(struct passage *passage)
{
	if (passage->type->end)
		passage->type->end(&passage->change);
	VEC_FREE(&passage->events);
	records_destroy(passage->change.draft);
	json_decref(passage->change.result);
}

static void start_again_alone(struct passage *passage)
{
	end_work(passage);
	begin_work(passage);
	passage->alone = true;
	passage->away = false;
	passage->stage = QUEUED;
}

static void written(void *context, bool durable)
{
	struct changes *changes = context;
	bool shared = changes->sharing > 1 && !changes->manager->stopped;

	if (durable)
		versions_commit(&changes->manager->versions, changes->ahead);
	records_clear(changes->ahead);
	changes->sharing = 0;
	for (struct passage *passage = TAILQ_FIRST(&changes->passages), *next; passage;
	     passage = next) {
		next = TAILQ_NEXT(passage, link);
		if (!is_being_stored(passage))
			continue;
		if (durable)
			commit(passage);
		if (!durable && shared)
			start_again_alone(passage);
		else
			come_back(passage,
				  durable || REFUSE(&passage->change,
						    "nothing was changed, since the change cannot "
						    "be stored; see `ibfm status`"));
	}
	call_next_in_line(changes);
}

static void write_ahead(void *context)
{
	struct changes *changes = context;

	changes->open = false;
	records_write(changes->ahead, &number_section,
		      &(uint64_t){ manager_progress(changes->manager)->stored + changes->sharing });
	records_sync(changes->ahead, written, changes);
}

/* One write at a time, so that no other change comes between this one's guard and its commit. */
static enum step store(struct passage *passage)
{
	struct change *change = &passage->change;
	struct changes *changes = passage->changes;

	if (change->dry_run)
		return SUCCEED;
	if (passage->type->stores_nothing) {
		commit(passage);
		return GO_ON;
	}
	if (!disk_has_room_for(passage))
		return STAY;
	if (passage->type->record)
		passage->type->record(change);
	passage->as_master = change->manager->role == ROLE_MASTER;
	versions_issue(&change->manager->versions, change->draft);
	records_commit(change->draft);
	records_allow_reserve(changes->ahead,
			      passage->type->revokes && (!changes->sharing ||
							 records_may_use_reserve(changes->ahead)));
	changes->sharing++;
	changes->open = shares_a_write(passage);
	/* Timers fire in the order of their start, so those in line get to join. */
	call_next_in_line(changes);
	timer_start(&changes->write, 0);
	return AWAY;
}

static void answer(struct passage *passage, bool well)
{
	struct change *change = &passage->change;
	json_t *result = json_deep_copy(change->result);

	if (!well && !change->number)
		json_object_clear(result);
	if (!well)
		json_object_set_new(result, "error", json_text(change->error.text));
	if (!well && change->refusal)
		json_object_set_new(result, "refusal", json_string(change->refusal));
	passage->call->answer(passage->call,
			      well		? COMMAND_OK
			      : change->misused ? COMMAND_MISUSED
						: COMMAND_REFUSED,
			      result);
	passage->call = NULL;
}

static bool caller_waits(const struct passage *passage)
{
	const json_t *arguments = passage->change.arguments,
		     *wait = json_object_get(arguments, "wait");

	return !json_get_flag(arguments, "no_wait") &&
	       (wait ? json_is_true(wait) : passage->command->waits);
}

static enum step stay_until_timeout(struct passage *passage)
{
	struct change *change = &passage->change;
	usec_t waited = clock_now(change->manager->clock) - passage->committed_at;

	if (waited >= change->timeout) {
		error_set(&change->error, "after %g s, %s; %ssee `ibfm status`",
			  (double)change->timeout / SECONDS, change->error.text,
			  passage->type->stores_nothing ? "" : "the change stays stored; ");
		return GIVE_UP;
	}
	timer_start(&passage->timer,
		    MIN(MAX(waited / POLLS_IN_A_WAIT, SHORTEST_POLL), change->timeout - waited));
	return STAY;
}

/* Replication gives up on a standby that is slow, so this needs no timeout. */
static enum step await_standbys(struct passage *passage)
{
	struct change *change = &passage->change;

	if (!passage->as_master || manager_progress(change->manager)->replicated >= change->number)
		return GO_ON;
	if (change->manager->role == ROLE_MASTER)
		return STAY;
	error_set(&change->error, "the change is stored, but this manager lost the master's role "
				  "before a standby had it; ask the new master");
	return GIVE_UP;
}

static enum step await_plan(struct passage *passage)
{
	struct change *change = &passage->change;
	const char *obstacle = manager_obstacle(change->manager, change->number);

	if (passage->call && !caller_waits(passage)) {
		answer(passage, true);
		if (!passage->type->acts_late)
			return SUCCEED;
	}
	if (!change->needs_plan || manager_progress(change->manager)->applied >= change->number)
		return GO_ON;
	if (obstacle) {
		error_set(&change->error, "%s%s",
			  passage->type->stores_nothing ? "" : "the change stays stored, but ",
			  obstacle);
		return GIVE_UP;
	}
	error_set(&change->error, "the fabric is still being brought to the change");
	return stay_until_timeout(passage);
}

static enum step confirm(struct passage *passage)
{
	struct change *change = &passage->change;

	change_report(change, json_pack("{sb}", "applied", true));

	enum change_verdict verdict =
		passage->type->confirm ? passage->type->confirm(change) : CHANGE_CONFIRMED;
	if (verdict == CHANGE_CONFIRMED)
		return SUCCEED;
	change_report(change, json_pack("{sb}", "applied", false));
	return verdict == CHANGE_FAILED ? GIVE_UP : stay_until_timeout(passage);
}

static bool may_be_made(struct passage *passage)
{
	struct change *change = &passage->change;

	return manager_allows(change->manager, passage->command, change->dry_run, &change->error);
}

static bool may_be_awaited(struct passage *passage)
{
	struct change *change = &passage->change;
	enum command_needs needs = change->needs_plan ? MAX(passage->command->needs, NEEDS_MASTER)
						      : passage->command->needs;

	if (passage->call && !caller_waits(passage))
		return true;
	if (passage->overtaken)
		return REFUSE(change,
			      "a later change has undone this one; `ibfm events` says whose");
	return has_role_for(change->manager, needs, &change->error) ||
	       REFUSE(change, "%s this manager is no longer the master; ask the new one",
		      passage->type->stores_nothing ? "it was not finished, since"
						    : "the change is stored, but");
}

/* A stage runs only if its guard holds at that moment. */
static const struct {
	enum step (*run)(struct passage *passage);
	bool (*guard)(struct passage *passage);
} stages[] = {
	[QUEUED] = { wait_for_turn },
	[LOADING] = { load },
	[CHECKING] = { check, may_be_made },
	[TRYING] = { try },
	[STORING] = { store, may_be_made },
	[REPLICATING] = { await_standbys },
	[APPLYING] = { await_plan, may_be_awaited },
	[CONFIRMING] = { confirm, may_be_awaited },
};

static bool is_logged(const struct passage *passage)
{
	return !passage->change.dry_run &&
	       (passage->command->summary || caller_is_remote(passage->change.caller));
}

static void end(struct passage *passage, bool well)
{
	struct change *change = &passage->change;

	/* Or the history would show a refused change as one that was made. */
	if (!well && is_logged(passage))
		event_emit(&change->manager->events,
			   (struct event){ LOG_LEVEL_INFO, "command", .user = change->user },
			   "%s's %s failed: %s", change->user, passage->command->name,
			   change->error.text);
	if (passage->call)
		answer(passage, well);
	else if (!well)
		log_warning("%s did not end well: %s", passage->command->name, change->error.text);
	end_work(passage);
	TAILQ_REMOVE(&passage->changes->passages, passage, link);
	call_next_in_line(passage->changes);
	timer_stop(&passage->timer);
	json_decref((json_t *)change->arguments);
	arena_free(&change->arena);
	free(passage);
}

static enum step run_stage(struct passage *passage)
{
	struct change *change = &passage->change;

	if (passage->failed)
		return GIVE_UP;
	if (change->manager->stopped) {
		if (passage->stage > REPLICATING && passage->call && !caller_waits(passage))
			return SUCCEED;
		error_set(&change->error, "%s the daemon is stopping",
			  change->number ? passage->type->stores_nothing
						   ? "it was not finished, since"
						   : "the change is stored, but"
					 : "nothing was changed, since");
		return GIVE_UP;
	}
	if (stages[passage->stage].guard && !stages[passage->stage].guard(passage))
		return GIVE_UP;

	/* It may come back before `run` has returned. */
	passage->away = true;

	enum step step = stages[passage->stage].run(passage);
	passage->away &= step == AWAY;
	return step;
}

static void advance(void *context)
{
	struct passage *passage = context;
	enum step step;

	if (passage->away)
		return;
	while ((step = run_stage(passage)) == GO_ON)
		passage->stage++;
	if (passage->stage > STORING)
		call_next_in_line(passage->changes);
	if (step == SUCCEED || step == GIVE_UP)
		end(passage, step == SUCCEED);
}

static void log_call(const struct change *change, const char *name)
{
	SCRATCH char *arguments = allocated(json_dumps(change->arguments, JSON_COMPACT));

	event_emit(&change->manager->events,
		   (struct event){ LOG_LEVEL_INFO, "command", .user = change->user },
		   "%s ran: %s %.300s", change->user, name, arguments);
}

void change_begin(struct manager *manager, const struct command *command, void *state,
		  struct command_call *call)
{
	struct passage *passage = NEW(struct passage);
	struct change *change = &passage->change;
	json_int_t seconds = json_get_integer(call->arguments, "timeout");

	*passage = (struct passage){ .changes = manager_feature_state(manager, &changes_feature),
				     .command = command,
				     .type = command->change,
				     .call = call };
	change->manager = manager;
	change->state = state;
	change->arguments = json_deep_copy(call->arguments);
	change->user = arena_strdup(&change->arena, call->user);
	change->caller = call->caller;
	change->dry_run = json_get_flag(call->arguments, "dry_run");
	begin_work(passage);
	change->timeout = (seconds ? seconds : command->timeout) * SECONDS;
	if (is_logged(passage))
		log_call(change, command->name);
	timer_init(&passage->timer, manager->clock, advance, passage);
	TAILQ_INSERT_TAIL(&passage->changes->passages, passage, link);
	advance(passage);
}

static void progressed(void *state)
{
	struct passage *passage;

	TAILQ_FOREACH (passage, &((struct changes *)state)->passages, link)
		if (passage->stage > STORING)
			timer_start(&passage->timer, 0);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	progressed(state);
}

static void add_status(void *state, json_t *status)
{
	struct changes *changes = state;
	const struct progress *progress = manager_progress(changes->manager);

	if (changes->confirmed < progress->applied && fabric_holds_plan(changes->manager))
		changes->confirmed = progress->applied;
	json_object_set_new(status, "changes",
			    json_pack("{sI sI sI sI sI}", "stored", (json_int_t)progress->stored,
				      "replicated", (json_int_t)progress->replicated, "planned",
				      (json_int_t)progress->planned, "applied",
				      (json_int_t)progress->applied, "confirmed",
				      (json_int_t)changes->confirmed));
}

static void init(void *state, struct manager *manager)
{
	struct changes *changes = state;

	changes->ahead = records_draft(manager->records);
	timer_init(&changes->write, manager->clock, write_ahead, changes);
	TAILQ_INIT(&changes->passages);
	manager_note_change(manager, records_number(manager->records, &number_section));
}

/* Those that are away end when they come back. */
static void stop(void *state)
{
	struct changes *changes = state;

	for (struct passage *passage = TAILQ_FIRST(&changes->passages), *next; passage;
	     passage = next) {
		next = TAILQ_NEXT(passage, link);
		timer_stop(&passage->timer);
		advance(passage);
	}
	if (timer_running(&changes->write))
		written(changes, false);
	timer_stop(&changes->write);
}

static void destroy(void *state)
{
	records_destroy(((struct changes *)state)->ahead);
}

const struct feature changes_feature = {
	.size = sizeof(struct changes),
	.init = init,
	.stop = stop,
	.destroy = destroy,
	.role_changed = role_changed,
	.progressed = progressed,
	.status = add_status,
	.sections =
		SECTIONS(&number_section, &versions_section, &writers_section, &forgotten_section),
};
