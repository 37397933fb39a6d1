#include "commands/live.h"

#include "mad/umad/transport.h"
#include "sm/sm.h"

#include <poll.h>

struct session {
	struct clock clock;
	struct transport *transport;
	struct mad_engine *engine;
	struct sm *sm;
	struct event_sink events;
	bool done;
	struct subnet *installed;
};

static void run_until_done(struct session *session)
{
	struct pollfd mads = { local_transport_descriptor(session->transport), POLLIN };

	while (!session->done) {
		usec_t wait = clock_next_deadline(&session->clock) - clock_now(&session->clock);

		if (poll(&mads, 1, (int)howmany(MIN(MAX(wait, 0), SECONDS), MILLISECONDS)) > 0)
			local_transport_receive(session->transport);
		clock_run_due(&session->clock);
	}
	session->done = false;
}

static void on_observed(void *context)
{
	struct session *session = context;

	session->done = true;
}

static void on_tables(void *context, struct subnet *installed)
{
	struct session *session = context;

	session->installed = installed;
	session->done = true;
}

bool cli_port_choice(const struct cli_call *call, struct port_choice *choice, struct error *error)
{
	return port_choice_parse(choice, cli_text(call, "device"), cli_text(call, "port"),
				 cli_text(call, "guid"), error);
}

static struct transport *open_port(const struct cli_call *call, struct clock *clock,
				   struct error *error)
{
	struct port_choice choice;

	if (!cli_port_choice(call, &choice, error))
		return NULL;

	local_port_vec ports = local_ports_list();
	const struct local_port *port = local_ports_choose(&ports, &choice, 0, error);
	struct transport *transport = NULL;
	if (port && !local_port_has_link(port))
		error_set(error, "%s port %u has no link; check its cable", port->name.device,
			  port->name.number);
	else if (port)
		transport = local_transport_open(port, clock, error);
	VEC_FREE(&ports);
	return transport;
}

static bool discover(struct session *session, const struct cli_call *call, struct error *error)
{
	log_set_threshold(LOG_LEVEL_WARNING);
	clock_init_real(&session->clock);
	session->transport = open_port(call, &session->clock, error);
	if (!session->transport)
		return false;
	session->engine = mad_engine_create(session->transport, &session->clock);
	session->sm =
		sm_create(session->engine, &session->clock, &session->events,
			  &(struct sm_listener){ .observed = on_observed, .context = session });
	run_until_done(session);
	sm_pause(session->sm, true);
	return sm_fabric(session->sm)->nodes.count ||
	       FAIL(error, "the local port does not answer; check its driver and its M_Key");
}

static void end_session(struct session *session)
{
	if (session->transport) {
		sm_destroy(session->sm);
		mad_engine_destroy(session->engine);
		session->transport->ops->close(session->transport);
	}
	clock_free(&session->clock);
}

struct fabric *live_read_fabric(const struct cli_call *call, struct error *error)
{
	struct session session = { 0 };
	struct fabric *fabric = discover(&session, call, error) ? sm_snapshot(session.sm) : NULL;

	end_session(&session);
	return fabric;
}

struct subnet *live_read_subnet(const struct cli_call *call, struct error *error)
{
	struct session session = { 0 };

	if (discover(&session, call, error)) {
		sm_read_tables(session.sm, on_tables, &session);
		while (!session.installed)
			run_until_done(&session);
	}
	end_session(&session);
	return session.installed;
}
