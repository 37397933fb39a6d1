/* The watch that a storm keeps. After every Set it follows each host's packets to every other
 * through what the switches really hold, and objects if that Set
 *  - made a forwarding loop, unicast or multicast,
 *  - made a credit loop that the manager had not warned of, or
 *  - lost packets that arrived before.
 * A manager cannot know of a fault at once, so a loss is excused if the old or the new path meets
 * something that the storm has lately disturbed. A loop is excused only if it passes a switch
 * that the manager cannot see, or after the storm has changed a table. */
#pragma once

#include "tests/support/rig.h"

/* Sets of nodes and of a switch's ports are 64-bit masks. */
enum { SAFETY_MAX_NODES = 64, SAFETY_MAX_PORTS = 63 };

struct safety *safety_create(struct rig *rig);
void safety_destroy(struct safety *safety);

/* The storm has done something to a node or a cable, which lasts this long. */
void safety_disturb_node(struct safety *safety, uint32_t node, usec_t duration);
void safety_disturb_cable(struct safety *safety, uint32_t port, usec_t duration);
/* It has changed a table itself, which can make any kind of trouble until that is found. */
void safety_corrupt(struct safety *safety);
/* A manager is about to apply this plan, which may warn of a credit loop on the way. */
void safety_note_plan(struct safety *safety, const struct plan *plan);
/* After a fault: what holds now is what later Sets are measured against. */
void safety_take_stock(struct safety *safety);

/* The first objection, or NULL. */
const char *safety_objection(const struct safety *safety);
/* How many Sets it has examined. */
unsigned safety_checks(const struct safety *safety);
