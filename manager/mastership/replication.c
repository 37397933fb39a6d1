/* Keeps standbys warm: a master offers its records, and a standby copies them in whichever way its
 * master allows. */
#include "conf/conf.h"
#include "manager/mastership/foreign_copy.h"
#include "manager/mastership/meeting.h"
#include "manager/mastership/replica_sink.h"
#include "manager/mastership/replica_source.h"

#define CHECK_PERIOD (250 * MILLISECONDS)
#define STALE_AGE (10 * SECONDS)

struct replication {
	struct manager *manager;
	struct timer check;
	/* At most one of these three exists. */
	struct replica_source *source;
	struct replica_sink *sink;
	struct foreign_copy *foreign;
	usec_t following_since;
	bool difference_reported;

	uint64_t digest; /* of the configuration; 0 until known */
	struct job job;
	struct policy *digesting; /* the job's, with its result */
	uint64_t new_digest;
};

static void compute_digest(struct job *job)
{
	struct replication *replication = CONTAINER_OF(job, struct replication, job);
	json_auto_t *settings = conf_print_json(replication->digesting, false);

	/* Priorities are meant to differ, and so is where each manager listens. */
	json_object_del(settings, "mastership");
	json_object_del(settings, "http");
	for (const char *const *key = CHOICES("port", "address", "certificate-file", "key-file");
	     *key; key++)
		json_object_del(json_object_get(settings, "api"), *key);
	if (!json_object_size(json_object_get(settings, "api")))
		json_object_del(settings, "api");

	SCRATCH char *text = allocated(json_dumps(settings, JSON_SORT_KEYS));
	replication->new_digest = hash_bytes(text, strlen(text)) | 1;
}

static void take_digest(struct job *job)
{
	struct replication *replication = CONTAINER_OF(job, struct replication, job);

	if (replication->digesting == replication->manager->policy)
		replication->digest = replication->new_digest;
	policy_release(replication->digesting);
	replication->digesting = NULL;
}

static bool configuration_differs(const struct replication *replication)
{
	return replication->sink && replication->sink->master_digest && replication->digest &&
	       replication->sink->master_digest != replication->digest;
}

static void compare_configurations(struct replication *replication)
{
	struct manager *manager = replication->manager;
	bool differs = configuration_differs(replication);

	if (!replication->digest && !replication->digesting &&
	    mastership_election(manager)->peers.all.count) {
		replication->digesting = policy_retain(manager->policy);
		workers_submit(manager->workers, &replication->job);
	}
	if (replication->source)
		replica_source_set_digest(replication->source, replication->digest);
	if (differs && !replication->difference_reported)
		event_emit(&manager->events,
			   (struct event){ LOG_LEVEL_WARNING, "configuration-differs" },
			   "the configuration differs from the master's; compare `ibfm config` on "
			   "both");
	replication->difference_reported = differs;
}

static void stop_copying(struct replication *replication)
{
	replica_sink_destroy(replication->sink);
	foreign_copy_destroy(replication->foreign);
	replication->sink = NULL;
	replication->foreign = NULL;
}

static void on_new_copy(void *manager, uint64_t reader)
{
	meeting_repeat(manager, reader);
}

static void set_offering(struct replication *replication, bool offering)
{
	if (offering && !replication->source) {
		replication->source = replica_source_create(replication->manager, on_new_copy,
							    replication->manager);
	} else if (!offering) {
		replica_source_destroy(replication->source);
		replication->source = NULL;
	}
}

static void copy_from(struct replication *replication, const struct peer *master)
{
	uint64_t guid = master->info.guid;

	if (master->info.is_ibfm ? replication->sink && replication->sink->master == guid
				 : replication->foreign && replication->foreign->master == guid)
		return;
	stop_copying(replication);
	replication->following_since = clock_now(replication->manager->clock);
	if (master->info.is_ibfm)
		replication->sink = replica_sink_create(replication->manager, guid);
	else
		replication->foreign = foreign_copy_create(replication->manager, guid);
}

static void follow_election(void *context)
{
	struct replication *replication = context;
	const struct election *election = mastership_election(replication->manager);
	const struct peer *master = election_master(election);

	if (election->state != ELECTION_STANDBY || !master)
		stop_copying(replication);
	else if (peer_answers(master))
		copy_from(replication, master);
	set_offering(replication, election_own_info(election).state == SM_MASTER);
	compare_configurations(replication);
	timer_start(&replication->check, CHECK_PERIOD);
}

void replication_follow_election(const struct manager *manager)
{
	follow_election(manager_feature_state(manager, &replication_feature));
}

bool replication_caught_up(const struct manager *manager, const struct peer *peer)
{
	const struct replication *replication =
		manager_feature_state(manager, &replication_feature);

	return !peer->info.is_ibfm ||
	       (replication->source &&
		replica_source_caught_up(replication->source, peer->info.guid));
}

static const char *copy_state(const struct replication *replication, usec_t now)
{
	usec_t current_at = replication->sink ? replication->sink->current_at
					      : replication->foreign->current_at;

	if (!current_at)
		return now - replication->following_since < STALE_AGE ? "copying" : "stale";
	if (replication->sink)
		return now - current_at < STALE_AGE ? "current" : "stale";
	return replication->foreign->whole ? "from-sa" : "partial";
}

static void add_status(void *state, json_t *status)
{
	const struct replication *replication = state;

	VEC_FOREACH (peer, &mastership_election(replication->manager)->peers.all)
		if (replication->source &&
		    replica_source_is_stale(replication->source, (*peer)->info.guid))
			status_add_problem(status, LOG_LEVEL_WARNING, "standby-stale",
					   "the standby at %s is stale: it has not stored the "
					   "latest changes; see its status",
					   peer_label(*peer).text);
	if (!replication->sink && !replication->foreign)
		return;

	const char *copy = copy_state(replication, clock_now(replication->manager->clock));
	json_object_set_new(status, "replica", json_string(copy));
	if (!strcmp(copy, "stale") || !strcmp(copy, "partial"))
		status_add_problem(status, LOG_LEVEL_WARNING, "replica-incomplete",
				   "the master's state cannot be copied in full; after a takeover, "
				   "clients would have to register again");
	if (configuration_differs(replication))
		status_add_problem(status, LOG_LEVEL_WARNING, "configuration-differs",
				   "the configuration differs from the master's");
}

static void stored(void *state)
{
	struct replication *replication = state;

	if (replication->source)
		replica_source_offer(replication->source);
}

static void policy_changed(void *state, UNUSED const struct policy *before)
{
	((struct replication *)state)->digest = 0;
}

static void init(void *state, struct manager *manager)
{
	struct replication *replication = state;

	replication->job = (struct job){ .run = compute_digest, .finish = take_digest };
	timer_init(&replication->check, manager->clock, follow_election, replication);
}

static void stop(void *state)
{
	struct replication *replication = state;

	timer_stop(&replication->check);
	stop_copying(replication);
	set_offering(replication, false);
}

const struct feature replication_feature = {
	.size = sizeof(struct replication),
	.init = init,
	.stop = stop,
	.policy_changed = policy_changed,
	.stored = stored,
	.status = add_status,
};
