/* Which M_Key each port holds. Another manager may change it at any time, and a protected port is
 * silent to a wrong one, so every wrong guess costs a timeout. */
#include "fabric/m_key.h"
#include "sm/discovery/internal.h"

/* SMPs that are repeated within this time try the same key. */
#define TIME_FOR_A_KEY (20 * MILLISECONDS)

uint64_t candidate_m_key(const struct sm *sm, uint64_t port_guid, unsigned index)
{
	return index < sm->discovery->m_keys.schemes.count
		       ? m_key_for_port(sm->discovery->m_keys.schemes.items[index], port_guid)
		       : 0;
}

static uint64_t key_in_turn(const struct sm *sm, uint64_t port_guid, unsigned turn)
{
	unsigned count = sm->discovery->m_keys.schemes.count;

	return count ? candidate_m_key(sm, port_guid, turn % count) : 0;
}

static uint64_t first_guess(const struct agent *agent)
{
	return agent->has_key_hint ? agent->key_hint : agent->m_key;
}

/* While a key is being changed, a port has the newest or the one before it. */
static uint64_t second_guess(const struct sm *sm, const struct agent *agent)
{
	uint64_t guid = live_port(sm, agent->port)->guid, newest = key_in_turn(sm, guid, 0);

	if (agent->has_key_hint)
		return agent->m_key;
	if (newest && newest != agent->m_key)
		return newest;
	return newest && !agent->key_was_shown ? key_in_turn(sm, guid, 1) : agent->m_key;
}

/* The search among all keys can outlast any one transaction. It starts at the key that found the
 * port, and rests on one that brings an answer. */
static uint64_t next_in_search(const struct sm *sm, const struct agent *agent)
{
	struct port_watch *watch = watch_of(sm, agent->port);
	usec_t now = clock_now(sm->clock), tried_at = watch->key_turn.own_tried_at;

	if (now - tried_at > TIME_FOR_A_KEY) {
		watch->key_turn.own += agent->answered_at < tried_at;
		watch->key_turn.own_tried_at = now;
	}

	unsigned found_with =
		agent->via == NO_INDEX ? 0 : watch_of(sm, agent->via)->key_turn.behind;
	return key_in_turn(sm, live_port(sm, agent->port)->guid, found_with + watch->key_turn.own);
}

/* An SMP may simply have been lost, so a key that the port has shown gets two attempts. */
uint64_t m_key_for_agent(const struct sm *sm, const struct agent *agent, unsigned attempt)
{
	if (attempt == 2)
		return second_guess(sm, agent);
	if (attempt < 2 ||
	    (attempt == 3 && agent->key_was_shown && second_guess(sm, agent) != first_guess(agent)))
		return first_guess(agent);
	return next_in_search(sm, agent);
}

uint64_t m_key_for_probe(const struct sm *sm, uint32_t port, unsigned attempt)
{
	watch_of(sm, port)->key_turn.behind += attempt > 1;
	return key_in_turn(sm, 0, watch_of(sm, port)->key_turn.behind);
}

/* Until it answers, the own port has no watch to keep a turn in, so after the two newest chance
 * picks the key. */
uint64_t m_key_for_root(const struct sm *sm, unsigned attempt)
{
	return key_in_turn(sm, 0, attempt <= 2 ? attempt - 1 : hash_mix(clock_now(sm->clock)));
}

/* That proves nothing where Gets are not protected; the next PortInfo does. */
void m_key_brought_answer(struct sm *sm, struct agent *agent, uint64_t key)
{
	if (key == first_guess(agent))
		return;
	agent->key_hint = key;
	agent->has_key_hint = true;
	sweep_defer(sm, agent, NEED_END_PORT);
}

static bool hides_m_key(const struct port *port, uint64_t shown)
{
	return !shown && port_info_get(port->info, FIELD_M_KEY_PROTECTION);
}

static bool is_our_m_key(const struct sm *sm, const struct agent *agent, uint64_t key)
{
	for (unsigned index = 0; index <= sm->discovery->m_keys.schemes.count; index++)
		if (key == candidate_m_key(sm, live_port(sm, agent->port)->guid, index))
			return true;
	return key == agent->m_key;
}

/* A port shows its key to whoever knows it, and without protection to anybody. A key that we can
 * only read is another manager's, and is not ours to use. */
void absorb_m_key(struct sm *sm, struct agent *agent, const uint8_t *info)
{
	uint64_t shown = port_info_get(info, FIELD_M_KEY);
	const struct port *port = live_port(sm, agent->port);

	if (hides_m_key(port, shown) && agent->keys_tried < sm->discovery->m_keys.schemes.count) {
		agent->m_key = candidate_m_key(sm, port->guid, agent->keys_tried++);
		agent->needs |= NEED_END_PORT;
		return;
	}

	bool was_sought = agent->keys_tried;
	agent->keys_tried = 0;
	sm->discovery->m_keys.unknown +=
		hides_m_key(port, shown) || !is_our_m_key(sm, agent, shown);
	if (!is_our_m_key(sm, agent, shown)) {
		problem_raise(sm, agent->port, PROBLEM_FOREIGN_KEY, NULL,
			      "%s has an M_Key that is not in this manager's configuration",
			      port_label(sm->live, port).text);
		return;
	}
	if (problem_at(sm, agent->port) == PROBLEM_FOREIGN_KEY)
		problem_solve(sm, agent->port);
	sm->discovery->generation += (was_sought || shown != agent->m_key) && !agent->drops_m_key;
	agent->m_key = shown;
	agent->key_was_shown = true;
}

uint64_t m_key_to_keep(const struct sm *sm, const struct agent *agent, const uint8_t *info)
{
	uint64_t shown = port_info_get(info, FIELD_M_KEY);

	return shown || !port_info_get(info, FIELD_M_KEY_PROTECTION)
		       ? shown
		       : candidate_m_key(sm, live_port(sm, agent->port)->guid, 0);
}

uint64_t sm_unknown_m_keys(const struct sm *sm)
{
	return sm->discovery->m_keys.unknown;
}

static bool is_candidate(const struct sm *sm, struct m_key_scheme scheme)
{
	VEC_FOREACH (known, &sm->discovery->m_keys.schemes)
		if (known->secret == scheme.secret && known->per_port == scheme.per_port)
			return true;
	return false;
}

void sm_set_m_keys(struct sm *sm, const struct m_key_scheme *schemes, unsigned count)
{
	bool has_new = false;

	for (unsigned i = 0; i < count; i++)
		has_new |= schemes[i].secret && !is_candidate(sm, schemes[i]);
	sm->discovery->m_keys.schemes.count = 0;
	for (unsigned i = 0; i < count; i++)
		if (schemes[i].secret)
			VEC_PUSH(&sm->discovery->m_keys.schemes, schemes[i]);
	if (!has_new)
		return;
	/* It may be the key that was lacking. */
	problems_retry_now(sm);
	VEC_FOREACH (each, &sm->discovery->agents) {
		struct agent *agent = *each;

		if (agent->keys_tried || hides_m_key(live_port(sm, agent->port), agent->m_key)) {
			agent->keys_tried = 0;
			agent_need(sm, agent, NEED_END_PORT);
		}
	}
}
