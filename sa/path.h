/* Paths between two ports, worked out for each request by walking the published tables. */
#pragma once

#include "policy/qos.h"
#include "sa/query.h"

enum { MAX_PATHS_OF_A_PAIR = 127 }; /* the most that NumbPath can ask for */

/* What a PathRecord or MultiPathRecord asks of its paths. */
struct path_terms {
	struct qos_query qos; /* without the ports */
	uint32_t flow_label;
	bool reversible, has_sl;
	uint8_t sl;
	uint8_t mtu, rate, lifetime; /* with their selectors */
};

struct endpoint {
	const struct port *port;
	uint64_t guid; /* its own, or the alias that was asked for */
	uint16_t lid;  /* the first of those to use */
	uint16_t lid_count;
};

/* With all of the port's LIDs. */
struct endpoint endpoint_of(const struct port *port, uint64_t guid);

/* Refuses the query where it returns false. */
bool path_terms_check(struct query *query, const struct path_terms *terms);
/* Returns false if no port has the GID, and refuses the query if none could. */
bool endpoint_from_gid(struct query *query, struct gid gid, struct endpoint *end);

/* Adds the pair's path with this number to the reply, if it exists and meets the terms. There are
 * as many as the LIDs of the two multiply to, and those that use each LID once come first. */
bool path_add(struct query *query, const struct path_terms *terms, const struct endpoint *source,
	      const struct endpoint *destination, unsigned number);

static inline unsigned path_count(const struct endpoint *source, const struct endpoint *destination)
{
	return MIN(source->lid_count * destination->lid_count, MAX_PATHS_OF_A_PAIR);
}
