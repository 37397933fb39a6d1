/* The results of `ibfm congestion`, `ibfm congestion table` and `ibfm congestion log`. */
#pragma once

#include "base/json.h"
#include "congestion/manager.h"

struct cc_log {
	uint64_t guid; /* of the end port */
	uint8_t bytes[CC_LOG_BYTES];
};

typedef VEC(struct cc_log) cc_log_vec;

/* "on", "off" or "untouched". */
const char *cc_mode_name(const struct congestion_policy *policy);
/* {"in_step": 7, ...} */
json_t *cc_counts_report(const unsigned counts[CC_STATES]);
json_t *cc_status_report(const struct fabric *fabric, const struct congestion_policy *policy,
			 const cc_status_vec *ports);

/* The host that `name` gives, or if it is empty the first that takes part. */
const struct port *cc_choose_sender(const struct cc_plan *plan, const char *name,
				    struct error *error);
/* Its settings and table, and those of the switch that it is cabled to. NULL if there are none. */
json_t *cc_table_report(const struct cc_plan *plan, const struct port *port, unsigned table_blocks,
			struct error *error);

json_t *cc_log_report(const struct subnet *subnet, const cc_log_vec *logs);
