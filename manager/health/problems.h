/* Problems, and the one verdict that follows from them.
 *
 * Features say what is wrong now, as part of the status. This gives each problem an identity, a
 * first and a last time and any acknowledgement. The master keeps them in the records, from which a
 * standby shows them, and so does the master itself after a restart until it knows better.
 *
 * Beside "severity", "kind" and "text", a feature may give a problem:
 *
 *	"guid", "port"			its place; see problem_place()
 *	"peer_guid", "peer_port"	the other end; with both, either end is the same place
 *	"hosts"				a hostlist of those that it concerns
 *	"extent"			how many things it covers; more of them end an
 *acknowledgement
 *	"last"				its latest evidence, in seconds from 1970, if that is not
 *now "unknown"			true if it keeps the verdict from being known */
#pragma once

#include "manager/maintenance/signature.h"

struct acknowledgement {
	uint32_t id;
	enum log_level severity; /* it holds while the problem is no worse than these two */
	uint32_t extent;
	uint64_t until; /* seconds from 1970 */
	struct signature by;
};

extern const struct section acknowledgements_section;
extern const struct field_type field_problem_id;
extern const struct feature problems_feature;
extern const struct change_type acknowledge_change, unacknowledge_change;

serve_fn serve_problems;

/* One line for so many problems that are not listed. */
void status_add_rest(json_t *status, enum log_level severity, const char *kind, size_t count);
void problems_review_soon(struct manager *manager);
/* The result of `ibfm problems`: the verdict, and every problem that is open. */
json_t *problems_report(struct manager *manager);

/* For the files of this feature. */

enum log_level problem_severity(const json_t *problem);
uint32_t problem_id(const json_t *problem);
bool problem_id_parse(const char *text, uint32_t *id);
/* Gives each an "id". Of two that are the same, the first stays. */
void problems_identify(json_t *problems);
/* Sorts the status's problems, and adds the verdict. */
void verdict_add(json_t *status, usec_t wall);
/* Leaves the worst few of each kind. */
void verdict_shorten(json_t *status);

/* What is stored of them. `problems` have "id"; and here "first" and "last" are seconds. */
extern const struct section problems_section;
/* Adds "first" and "last". */
void problems_date(struct records *records, json_t *problems, usec_t wall);
/* Makes these the open ones. */
void problems_store(struct records *records, const json_t *problems, usec_t wall);
json_t *problems_stored(struct records *records, bool closed);
