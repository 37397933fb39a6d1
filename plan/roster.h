/* From the names of a job's hosts to their LIDs, rail by rail.
 *
 * A host is all adapter ports whose description starts with its name. Letter case is ignored, and
 * so is a domain that only one side gives. Its rails are those ports in the order of descriptions.
 */
#pragma once

#include "fabric/fabric.h"
#include "policy/list.h"
#include "routing/jobs/layout.h"

/* More ports than these with one name are no host, but adapters that nobody has named. */
enum { MAX_RAILS = 32 };

struct wanted_job {
	uint64_t identity; /* at least FIRST_JOB_IDENTITY */
	const char *hosts; /* a list that passes hostlist_check */
};

typedef POLICY_LIST(struct wanted_job) wanted_job_list;

struct roster *roster_create(const struct fabric *fabric);
void roster_destroy(struct roster *roster);

/* In the arena. A host that is named again keeps its first rank. One that the fabric lacks is left
 * out, and added to `unknown` unless that is NULL. */
struct job_layout roster_place(struct roster *roster, const struct wanted_job *job,
			       struct arena *arena, text_list *unknown);
/* Whether a list of hosts has this one. */
bool hostlist_has(const char *list, const char *name);
