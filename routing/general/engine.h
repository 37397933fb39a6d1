/* The general engine, for any connected graph. It anneals the turn order and the routes, evens out
 * the loads, and polishes the shifts. If the graph is a tree or nearly one, it starts from the tree
 * engine's routes and moves only those that gain by it. Otherwise it starts from up/down routes.
 * Each stage keeps the routes legal and does as much as a fixed amount of work allows, so a large
 * fabric gets fewer passes, never a credit loop. */
#pragma once

#include "routing/graph/engine.h"

extern const struct engine general_engine;
