/* The results of `ibfm qos` and `ibfm qos explain`, for the daemon and for files alike. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"

/* Without a fabric, it shows what a usual port would get. */
json_t *qos_report(const struct fabric *fabric, const struct policy *policy);
/* From "source" and "destination", and perhaps "service", "partition" and "traffic_class". Returns
 * NULL if one of them makes no sense. */
json_t *qos_explain(const struct subnet *subnet, const struct policy *policy,
		    const partition_list *in_force, const json_t *arguments, struct error *error);
