/* Metrics in Prometheus's text format. Those of ports are named as by infiniband_exporter. They run
 * to many megabytes, so they are made chunk by chunk, as the reader takes them. Any thread. */
#pragma once

#include "base/json.h"
#include "perf/assessment.h"

/* Takes over both: the result of `ibfm status`, and a survey, or NULL for no port's metrics.
 * `troubles` says how many there are of each, and is copied. */
struct metrics *metrics_create(json_t *status, const unsigned *troubles, struct survey *survey);
/* Fills the buffer. Returns less than `size` only at the end. */
size_t metrics_read(struct metrics *metrics, char *buffer, size_t size);
void metrics_destroy(struct metrics *metrics);
