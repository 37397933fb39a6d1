/* What the parts of the SA share: its state, and what each port has registered. */
#pragma once

#include "fabric/port_tables.h"
#include "sa/capacity.h"
#include "sa/sa.h"

#include <sys/queue.h>

enum { SERVICE_RECORD_BYTES = 176, INFORM_INFO_BYTES = 36 };

struct service {
	uint8_t record[SERVICE_RECORD_BYTES]; /* with the lease as it was granted */
	usec_t expires;
};

struct subscription {
	uint8_t inform_info[INFORM_INFO_BYTES];
	/* How the request came, which is how reports go. */
	uint32_t qpn;
	uint16_t pkey;
	uint8_t sl;
	bool has_grh, trusted;
	bool by_well_known_key;
};

struct alias {
	uint64_t guid;
	uint8_t index; /* in the port's GUIDInfo */
};

/* An end port that has registered something. */
struct registrant {
	struct sa *sa;
	uint64_t guid;
	unsigned memberships; /* that it asked for, be it for itself or for others */
	VEC(struct service) services;
	VEC(struct subscription) subscriptions;
	VEC(struct alias) aliases;

	/* Its place in the stream of notices; see reports.c. */
	uint64_t next_notice;
	uint32_t next_subscription, reports_lost;
	bool waiting, reporting;
	TAILQ_ENTRY(registrant) turn;
};

/* See recent.h. */
struct recent_changes {
	VEC(struct recent_change) ring;
	uint32_t next;
	struct map by_fingerprint;
};

struct sa {
	struct sa_host host;
	struct sa_tree_builder builder;
	struct policy *policy;
	struct path_terms_by_pkey partitions;
	struct subnet *subnet;
	struct route_map *routes; /* of `subnet` */
	struct sa_counters counters;
	struct restoration *restoration; /* until the stored registrations have been taken up */
	struct records *records; /* the host's; NULL until then, since those are stored already */
	struct capacity lowest;	 /* what every host can take */

	/* A registrant keeps its place until its port is gone, so that a query can walk them in
	 * slices. Free places are NULL. */
	VEC(struct registrant *) registrants;
	index_vec free_places;
	struct map registrant_by_guid; /* by its port's GUID */
	struct map registrant_by_alias;
	struct timer lease_timer;

	struct request_queue *queue;
	struct recent_changes recent;
	struct group_registry *groups;
	VEC(struct refusal) refusals; /* one for each port and group; the oldest makes room */
	struct reports *reports;
};

static inline usec_t sa_now(const struct sa *sa)
{
	return clock_now(sa->host.clock);
}

/* NULL if the port has registered nothing. */
struct registrant *registrant_find(const struct sa *sa, uint64_t port_guid);
struct registrant *registrant_get(struct sa *sa, uint64_t port_guid);
/* Ends the services that the port may no longer offer or, if it is gone, all that it registered. */
void registrant_review(struct sa *sa, uint64_t port_guid);
void registrants_free(struct sa *sa);

/* Takes up the stored registrations that fit the subnet, deletes the others, and then begins to
 * answer. On a large fabric that takes several turns of the loop. */
void restoration_begin(struct sa *sa);
void restoration_end(struct sa *sa);
