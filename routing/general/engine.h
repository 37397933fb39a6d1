/* The general engine, for any connected graph. It starts from up/down routes, or from tree routes
 * if the graph is nearly a tree; anneals the turn order and the routes; evens out the loads; and
 * polishes the shifts. Each stage keeps the routes legal and does as much as a fixed amount of
 * work allows, so a large fabric gets fewer passes, never a credit loop. */
#pragma once

#include "routing/graph/engine.h"

extern const struct engine general_engine;
