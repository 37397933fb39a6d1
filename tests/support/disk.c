#include "tests/support/disk.h"

#include "store/versions.h"

#define GATHERING_TIME (100 * MILLISECONDS)

struct disk_waiter {
	struct records *records;
	records_synced_fn *done;
	void *context;
};

static void replace(struct records **copy, struct records *source)
{
	records_destroy(*copy);
	*copy = records_create();
	records_each(source, NULL, records_change, *copy);
}

static bool is_draft(const struct disk *disk, const struct disk_waiter *waiter)
{
	return waiter->records != disk->manager->options.records;
}

static bool takes(const struct disk *disk, const struct disk_waiter *waiter)
{
	return !disk->full || (is_draft(disk, waiter) && records_may_use_reserve(waiter->records));
}

static void drop_decision(void *context, const char *section, const char *key,
			  UNUSED const char *value)
{
	struct disk *disk = context;

	if (record_bears_on_versions(disk->manager->options.records, section, key))
		records_delete(disk->durable, section, key);
}

static void keep_decision(void *context, const char *section, const char *key, const char *value)
{
	struct disk *disk = context;

	if (record_bears_on_versions(disk->manager->options.records, section, key))
		records_put(disk->durable, section, key, value);
}

static void write_draft(struct disk *disk, struct records *draft)
{
	if (disk->full) {
		records_each(disk->durable, NULL, drop_decision, disk);
		records_each(disk->manager->options.records, NULL, keep_decision, disk);
	}
	records_each_change(draft, records_change, disk->durable);
}

static void write_out(struct disk *disk)
{
	if (!disk->full)
		replace(&disk->durable, disk->manager->options.records);
	VEC_FOREACH (waiter, &disk->waiters)
		if (is_draft(disk, waiter) && takes(disk, waiter) && !disk->lies)
			write_draft(disk, waiter->records);
}

static void tell_waiters(struct disk *disk, bool alive)
{
	typeof(disk->waiters) waiters = disk->waiters;

	memset(&disk->waiters, 0, sizeof(waiters));
	VEC_FOREACH (waiter, &waiters)
		waiter->done(waiter->context, alive && takes(disk, waiter));
	VEC_FREE(&waiters);
}

static void on_timer(void *context)
{
	struct disk *disk = context;

	write_out(disk);
	if (disk->full)
		timer_start(&disk->timer, 5 * SECONDS);
	tell_waiters(disk, true);
}

static void on_sync(void *keeper, struct records *records, records_synced_fn *done, void *context)
{
	struct disk *disk = keeper;

	VEC_PUSH(&disk->waiters, (struct disk_waiter){ records, done, context });
	timer_start_within(&disk->timer, disk->latency);
}

static void on_change(void *context, UNUSED const char *section, UNUSED const char *key,
		      UNUSED const char *value)
{
	struct disk *disk = context;

	timer_start_within(&disk->timer, GATHERING_TIME + disk->latency);
}

void disk_init(struct disk *disk, struct rig_manager *manager)
{
	*disk = (struct disk){ manager, records_create(), 5 * MILLISECONDS };
	timer_init(&disk->timer, &manager->rig->clock, on_timer, disk);
}

void disk_free(struct disk *disk)
{
	disk_crash(disk, false);
	records_destroy(disk->durable);
}

void disk_boot(struct disk *disk)
{
	struct records **records = &disk->manager->options.records;

	replace(records, disk->durable);
	records_set_keeper(*records, on_sync, disk);
	records_watch(*records, on_change, disk);
	rig_start(disk->manager);
}

void disk_crash(struct disk *disk, bool lands)
{
	if (!disk->manager->manager)
		return;
	if (lands && disk->waiters.count)
		write_out(disk);
	sim_transport_set_present(disk->manager->options.transport, false);
	manager_stop(disk->manager->manager);
	tell_waiters(disk, false);
	rig_kill(disk->manager);
	timer_stop(&disk->timer);
}

bool disk_is_awaited(const struct disk *disk)
{
	return disk->waiters.count;
}
