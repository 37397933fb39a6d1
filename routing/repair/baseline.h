/* The loads and turns of a plan's routes, kept for the next plan. When that has only lost cables,
 * it mends the LIDs that crossed them and need not read the routes to any other. */
#pragma once

#include "routing/repair/change.h"
#include "routing/repair/survey.h"

struct baseline;

/* NULL for routes with a credit loop. */
struct baseline *baseline_create(const struct survey *survey);
struct baseline *baseline_of(const struct graph *graph, const struct tables *tables);
/* Both accept NULL. */
struct baseline *baseline_retain(struct baseline *baseline);
void baseline_release(struct baseline *baseline);

/* The survey that it was made from, for the same graph. */
void baseline_recall(const struct baseline *baseline, const struct graph *graph,
		     struct survey *survey);
/* Stands in for a survey of the installed tables, which must be the baseline's, after a change
 * that `only_lost`. The turns of the broken routes stay in the set, so it may refuse more. */
void baseline_survey(const struct baseline *baseline, const struct change *change,
		     struct survey *survey);
