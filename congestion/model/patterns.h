/* Traffic for the model, drawn from a seed, and the figures by which a run of it is judged. */
#pragma once

#include "congestion/model/model.h"

enum pattern {
	PATTERN_INCAST,
	PATTERN_PARKING_LOT,
	PATTERN_MOVING,
	PATTERN_PERMUTATION,
	PATTERN_ALL_TO_ALL,
	PATTERN_COUNT,
};

enum { ALL_TO_ALL_MAX_HOSTS = 256 };

/* By enum pattern. */
extern const char *const pattern_names[PATTERN_COUNT];

struct pattern_options {
	enum pattern pattern;
	unsigned senders;   /* 0 for the pattern's usual number, or as many as there is room for */
	double victim_load; /* the part of its link that each victim offers */
	uint8_t sl;
	picos_t duration;
	uint64_t seed;
};

struct workload {
	flow_vec flows;
	unsigned senders, victims;
	uint32_t hot_port; /* the host that everything is sent to, at first; or NO_INDEX */
	double hot_gbps;   /* the rate of its link */
};

/* All over the second half of a run. */
struct figures {
	double total_gbps, slowest_gbps, fastest_gbps; /* of the senders, victims aside */
	double fairness;			       /* Jain's index among them */
	double hot_link_busy;			       /* from 0 to 1 */
	double victims_keep, worst_victim_keeps;       /* of what they offer, from 0 to 1 */
};

/* Victims share a link with the senders but go elsewhere, and there is room for all that they
 * offer once the senders keep to their fair shares. Some fabrics have no such flows.
 * On success, the caller frees workload->flows. */
bool workload_create(const struct subnet *subnet, const struct pattern_options *options,
		     struct workload *workload, struct error *error);
struct figures workload_judge(const struct fabric *fabric, const struct workload *workload,
			      const struct model_result *result);
