#include "sm/election/peers.h"

#include "mad/wire/ib.h"

#define IDLE_POLL_PERIOD (5 * SECONDS)
/* The first miss only prompts a look at the port, so it is declared early. A manager that is busy
 * then gets nearly the whole period to answer, before it counts as silent. */
#define SHORT_TIMEOUT (300 * MILLISECONDS)
#define LONG_TIMEOUT (900 * MILLISECONDS)

enum { CHECK_ATTEMPTS = 4, KEYLESS_ANSWERS_EXCUSED = 3 };

const struct port *peer_port(const struct peer *peer)
{
	const struct fabric *fabric = sm_fabric(peer->peers->sm);

	return fabric_port(fabric, fabric_find_port(fabric, peer->node_guid, peer->port));
}

uint16_t peer_lid(const struct peer *peer)
{
	return peer->info.is_ibfm ? peer->info.lid : peer_port(peer)->lid;
}

struct name peer_label(const struct peer *peer)
{
	return port_label(sm_fabric(peer->peers->sm), peer_port(peer));
}

static void tell(const struct peer *peer, enum log_level level, const char *kind, const char *what)
{
	event_emit(peer->peers->events, (struct event){ level, kind, peer->node_guid, peer->port },
		   "the manager at %s %s", peer_label(peer).text, what);
}

static void announce_change(const struct peers *peers)
{
	peers->listener.changed(peers->listener.context);
}

static void drop(struct peer *peer, const char *why)
{
	struct peers *peers = peer->peers;

	if (peer->heard)
		tell(peer, peer->info.state == SM_MASTER ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
		     "manager-gone", why);
	mad_cancel(peers->engine, peer);
	for (size_t i = 0; i < peers->all.count; i++)
		if (peers->all.items[i] == peer)
			VEC_REMOVE(&peers->all, i);
	free(peer);
	announce_change(peers);
}

/* The switch that it hangs on knows whether its link is up; a sweep finds a cut further away. */
static void look_for_port(const struct peer *peer)
{
	struct sm *sm = peer->peers->sm;
	const struct fabric *fabric = sm_fabric(sm);
	const struct port *neighbour = port_peer(fabric, peer_port(peer));

	if (neighbour)
		sm_recheck(sm, port_node(fabric, neighbour)->guid);
	sm_sweep(sm);
}

static void on_port_info(void *context, const struct mad_result *result)
{
	struct peer *peer = context;
	struct peers *peers = peer->peers;

	if (result->outcome == MAD_ANSWERED &&
	    !(mad_get_field((void *)result->data, 0, IB_PORT_CAPMASK_F) & CAP_IS_SM)) {
		sm_recheck(peers->sm, peer->node_guid);
		drop(peer, "has ended: its port no longer has IsSM");
		return;
	}
	peer->asking = false;
	if (result->outcome != MAD_ANSWERED)
		look_for_port(peer);
	if (peer->checked && !peer->missed) {
		peer->missed = true;
		peer_ask(peer);
		return;
	}
	peer->checked = peer->missed = true;
	if (!peer->silent_since)
		peer->silent_since = peer->asked_at;
	announce_change(peers);
}

/* ibfm hides its SM_Key from a wrong M_Key, so its port may just have been given a new one. */
static void excuse_hidden_key(struct peer *peer, uint64_t key_before)
{
	if (peer->info.key || !peer->info.is_ibfm) {
		peer->keyless_answers = 0;
	} else if (peer->keyless_answers < KEYLESS_ANSWERS_EXCUSED) {
		peer->keyless_answers++;
		peer->info.key = key_before;
		sm_recheck(peer->peers->sm, peer->node_guid);
	}
}

static void on_sm_info(void *context, const struct mad_result *result)
{
	struct peer *peer = context;

	if (result->outcome != MAD_ANSWERED) {
		sm_submit(peer->peers->sm, peer->node_guid, peer->port,
			  (struct mad_request){ .method = UMAD_METHOD_GET,
						.attribute = UMAD_SM_ATTR_PORT_INFO,
						.modifier = peer->port,
						.priority = MAD_PRIORITY_URGENT,
						.done = on_port_info,
						.context = peer });
		return;
	}

	uint64_t guid = peer->info.guid, key = peer->info.key;
	peer->info = manager_info_read(result->data, true);
	peer->info.guid = guid;
	excuse_hidden_key(peer, key);
	if (!peer->heard) {
		char what[64];

		snprintf(what, sizeof(what), "is %s, with priority %u",
			 sm_state_name(peer->info.state), peer->info.priority);
		tell(peer, LOG_LEVEL_INFO, "manager-found", what);
	}
	peer->asking = false;
	peer->heard = peer->checked = true;
	peer->missed = false;
	peer->silent_since = 0;
	announce_change(peer->peers);
}

void peer_ask(struct peer *peer)
{
	struct peers *peers = peer->peers;
	uint8_t data[SMP_DATA_BYTES] = { 0 };

	if (peer->asking)
		return;
	peer->asking = true;
	peer->asked_at = clock_now(peers->clock);
	peers->listener.introduce(peers->listener.context, data);
	sm_submit(peers->sm, peer->node_guid, peer->port,
		  (struct mad_request){
			  .method = UMAD_METHOD_GET,
			  .attribute = UMAD_SM_ATTR_SM_INFO,
			  .data = data,
			  .data_length = sizeof(data),
			  .priority = MAD_PRIORITY_URGENT,
			  .timeout = peer->checked && peer->missed ? LONG_TIMEOUT : SHORT_TIMEOUT,
			  .attempts = peer->checked || peer->silent_since ? 1 : CHECK_ATTEMPTS,
			  .done = on_sm_info,
			  .context = peer });
}

static void stop_asking(struct peer *peer)
{
	mad_cancel(peer->peers->engine, peer);
	peer->asking = false;
}

void peer_assume(struct peer *peer, enum sm_state state)
{
	stop_asking(peer);
	peer->info.state = state;
	peer->heard = peer->checked = true;
	peer->missed = false;
	peer->silent_since = 0;
}

struct peer *peers_find(const struct peers *peers, uint64_t guid)
{
	VEC_FOREACH (each, &peers->all)
		if ((*each)->info.guid == guid)
			return *each;
	return NULL;
}

static bool can_be_peer(const struct peers *peers, const struct port *port)
{
	const struct fabric *fabric = sm_fabric(peers->sm);

	return port_is_end(fabric, port) && sm_node_present(peers->sm, port->node) &&
	       (peers->on_own_port_too || port_index(fabric, port) != fabric->manager_port);
}

static struct peer *add(struct peers *peers, const struct port *port)
{
	struct peer *peer = NEW(struct peer);

	*peer = (struct peer){ .peers = peers,
			       .node_guid = port_node(sm_fabric(peers->sm), port)->guid,
			       .port = port->number,
			       .info.guid = port->guid };
	VEC_PUSH(&peers->all, peer);
	peer_ask(peer);
	return peer;
}

struct peer *peers_meet(struct peers *peers, uint64_t guid)
{
	const struct fabric *fabric = sm_fabric(peers->sm);
	struct peer *peer = peers_find(peers, guid);
	uint32_t port = fabric_find_end_port(fabric, guid);

	if (peer || port == NO_INDEX || !can_be_peer(peers, fabric_port(fabric, port)))
		return peer;
	return add(peers, fabric_port(fabric, port));
}

void peers_follow_fabric(struct peers *peers)
{
	const struct fabric *fabric = sm_fabric(peers->sm);
	uint64_t generation = sm_generation(peers->sm) + sm_detail_generation(peers->sm);
	uint64_t news = sm_news(peers->sm) + sm_detail_generation(peers->sm);

	if (generation == peers->followed_generation)
		return;
	peers->followed_generation = generation;
	for (size_t i = peers->all.count; i-- > 0;)
		if (!can_be_peer(peers, peer_port(peers->all.items[i])))
			drop(peers->all.items[i], "is gone: its port has left the subnet");
	if (news == peers->followed_news)
		return;
	peers->followed_news = news;
	VEC_FOREACH (port, &fabric->ports)
		if (port->capabilities & CAP_IS_SM && can_be_peer(peers, port) &&
		    !peers_find(peers, port->guid))
			add(peers, port);
}

void peers_poll(struct peers *peers)
{
	usec_t now = clock_now(peers->clock);

	VEC_FOREACH (each, &peers->all)
		if (now - (*each)->asked_at >= IDLE_POLL_PERIOD ||
		    peers->listener.is_watched(peers->listener.context, *each))
			peer_ask(*each);
}

void peers_check_again(struct peers *peers)
{
	VEC_FOREACH (each, &peers->all) {
		stop_asking(*each);
		(*each)->checked = false;
		peer_ask(*each);
	}
}

bool peers_all_checked(const struct peers *peers)
{
	VEC_FOREACH (each, &peers->all)
		if (!(*each)->checked)
			return false;
	return true;
}

void peers_free(struct peers *peers)
{
	VEC_FOREACH (each, &peers->all) {
		mad_cancel(peers->engine, *each);
		free(*each);
	}
	VEC_FREE(&peers->all);
}
