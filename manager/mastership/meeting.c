#include "manager/mastership/meeting.h"

#include "manager/commands/dispatch.h"
#include "manager/mastership/news.h"

#define REVIEW_PERIOD (250 * MILLISECONDS)
#define REVIEW_PERIOD_WHILE_HOLDING (2 * MILLISECONDS)
#define RETRY_PERIOD (1 * SECONDS)
/* A manager that cannot be read must not keep the fabric from being repaired. */
#define LONGEST_HOLD (30 * SECONDS)

enum { FAILURES_THAT_HOLD = 3, MOST_PROBLEMS = 20 };

/* The port of each manager that has shared these records. */
static const struct section managers_section = { "managers", SECTION_VERSIONED, sizeof(uint64_t),
						 .key = NUMBER_FIELD(field_hex),
						 .only_value = "met" };

/* With a manager that is in contact and no master. */
struct contact {
	struct news_reader reader;
	enum { DUE, READING, MERGING, MET } state;
	bool repeats; /* it is due again, when the present reading has been merged */
	struct records *news;
	usec_t began_at, due_at;
	unsigned failures;
};

struct meeting {
	struct manager *manager;
	VEC(struct contact *) contacts; /* only a master has any */
	struct news_offer offer;
	struct timer review;
	bool holding;
};

static struct meeting *meeting_of(const struct manager *manager)
{
	return manager_feature_state(manager, &meeting_feature);
}

static struct contact *contact_with(const struct meeting *meeting, uint64_t guid)
{
	VEC_FOREACH (contact, &meeting->contacts)
		if ((*contact)->reader.guid == guid)
			return *contact;
	return NULL;
}

static void conclude(struct contact *contact, bool met)
{
	struct manager *manager = contact->reader.manager;

	records_destroy(contact->news);
	contact->news = NULL;
	contact->state = met && !contact->repeats ? MET : DUE;
	contact->failures = met ? 0 : contact->failures + 1;
	contact->due_at = clock_now(manager->clock) +
			  (contact->failures < FAILURES_THAT_HOLD ? 0 : RETRY_PERIOD);
	if (!manager->stopped)
		timer_start(&meeting_of(manager)->review, 0);
}

/* A merge is a change like any other, so that it comes between two of them. */
static bool check_merge(struct change *change)
{
	struct manager *manager = change->manager;
	const struct contact *contact =
		contact_with(change->state, json_get_integer(change->arguments, "from"));
	const struct peer *peer =
		contact ? peers_find(&mastership_election(manager)->peers, contact->reader.guid)
			: NULL;
	struct merge merge;

	if (!peer || !contact->news)
		return REFUSE(change,
			      "the other manager has gone, or this one is no longer the master");
	merge_begin(&merge, change->draft, contact->news, clock_wall(manager->clock) / SECONDS);
	manager_mend_merge(manager, &merge);
	FOR_EACH_RECORD (struct conflict, conflict, merge.result, &conflicts_section,
			 &change->arena)
		if (!records_have(change->draft, &conflicts_section, conflict))
			change_announce(change, (struct event){ LOG_LEVEL_ERROR, "conflict" }, "%s",
					conflict->text);
	change_announce(change,
			(struct event){ LOG_LEVEL_INFO, "merged", peer->node_guid, peer->port },
			"took up %u newer records from the manager at %s", merge.news,
			peer_label(peer).text);
	merge_finish(&merge, &manager->versions);
	return true;
}

static void end_merge(struct change *change)
{
	struct contact *contact =
		contact_with(change->state, json_get_integer(change->arguments, "from"));

	if (contact && contact->state == MERGING && !*(bool *)change->own)
		conclude(contact, change->number);
	*(bool *)change->own = true;
}

static void take_news(struct news_reader *reader, struct records *news)
{
	static const struct change_type type = { sizeof(bool),	     .untried = true,
						 .revokes = true,    .check = check_merge,
						 .enact = end_merge, .end = end_merge };
	static const struct command command = { "merge", .feature = &meeting_feature,
						.change = &type, .while_frozen = true };
	struct contact *contact = CONTAINER_OF(reader, struct contact, reader);

	contact->news = news;
	if (!news || versions_lacking(reader->manager->records, news) == NOTHING_NEW) {
		conclude(contact, news);
		return;
	}
	contact->state = MERGING;
	manager_order_change(reader->manager, &command,
			     json_pack("{sI}", "from", (json_int_t)reader->guid),
			     "another manager's changes were not taken up");
}

static void drop_contact(struct meeting *meeting, size_t index)
{
	struct contact *contact = meeting->contacts.items[index];

	news_cancel(&contact->reader);
	records_destroy(contact->news);
	free(contact);
	VEC_REMOVE(&meeting->contacts, index);
}

/* Another master is read once it has given way, since it may go on changing until then. */
static bool is_to_be_met(const struct manager *manager, const struct peer *peer)
{
	return manager->role == ROLE_MASTER && peer &&
	       election_trusts(mastership_election(manager), peer) && peer->info.state != SM_MASTER;
}

static void follow_peers(struct meeting *meeting)
{
	struct manager *manager = meeting->manager;
	const struct peers *peers = &mastership_election(manager)->peers;

	for (size_t i = meeting->contacts.count; i-- > 0;)
		if (!is_to_be_met(manager,
				  peers_find(peers, meeting->contacts.items[i]->reader.guid)))
			drop_contact(meeting, i);
	VEC_FOREACH (peer, &peers->all)
		if (is_to_be_met(manager, *peer) && !contact_with(meeting, (*peer)->info.guid))
			VEC_PUSH(&meeting->contacts,
				 xmemdup(&(struct contact){ { manager, (*peer)->info.guid,
							      take_news },
							    .began_at = clock_now(manager->clock) },
					 sizeof(struct contact)));
}

static bool is_away(const struct meeting *meeting, uint64_t guid)
{
	const struct contact *contact = contact_with(meeting, guid);

	return guid != meeting->manager->options.transport->port_guid &&
	       (!contact || contact->state != MET);
}

static void note_who_is_away(struct meeting *meeting)
{
	struct manager *manager = meeting->manager;
	SCRATCH_ARENA(arena);
	bool was_behind = manager->may_be_behind;

	VEC_FOREACH (contact, &meeting->contacts) {
		if ((*contact)->state != MET)
			continue;
		records_write(manager->records, &managers_section, &(*contact)->reader.guid);
		records_write(manager->records, &managers_section,
			      &manager->options.transport->port_guid);
	}
	manager->may_be_behind = false;
	FOR_EACH_RECORD (uint64_t, guid, manager->records, &managers_section, &arena)
		manager->may_be_behind |= is_away(meeting, *guid);
	if (was_behind && !manager->may_be_behind && manager->plan &&
	    manager->plan->partitions->withheld.count)
		manager_replan(manager);
}

static bool must_hold(struct meeting *meeting)
{
	usec_t now = clock_now(meeting->manager->clock);
	bool holds = !peers_all_checked(&mastership_election(meeting->manager)->peers);

	follow_peers(meeting);
	VEC_FOREACH (each, &meeting->contacts) {
		struct contact *contact = *each;

		if (contact->state == DUE && now >= contact->due_at) {
			contact->state = READING;
			contact->repeats = false;
			news_read(&contact->reader);
		}
		holds |= contact->state != MET && contact->failures < FAILURES_THAT_HOLD &&
			 now - contact->began_at < LONGEST_HOLD;
	}
	note_who_is_away(meeting);
	return holds;
}

static void review(void *state)
{
	struct meeting *meeting = state;

	if (!must_hold(meeting) && meeting->holding) {
		meeting->holding = false;
		manager_feature_idle(meeting->manager);
	}
	timer_start_within(&meeting->review,
			   meeting->holding ? REVIEW_PERIOD_WHILE_HOLDING : REVIEW_PERIOD);
}

static bool holds_plan(void *state)
{
	struct meeting *meeting = state;

	election_before_writing(mastership_election(meeting->manager));
	meeting->holding = must_hold(meeting);
	if (meeting->holding)
		timer_start_within(&meeting->review, REVIEW_PERIOD_WHILE_HOLDING);
	return meeting->holding;
}

void meeting_repeat(struct manager *manager, uint64_t guid)
{
	struct meeting *meeting = meeting_of(manager);
	struct contact *contact = contact_with(meeting, guid);

	if (contact && contact->state == MET) {
		contact->state = DUE;
		contact->began_at = clock_now(manager->clock);
	} else if (contact) {
		contact->repeats = true;
	}
	timer_start(&meeting->review, 0);
}

bool meeting_answer(struct manager *manager, uint32_t modifier, uint8_t *data)
{
	return news_answer(&meeting_of(manager)->offer, manager, modifier, data);
}

static json_t *conflicts_json(struct manager *manager)
{
	SCRATCH_ARENA(arena);
	json_t *list = json_array();

	FOR_EACH_RECORD (struct conflict, each, manager->records, &conflicts_section, &arena)
		json_array_append_new(
			list, json_pack("{so so so sI}", "section", json_text(each->section), "key",
					json_text(each->key), "text", json_text(each->text),
					"since", (json_int_t)each->since));
	return list;
}

static json_t *away_json(const struct meeting *meeting, struct records *records)
{
	SCRATCH_ARENA(arena);
	json_t *list = json_array();

	FOR_EACH_RECORD (uint64_t, guid, records, &managers_section, &arena)
		if (meeting->manager->role == ROLE_MASTER && is_away(meeting, *guid))
			json_array_append_new(list, json_guid(*guid));
	return list;
}

void serve_conflicts(void *state, struct command_call *call)
{
	struct manager *manager = state;

	command_reply(call,
		      json_pack("{so so}", "conflicts", conflicts_json(manager), "managers_away",
				away_json(meeting_of(manager), manager->records)));
}

static bool check_settle(struct change *change)
{
	struct manager *manager = change->manager;
	bool forgets = json_get_flag(change->arguments, "forget_managers");

	change_report(change,
		      json_pack("{so so}", "settled", conflicts_json(manager), "forgot",
				forgets ? away_json(change->state, change->draft) : json_array()));
	FOR_EACH_RECORD (struct conflict, conflict, change->draft, &conflicts_section,
			 &change->arena)
		records_erase(change->draft, &conflicts_section, conflict);
	FOR_EACH_RECORD (uint64_t, guid, change->draft, &managers_section, &change->arena)
		if (forgets && is_away(change->state, *guid))
			records_erase(change->draft, &managers_section, guid);
	change->needs_plan = forgets;
	return true;
}

const struct change_type settle_change = { .check = check_settle };

static void add_status(void *state, json_t *status)
{
	json_auto_t *conflicts = conflicts_json(((struct meeting *)state)->manager);
	size_t count = json_array_size(conflicts);

	for (size_t i = 0; i < MIN(count, MOST_PROBLEMS); i++)
		status_add_problem(status, LOG_LEVEL_ERROR, "conflict", "%s; see `ibfm conflicts`",
				   json_get_text(json_array_get(conflicts, i), "text"));
	if (count > MOST_PROBLEMS)
		status_add_problem(status, LOG_LEVEL_ERROR, "conflict", "and %zu more conflicts",
				   count - MOST_PROBLEMS);
}

static void role_changed(void *state, UNUSED enum manager_role before)
{
	struct meeting *meeting = state;

	while (meeting->contacts.count)
		drop_contact(meeting, 0);
	meeting->holding = false;
}

static void init(void *state, struct manager *manager)
{
	struct meeting *meeting = state;

	timer_init(&meeting->review, manager->clock, review, meeting);
	timer_start(&meeting->review, REVIEW_PERIOD);
}

static void stop(void *state)
{
	struct meeting *meeting = state;

	role_changed(meeting, ROLE_MASTER);
	timer_stop(&meeting->review);
	VEC_FREE(&meeting->contacts);
	VEC_FREE(&meeting->offer.stream);
}

const struct feature meeting_feature = {
	.size = sizeof(struct meeting),
	.init = init,
	.stop = stop,
	.role_changed = role_changed,
	.holds_plan = holds_plan,
	.status = add_status,
	.sections = SECTIONS(&managers_section, &conflicts_section),
};
