/* A disk for a rig's manager. Records reach it late, and a kill loses whatever has not. */
#pragma once

#include "tests/support/rig.h"

struct disk {
	struct rig_manager *manager;
	struct records *durable;
	usec_t latency;
	bool full; /* only drafts that may use the reserve are stored */
	bool lies; /* it says that drafts are stored, and drops them */

	struct timer timer;
	VEC(struct disk_waiter) waiters;
};

void disk_init(struct disk *disk, struct rig_manager *manager);
void disk_free(struct disk *disk);
/* Starts the manager with what the disk holds. */
void disk_boot(struct disk *disk);
/* Kills it. A write that was under way `lands`, or does not. */
void disk_crash(struct disk *disk, bool lands);
bool disk_is_awaited(const struct disk *disk);
