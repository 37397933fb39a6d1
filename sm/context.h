/* What the modules of the subnet manager have in common. Each keeps its own state behind its
 * pointer, and none but sm.c writes the rest. */
#pragma once

#include "sm/sm.h"

struct sm {
	struct mad_engine *engine;
	struct clock *clock;
	const struct event_sink *events;
	struct sm_listener listener;
	struct sm_settings settings;
	usec_t audit_period; /* of tables; 0 while it is paused */
	bool master, paused;

	struct fabric *live; /* only discovery changes it */
	struct discovery *discovery;
	struct forwarding *forwarding;
	struct port_tables *port_tables;
	struct virtual_ports *virtual;
	struct apply *apply;
};
