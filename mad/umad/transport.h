/* The transport over libibumad. It outlives its adapter: when that is removed, it waits for a port
 * with the same GUID to appear, under whatever name, and takes that up as it had the old one. */
#pragma once

#include "mad/transport.h"
#include "mad/umad/ports.h"

/* NULL on failure, with what to check. */
struct transport *local_transport_open(const struct local_port *port, struct clock *clock,
				       struct error *error);
/* A real descriptor that is readable while MADs wait. It stays the same until closing. */
int local_transport_descriptor(const struct transport *transport);
/* Passes waiting MADs to the listener, and returns before it holds up the loop. */
void local_transport_receive(struct transport *transport);
