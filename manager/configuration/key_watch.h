/* A manager that stands by reads the keys of its configuration file by itself, without a reload:
 * whenever a port may hold an M_Key that it lacks, and on taking over. The master may have begun to
 * give out a key that only the file tells, since keys never travel between managers. */
#pragma once

#include "manager/core/manager.h"

struct key_watch {
	struct manager *manager;
	/* `policy` has only keys, and is NULL if the file cannot be read. */
	void (*found)(struct key_watch *watch, struct policy *policy);
	bool reading, repeats;

	struct timer check;
	struct job job;
	struct policy *result;
	uint64_t doubts; /* as of the last reading */
};

void key_watch_start(struct key_watch *watch, struct manager *manager,
		     void (*found)(struct key_watch *watch, struct policy *policy));
void key_watch_stop(struct key_watch *watch);
/* Calls `found` later, with what the file holds from now on. */
void key_watch_read(struct key_watch *watch);
