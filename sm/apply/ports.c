/* Writes PortInfo. It has no field mask, so each Set is what was last read with our
 * fields changed. */
#include "fabric/m_key.h"
#include "fabric/names.h"
#include "fabric/port_tables.h"
#include "sm/apply/apply.h"

#include <stdio.h>

/* A Set that is repeated after it has worked is refused, and so is one on a link that has just
 * gone down. Only a port that goes on refusing after being read again is at fault. */
enum { REFUSALS_UNTIL_FAULTY = 3 };

enum { ENFORCE_BOTH_WAYS = 3 };

/* A port is of no use if it does not keep these. */
#define VITAL_FIELDS (1u << FIELD_LID | 1u << FIELD_SM_LID | 1u << FIELD_LMC)

#define LINK_SHAPE_FIELDS (1u << FIELD_MTU | 1u << FIELD_VLS)

struct port_settings {
	uint16_t given; /* by enum port_field */
	uint64_t values[SETTING_FIELDS];
};

static void want(struct port_settings *settings, enum port_field field, uint64_t value)
{
	settings->given |= 1u << field;
	settings->values[field] = value;
}

static void want_end_port(const struct apply *apply, const struct port *wanted,
			  struct port_settings *settings)
{
	const struct subnet_settings *subnet = &apply->wanted->settings;

	want(settings, FIELD_M_KEY, m_key_for_port(subnet->m_key, wanted->guid));
	want(settings, FIELD_PREFIX, subnet->prefix);
	want(settings, FIELD_LID, wanted->lid);
	want(settings, FIELD_LMC, wanted->lmc);
	want(settings, FIELD_SM_LID, apply->manager_lid);
	want(settings, FIELD_M_KEY_LEASE, subnet->m_key_lease);
	want(settings, FIELD_M_KEY_PROTECTION, subnet->m_key_protection);
	want(settings, FIELD_SUBNET_TIMEOUT, subnet->subnet_timeout);
}

static void want_external_port(const struct apply *apply, const struct port *wanted, bool to_host,
			       struct port_settings *settings)
{
	const struct subnet_settings *subnet = &apply->wanted->settings;

	want(settings, FIELD_HOQ_LIFETIME,
	     to_host ? subnet->host_hoq_lifetime : subnet->hoq_lifetime);
	want(settings, FIELD_VL_STALL_COUNT, subnet->vl_stall_count);
	want(settings, FIELD_ENFORCEMENT, wanted->enforce_partitions ? ENFORCE_BOTH_WAYS : 0);
}

static bool has_link(const struct sm *sm, uint32_t port)
{
	return live_port(sm, port)->number ||
	       agent_switch(sm, watch_of(sm, port)->agent)->enhanced_port0;
}

static struct port_settings wanted_settings(const struct sm *sm, uint32_t port,
					    const struct port *wanted)
{
	const struct qos_table *qos = port_qos(sm->apply->wanted->fabric, wanted);
	struct port_settings settings = { 0 };

	if (port == watch_of(sm, port)->agent->port)
		want_end_port(sm->apply, wanted, &settings);
	else
		want_external_port(sm->apply, wanted, !watch_of(sm, port)->leads_to_switch,
				   &settings);
	if (!has_link(sm, port))
		return settings;
	/* These two cannot change on a link in use. */
	if (live_port(sm, port)->state != PORT_ACTIVE) {
		want(&settings, FIELD_MTU, wanted->mtu);
		want(&settings, FIELD_VLS, wanted->vls);
	}
	if (qos)
		want(&settings, FIELD_VL_HIGH_LIMIT, qos->high_limit);
	return settings;
}

static bool settings_are_held(const struct sm *sm, uint32_t port,
			      const struct port_settings *settings)
{
	const struct port_watch *watch = watch_of(sm, port);
	const uint8_t *info = live_port(sm, port)->info;

	for (unsigned fields = settings->given & ~watch->unkept; fields; fields &= fields - 1) {
		enum port_field field = __builtin_ctz(fields);
		uint64_t held =
			field == FIELD_M_KEY ? watch->agent->m_key : port_info_get(info, field);

		if (held != settings->values[field])
			return false;
	}
	return true;
}

static void give_up_on(struct sm *sm, const struct errand *errand, const char *why)
{
	bool is_end = errand->port == errand->agent->port;

	problem_raise(sm, errand->port, is_end ? PROBLEM_UNWRITABLE : PROBLEM_PORT_REFUSES,
		      &errand->smp, "%s %s", port_label(sm->live, live_port(sm, errand->port)).text,
		      why);
}

static void note_unkept_fields(struct sm *sm, const struct errand *errand, const uint8_t *answer)
{
	struct port_watch *watch = watch_of(sm, errand->port);

	for (unsigned fields = errand->fields & ~watch->unkept; fields; fields &= fields - 1) {
		enum port_field field = __builtin_ctz(fields);
		char what[64];

		if (port_info_get(answer, field) == port_info_get(errand->smp.data, field))
			continue;
		if (VITAL_FIELDS >> field & 1) {
			snprintf(what, sizeof(what), "does not keep its %s",
				 port_fields[field].name);
			give_up_on(sm, errand, what);
			return;
		}
		watch->unkept |= 1u << field;
		if (sm->noted >> field & 1)
			continue;
		snprintf(what, sizeof(what), "keep its %s", port_fields[field].name);
		note_once(sm, field, errand->port, what);
	}
}

static void count_refusal(struct sm *sm, const struct errand *errand, uint16_t status)
{
	char why[64];

	if (++watch_of(sm, errand->port)->failures < REFUSALS_UNTIL_FAULTY)
		return;
	snprintf(why, sizeof(why), "refuses its settings or its next state (status 0x%x)", status);
	give_up_on(sm, errand, why);
}

static void took_port_write(struct sm *sm, const struct errand *errand,
			    const struct mad_result *result)
{
	struct agent *agent = errand->agent;
	uint64_t asked_state = port_info_get(errand->smp.data, FIELD_STATE);

	if (result->outcome != MAD_ANSWERED) {
		uint32_t peer = live_port(sm, errand->port)->peer;

		if (result->outcome == MAD_REFUSED)
			count_refusal(sm, errand, result->status);
		/* It may have been applied, in whole or in part. */
		agent->reregistered &= result->outcome == MAD_REFUSED;
		port_need(sm, errand->port, NEED_INFO);
		if (result->outcome == MAD_REFUSED && asked_state == PORT_ACTIVE &&
		    peer != NO_INDEX)
			port_need(sm, peer, NEED_INFO);
		return;
	}
	if (errand->port == agent->port)
		agent->m_key = port_info_get(errand->smp.data, FIELD_M_KEY);
	note_unkept_fields(sm, errand, result->data);
	if (port_info_get(result->data, FIELD_STATE) < asked_state)
		count_refusal(sm, errand, 0);
	else
		watch_of(sm, errand->port)->failures = 0;
	absorb_port_info(sm, errand->port, result->data, true);
}

static void send_port_info(struct sm *sm, uint32_t port, const struct port *wanted, uint8_t state,
			   bool reregister)
{
	struct port_settings settings = wanted_settings(sm, port, wanted);
	struct errand errand = {
		ERRAND_WRITE,
		watch_of(sm, port)->agent,
		port,
		took_port_write,
		.smp = { UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO, port_info_modifier(sm, port) },
		.fields = settings.given,
	};
	uint8_t *info = memcpy(errand.smp.data, live_port(sm, port)->info, SMP_DATA_BYTES);

	port_info_clear_commands(info);
	port_info_set(info, FIELD_MTU, MAX(port_info_get(info, FIELD_MTU), MTU_256));
	for (enum port_field field = 0; field < SETTING_FIELDS; field++)
		if (settings.given >> field & 1)
			port_info_set(info, field, settings.values[field]);
	port_info_set(info, FIELD_STATE, state);
	port_info_set(info, FIELD_CLIENT_REREGISTER, reregister);
	errand_send(sm, errand);
}

static bool write_settings(struct sm *sm, uint32_t port, const struct port *wanted)
{
	struct port_settings settings = wanted_settings(sm, port, wanted);

	if (settings_are_held(sm, port, &settings))
		return false;
	send_port_info(sm, port, wanted, 0, false);
	return true;
}

bool write_end_port(struct sm *sm, uint32_t port, const struct port *wanted)
{
	struct agent *agent = watch_of(sm, port)->agent;

	if (port != agent->port)
		return false;
	/* A host that is told of a new manager must register with it. */
	agent->must_reregister |=
		(live_port(sm, port)->capabilities & CAP_CLIENT_REREGISTER) &&
		port_info_get(live_port(sm, port)->info, FIELD_SM_LID) != sm->apply->manager_lid;
	return write_settings(sm, port, wanted);
}

/* MTU and VLs shape the link, so they need a Set of their own before it is armed. Its timers and
 * checks may change in any state, and go along with Armed. */
bool write_link_settings(struct sm *sm, uint32_t port, const struct port *wanted)
{
	if (port == watch_of(sm, port)->agent->port)
		return false;

	struct port_settings settings = wanted_settings(sm, port, wanted);

	if (live_port(sm, port)->state == PORT_INIT)
		settings.given &= LINK_SHAPE_FIELDS;
	if (settings_are_held(sm, port, &settings))
		return false;
	send_port_info(sm, port, wanted, 0, false);
	return true;
}

bool write_armed(struct sm *sm, uint32_t port, const struct port *wanted)
{
	if (live_port(sm, port)->state != PORT_INIT || !has_link(sm, port))
		return false;
	send_port_info(sm, port, wanted, PORT_ARMED, false);
	return true;
}

static bool can_go_active(struct sm *sm, uint32_t index)
{
	const struct port *port = live_port(sm, index), *peer = port_peer(sm->live, port);

	if (port->state == PORT_ACTIVE || !has_link(sm, index))
		return false;

	bool ready = port->state == PORT_ARMED &&
		     (!peer || (peer->state >= PORT_ARMED &&
				apply_agent_is_sound(sm, agent_behind(sm, index))));
	sm->apply->incomplete |= !ready && !(peer && watch_of(sm, port->peer)->problem);
	return ready;
}

static bool is_trunk(const struct sm *sm, uint32_t port)
{
	const struct agent *near = watch_of(sm, port)->agent, *far = agent_behind(sm, port);

	/* The manager's own link counts as one: hosts ask it for paths as soon as theirs is up. */
	return !far ||
	       ((near->is_switch || near == sm->root) && (far->is_switch || far == sm->root));
}

bool write_trunk_active(struct sm *sm, uint32_t port, const struct port *wanted)
{
	if (live_port(sm, port)->state == PORT_ACTIVE || !is_trunk(sm, port) ||
	    !can_go_active(sm, port))
		return false;
	send_port_info(sm, port, wanted, PORT_ACTIVE, false);
	return true;
}

bool write_host_active(struct sm *sm, uint32_t port, const struct port *wanted)
{
	struct agent *agent = watch_of(sm, port)->agent;
	bool activate = can_go_active(sm, port);
	bool reregister = port == agent->port && !agent->reregistered &&
			  (live_port(sm, port)->capabilities & CAP_CLIENT_REREGISTER) &&
			  (activate || agent->must_reregister || sm->apply->reregister);

	if (!activate && !(reregister && live_port(sm, port)->state == PORT_ACTIVE))
		return false;
	if (reregister) {
		agent->reregistered = true;
		agent->must_reregister = false;
	}
	send_port_info(sm, port, wanted, activate ? PORT_ACTIVE : 0, reregister);
	return true;
}
