/* Jobs on a rig, judged by what its switches really hold. */
#pragma once

#include "tests/support/rig.h"

/* Leaves of four hosts each, and four spines. */
#define TREE "fattree2 8"
/* On ordinary routes, the rings of each collide, and with the other's too. */
#define SCATTERED "h[0,4,1,8,2,12,3,16,5,20]"
#define SCATTERED_TOO "h[6,25,13,26,17,29,21,30,9,27]"

/* Each waits for the routes. */
json_t *add_job(struct rig *rig, const char *id, const char *hosts);
void remove_job(struct rig *rig, const char *id);
json_t *show_job(struct rig *rig, const char *id);

/* The most flows that a job's ring, in either direction, has on a cable with the rings of the jobs
 * before and after it. `jobs` ends with NULL. */
unsigned ring_crowding(const struct rig *rig, const char *const *jobs);
#define CROWDING(rig, ...) ring_crowding(rig, (const char *const[]){ __VA_ARGS__, NULL })

/* Entries that differ now, towards the listed hosts and towards all else. */
struct moves {
	unsigned listed, others;
};

struct moves moves_since(const struct rig *rig, const struct subnet *before, const char *hosts);
void require_same_tables(const struct rig *rig, const struct subnet *before);
