/* The results of `ibfm links`, `top`, `nodes` and `node`. Any thread. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "perf/assessment.h"

/* Returns the result, or NULL if the arguments are wrong. */
typedef json_t *survey_report_fn(const struct survey *survey, const json_t *arguments,
				 struct error *error);

survey_report_fn report_links, report_top, report_nodes, report_node;

/* The same for those that also show what is missing. The census is of the survey's subnet. */
typedef json_t *census_report_fn(const struct survey *survey, const struct census *census,
				 const json_t *arguments);

census_report_fn report_find;

/* In place of report_node's result: {"error", "missing"}, with when and where it was last seen. */
json_t *report_missing_node(struct absence absence);
/* The result of `ibfm missing`. */
json_t *report_missing(const struct census *census);

/* Of its first end port that has one, or 0. */
unsigned node_lid(const struct fabric *fabric, const struct node *node);
/* A port's reference, with its "load" and "wait" if they are known, and "errors" if it
 * has any. */
json_t *port_health_json(const struct survey *survey, const struct port *port);
/* Adds "rate", "severity", "troubles" and what those rest on, for the cable in `port`. */
void add_link_health(json_t *object, const struct survey *survey, const struct port *port);
/* An object of the totals in `mask`. */
json_t *totals_json(const struct port_counters *counters, uint32_t mask);
