/* Storms of tenants: three managers take commands, several at a time, while they are cut off from
 * each other, killed at chosen points and given full disks. A model keeps what was acknowledged.
 *
 * - At an acknowledgement, the change is on the disk of the master and of each settled standby.
 * - After every Set, two hosts can talk only if they are in one tenant.
 * - At the end, every acknowledged change holds on all three and on the ports. A grant may be lost
 *   only to a conflict that names its port.
 *
 * One thing is excused: a master that cannot reach any running manager which knows of a revocation
 * may still act on the grant.
 *
 *	TEST_LOG=1 scripts/storms 1 SEED storm/tenants
 */
#pragma once

#include "fabric/port_tables.h"
#include "tests/support/disk.h"

enum { TENANT_MANAGERS = 3, MOST_TENANTS = 12, MOST_HOSTS = 18, MOST_KEYS = 32 };

enum verdict { OUT, IN, UNSURE };

struct grant {
	enum verdict verdict;
	bool lingers;	   /* it is revoked, but the port may rightly have the key still */
	unsigned known_to; /* the managers, as bits, that must have the last acknowledged change */
	bool busy;	   /* a command about it has not been answered */
};

struct tenancy {
	struct rig *rig;
	struct disk disks[TENANT_MANAGERS];
	usec_t started_at[TENANT_MANAGERS], disturbed_at;
	index_vec hosts; /* ports */
	unsigned tenants;
	struct grant grants[MOST_TENANTS][MOST_HOSTS];
	struct error objection;
	unsigned sets;
};

/* The P_Key under which the records have the host in the tenant, or 0. */
uint16_t tenancy_recorded(const struct tenancy *tenancy, struct records *records, unsigned tenant,
			  unsigned host);
/* Whether cables, or with `active` only Active links, join two ports. */
bool tenancy_joined(const struct tenancy *tenancy, uint32_t a, uint32_t b, bool active);

/* These note the first objection. The first is for every Set, and after every fault. */
void tenancy_watch(struct tenancy *tenancy);
void tenancy_acknowledged(struct tenancy *tenancy, const struct disk *master, unsigned tenant,
			  unsigned host);
void tenancy_judge_end(struct tenancy *tenancy);
