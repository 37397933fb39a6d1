/* Everything that is wrong with a fabric, worst first. Each assessment is made from a survey and
 * the one before it, which tells what has gone missing and what is news. Any thread. */
#pragma once

#include "base/arena.h"
#include "perf/survey.h"

/* So many findings of each trouble are put into words: for the status, and as news. */
enum { FINDINGS_SHOWN = 10, NEWS_TOLD = 200 };

struct finding {
	enum trouble trouble;
	enum log_level severity;
	uint64_t node_guid, peer_guid;
	uint8_t port;
	bool between_switches;
	bool is_news; /* it is new, or has become more severe */
	bool is_shown;
	double weight;	  /* orders those of one trouble */
	uint32_t index;	  /* of its port, or of its absence */
	const char *text; /* NULL for those beyond the limits above */
};

/* A node that has gone, or a cable between two nodes that are still there. */
struct absence {
	bool is_node, is_switch_in_use;
	uint64_t guid, peer_guid; /* a node's peer is one that it was cabled to */
	uint8_t port, peer_port;
	usec_t since, since_wall;
	const char *name, *description, *label, *peer_label;
};

struct assessment {
	struct subnet *subnet;
	VEC(struct finding) findings;
	VEC(struct absence) absences;
	struct map severities; /* by finding */
	unsigned counts[TROUBLES];
	unsigned ports_read, ports_with_errors, nodes_unanswered, links_drained;
	struct arena arena;
};

/* `before` may be NULL. An absence is dropped once it is `forget_after` old. */
struct assessment *assess(const struct survey *survey, const struct assessment *before,
			  usec_t forget_after);
void assessment_destroy(struct assessment *assessment);
/* The missing node that had this name, description or GUID, or NULL. */
const struct absence *assessment_find_missing(const struct assessment *assessment,
					      const char *text);

/* For assess: fills in `absences`. */
void assess_absences(struct assessment *assessment, const struct survey *survey,
		     const struct assessment *before, usec_t forget_after);
