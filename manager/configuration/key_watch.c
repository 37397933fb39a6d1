#include "manager/configuration/key_watch.h"

#include "conf/conf.h"
#include "manager/configuration/configuration.h"

/* Below an SMP's timeout, so that its repetition can have the key. */
#define CHECK_PERIOD (100 * MILLISECONDS)
#define PAUSE_AFTER_READING (1 * SECONDS)

static void read_file(struct job *job)
{
	struct key_watch *watch = CONTAINER_OF(job, struct key_watch, job);
	const char *path = configuration_path(&watch->manager->options);
	struct error error;

	watch->result = path ? conf_load_keys(path, &error) : NULL;
}

static void hand_on(struct job *job)
{
	struct key_watch *watch = CONTAINER_OF(job, struct key_watch, job);
	struct policy *result = watch->result;

	watch->reading = false;
	if (!watch->manager->stopped && watch->repeats)
		key_watch_read(watch);
	else if (!watch->manager->stopped)
		watch->found(watch, result);
	policy_release(result);
}

void key_watch_read(struct key_watch *watch)
{
	watch->repeats = watch->reading;
	if (watch->reading)
		return;
	watch->reading = true;
	watch->job = (struct job){ read_file, hand_on };
	workers_submit(watch->manager->workers, &watch->job);
}

static void check(void *context)
{
	struct key_watch *watch = context;
	const struct manager *manager = watch->manager;
	/* A protected port shows another key only by its silence. */
	uint64_t doubts =
		mad_engine_counters(manager->engine)->smps_lost + sm_unknown_m_keys(manager->sm);
	bool reads = doubts != watch->doubts && !manager->plan && !watch->reading;

	timer_start(&watch->check, reads || manager->plan ? PAUSE_AFTER_READING : CHECK_PERIOD);
	if (!reads)
		return;
	watch->doubts = doubts;
	key_watch_read(watch);
}

void key_watch_start(struct key_watch *watch, struct manager *manager,
		     void (*found)(struct key_watch *watch, struct policy *policy))
{
	*watch = (struct key_watch){ manager, found };
	timer_init(&watch->check, manager->clock, check, watch);
	if (manager->options.config_path)
		timer_start(&watch->check, CHECK_PERIOD);
}

void key_watch_stop(struct key_watch *watch)
{
	timer_stop(&watch->check);
}
