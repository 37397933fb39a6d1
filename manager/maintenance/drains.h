/* Drains: cables and switches that an operator has taken out of the routes. These are the steps
 * that the port commands share with them. */
#pragma once

#include "manager/maintenance/maintenance.h"

/* By spot: {"peer", "given_as", "forced", "user", "reason", "since"}. The peer is the cable's other
 * end, and "given_as" is the place in the operator's words. */
#define DRAINS "drains"
#define DISABLED "disabled-ports"

/* Finds the record about a spot or about the other end of its cable, and moves the spot there. */
bool drain_find_record(const struct maintenance *maintenance, const char *section,
		       struct spot *spot);
void drain_add_record(struct operation *operation, const char *section);
/* Marks the cables of all records of a section as drained. */
void drain_mark_recorded(const struct maintenance *maintenance, const char *section,
			 struct fabric *fabric);

/* Fails the call if this is not the master, or its place is unknown. */
bool drain_read_place(struct maintenance *maintenance, struct command_call *call,
		      struct spot *spot);
struct operation *drain_begin(struct maintenance *maintenance, struct command_call *call,
			      struct spot spot);
void drain_set_spot(struct operation *operation, struct spot spot);
/* The operation's spot, for messages. */
const char *drain_place(const struct operation *operation);
/* Fails the operation if taking its spot out would cut a host off, unless it is forced. */
bool drain_spares_hosts(struct operation *operation);
/* The routes over a spot that the switches hold, which may be more than the plan has. */
unsigned drain_routes_over(const struct manager *manager, struct spot spot);
/* The same for the operation's spot. The number goes into its result too. */
unsigned drain_count_routes(struct operation *operation);
/* Why routes are left on the operation's spot, as a clause. */
const char *drain_hindrance(const struct operation *operation);
void drain_announce(const struct operation *operation, const char *kind, const char *what);
