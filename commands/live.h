/* Reading a live fabric without a daemon. It sends only Gets, so any manager may be running. */
#pragma once

#include "cli/cli.h"
#include "fabric/hardware.h"
#include "mad/umad/ports.h"
#include "policy/policy.h"
#include "sm/sm.h"

/* For the option list of a command that calls the functions below. */
#define CLI_PORT_OPTIONS                                                              \
	{ "device", "DEVICE", "the adapter, as `ibfm ports` names it", .letter = 'C', \
	  .local = true },                                                            \
		{ "port", "PORT", "its port", .letter = 'P', .local = true },         \
	{                                                                             \
		"guid", "GUID", "the port, by its GUID", .letter = 'g', .local = true \
	}

/* Reads those options. */
bool cli_port_choice(const struct cli_call *call, struct port_choice *choice, struct error *error);

/* Both try the policy's M_Keys, and warn of nodes that do not answer. NULL means that there is
 * nothing to talk to. */
struct fabric *live_read_fabric(const struct cli_call *call, const struct policy *policy,
				struct error *error);
/* With every switch's forwarding table, and the switches' hardware for the caller to free. */
struct subnet *live_read_subnet(const struct cli_call *call, const struct policy *policy,
				struct hardware **hardware, struct error *error);

/* For a command with questions of its own. */
struct live_session {
	struct clock clock;
	struct transport *transport;
	struct mad_engine *engine; /* which is never allowed a Set */
	struct sm *sm;
	struct event_sink events;
	bool done, inventory_ended;
	struct subnet *installed;
};

/* Discovers the fabric. The session starts as zero, and is closed even if this fails. */
bool live_open(struct live_session *session, const struct cli_call *call,
	       const struct policy *policy, struct error *error);
void live_close(struct live_session *session);
/* Runs until live_done is called with the session, which discovery does too. */
void live_run(struct live_session *session);
void live_done(void *context);
/* Once in a session. By node of `fabric`, for the caller to free. */
struct hardware *live_read_hardware(struct live_session *session, const struct fabric *fabric,
				    bool switches_only);
