/* The features that serve operators. They need only a manager, so tests add them to any. */
#pragma once

#include "manager/core/feature.h"

extern const struct feature trace_feature, events_feature, unfit_feature;
extern const struct change_type test_cable_change;

serve_fn serve_topology, serve_links, serve_top, serve_nodes, serve_node, serve_map, serve_find,
	serve_missing, serve_unfit, serve_cables; /* of the manager */
serve_fn serve_trace, serve_events;

/* Has `listen` called with each event as JSON, once it is in the history. */
void events_set_listener(struct manager *manager,
			 void (*listen)(void *context, const json_t *event), void *context);
