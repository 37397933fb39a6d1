/* Everything that is wrong with a fabric, worst first. Each assessment is made from a survey, a
 * census of the same subnet, and the assessment before it, which tells what is news. Any thread. */
#pragma once

#include "fabric/names.h"
#include "perf/census.h"
#include "perf/survey.h"

/* So many findings of each trouble are put into words: for the status, and as news. */
enum { FINDINGS_LISTED = 200, NEWS_TOLD = 200 };

struct finding {
	enum trouble trouble;
	enum log_level severity;
	uint64_t node_guid, peer_guid;
	uint8_t port, peer_port; /* both 0 if it is about a whole node */
	bool between_switches;
	bool is_news; /* it is new, or has become more severe */
	bool is_part; /* of another finding, which names their common cause */
	bool is_listed;
	double weight;	   /* orders those of one trouble */
	uint32_t index;	   /* of a port in the census: its own, or one of its node's */
	unsigned extent;   /* the nodes or cables that it stands for, if more than one */
	usec_t last;	   /* from 1970: its latest evidence, or 0 if that is now */
	const char *hosts; /* a hostlist of those that it cuts off, or NULL */
	const char *text;  /* may be NULL for those beyond the limits above */
};

struct assessment {
	struct census *census;
	VEC(struct finding) findings;
	struct map severities; /* by finding */
	unsigned counts[TROUBLES], unlisted[TROUBLES];
	unsigned ports_read, ports_with_errors, nodes_unanswered, links_drained;
	unsigned nodes_unread;	/* that have not been asked for all their ports yet */
	const char *unanswered; /* the names of those that matter, or NULL */
	const char *unanswered_hosts;
	struct arena arena;
};

/* Takes over the census. `before` may be NULL. */
struct assessment *assess(const struct survey *survey, struct census *census,
			  const struct assessment *before);
void assessment_destroy(struct assessment *assessment);

/* What is wrong with a link, to follow the name of the port that is blamed. */
struct error trouble_text(const struct survey *survey, const struct port *port,
			  const struct link_health *health, enum trouble trouble);
const struct port *trouble_port(const struct port *port, const struct link_health *health,
				enum trouble trouble);
/* Whether all of a switch's cables to other switches are unstable, which blames the switch. */
bool switch_is_unstable(const struct survey *survey, const struct node *node);

/* A node that has gone, and where it was. */
struct absence {
	const struct fabric *fabric; /* the census's */
	const struct port *port; /* of its own: one that led to what is still there, if any did */
	usec_t since;		 /* from 1970 */
};

struct absence absence_of(const struct census *census, const struct node *node);
/* Of the missing node that had this name, description or GUID. False if there is none. */
bool absence_find(const struct census *census, const char *text, struct absence *absence);
/* "X has been missing since T; it was on Y", and the same for a cable. */
struct error absence_text(struct absence absence);
struct error missing_cable_text(const struct census *census, const struct port *port);
/* "2025-03-01 14:30 UTC", from microseconds since 1970. */
struct name minute_text(usec_t wall);

/* For assess: adds the findings of what is missing. */
void assess_absences(struct assessment *assessment);
