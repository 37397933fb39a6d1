#include "commands/live.h"

#include "hardware/inventory.h"
#include "mad/umad/transport.h"

#include <poll.h>

/* Nodes that stay silent must not keep the operator waiting. */
#define INVENTORY_TIME (10 * SECONDS)
#define LOCAL_PORT_TIME (4 * SECONDS)
#define TIME_FOR_A_KEY SECONDS

void live_run(struct live_session *session)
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

void live_done(void *context)
{
	struct live_session *session = context;

	session->done = true;
}

static void on_tables(void *context, struct subnet *installed)
{
	struct live_session *session = context;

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

/* Returns how many there are to try. */
static size_t offer_m_keys(struct sm *sm, const struct policy *policy)
{
	SCRATCH VEC(struct m_key_scheme) schemes = { 0 };

	VEC_PUSH(&schemes, policy->subnet.m_key);
	VEC_FOREACH (old, &policy->keys.old_m_keys) {
		VEC_PUSH(&schemes, (struct m_key_scheme){ old->value, false });
		if (policy->subnet.m_key.per_port)
			VEC_PUSH(&schemes, (struct m_key_scheme){ old->value, true });
	}
	sm_set_m_keys(sm, schemes.items, schemes.count);
	return schemes.count;
}

/* Discovery itself would go on asking for ever, as a daemon must. */
static void give_up_on_local_port(void *context)
{
	struct live_session *session = context;

	session->done |= !sm_fabric(session->sm)->nodes.count;
}

bool live_open(struct live_session *session, const struct cli_call *call,
	       const struct policy *policy, struct error *error)
{
	log_set_threshold(LOG_LEVEL_WARNING);
	clock_init_real(&session->clock);
	session->transport = open_port(call, &session->clock, error);
	if (!session->transport)
		return false;
	session->engine = mad_engine_create(session->transport, &session->clock);
	session->sm = sm_create(session->engine, &session->clock, &session->events,
				&(struct sm_listener){ .observed = live_done, .context = session });

	struct timer limit;
	timer_init(&limit, &session->clock, give_up_on_local_port, session);
	timer_start(&limit,
		    LOCAL_PORT_TIME + (usec_t)offer_m_keys(session->sm, policy) * TIME_FOR_A_KEY);
	live_run(session);
	timer_stop(&limit);
	sm_pause(session->sm, true);
	return sm_fabric(session->sm)->nodes.count ||
	       FAIL(error,
		    "the local port does not answer; check its driver, or give --config with "
		    "the M_Key that protects it");
}

void live_close(struct live_session *session)
{
	if (session->transport) {
		sm_destroy(session->sm);
		mad_engine_destroy(session->engine);
		session->transport->ops->close(session->transport);
	}
	clock_free(&session->clock);
}

struct fabric *live_read_fabric(const struct cli_call *call, const struct policy *policy,
				struct error *error)
{
	struct live_session session = { 0 };
	struct fabric *fabric =
		live_open(&session, call, policy, error) ? sm_snapshot(session.sm) : NULL;

	live_close(&session);
	return fabric;
}

static void on_inventory(void *context)
{
	struct live_session *session = context;

	session->done = session->inventory_ended = true;
}

struct hardware *live_read_hardware(struct live_session *session, const struct fabric *fabric,
				    bool switches_only)
{
	struct inventory *inventory =
		inventory_create(session->sm, session->engine, &session->clock,
				 &(struct inventory_options){ switches_only, .passed = on_inventory,
							      .context = session });
	struct timer limit;

	timer_init(&limit, &session->clock, on_inventory, session);
	timer_start(&limit, INVENTORY_TIME);
	inventory_start(inventory, 0);
	while (!session->inventory_ended)
		live_run(session);
	timer_stop(&limit);

	struct hardware *hardware = inventory_for(inventory, fabric);
	inventory_destroy(inventory);
	return hardware;
}

struct subnet *live_read_subnet(const struct cli_call *call, const struct policy *policy,
				struct hardware **hardware, struct error *error)
{
	struct live_session session = { 0 };

	if (live_open(&session, call, policy, error)) {
		sm_read_tables(session.sm, on_tables, &session);
		while (!session.installed)
			live_run(&session);
		*hardware = live_read_hardware(&session, session.installed->fabric, true);
	}
	live_close(&session);
	return session.installed;
}
