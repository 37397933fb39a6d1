/* The rig's fabric: finding places in it, sending MADs through it, and judging it. */
#include "tests/support/rig.h"

#include "fabric/names.h"
#include "fabric/port_tables.h"
#include "fabric/topology/topology.h"
#include "routing/verify/verify.h"

enum { MAX_WORDS = 8, PROBE_QP = 0x77 };

#define ANSWER_TIMEOUT (1 * SECONDS)

struct rig *rig_create_from(struct fabric *topology, uint64_t seed)
{
	struct rig *rig = NEW(struct rig);

	clock_init_virtual(&rig->clock);
	rig->sim = sim_create(topology, &rig->clock, seed);
	rig->fabric = sim_fabric(rig->sim);
	rig->seed = seed;
	rig->left_out = NEW_ARRAY(bool, topology->nodes.count);
	for (uint32_t node = 0; node < topology->nodes.count; node++)
		sim_node(rig->sim, node)->abilities.hides_extended_speeds = true;
	fabric_destroy(topology);
	return rig;
}

struct rig *rig_create(const char *topology, uint64_t seed)
{
	struct error error;
	struct fabric *fabric = strchr(topology, '\n')
					? topology_read_text(topology, "topology", &error)
					: topology_generate(topology, &error);

	REQUIRE(fabric, "%s", error.text);
	return rig_create_from(fabric, seed);
}

void rig_destroy(struct rig *rig)
{
	if (rig->remove_managers)
		rig->remove_managers(rig);
	VEC_FOREACH (result, &rig->results)
		json_decref(*result);
	VEC_FREE(&rig->results);
	sim_destroy(rig->sim);
	clock_free(&rig->clock);
	free(rig->left_out);
	free(rig);
}

uint32_t rig_node(const struct rig *rig, const char *name)
{
	struct error error;
	uint32_t node;

	REQUIRE(fabric_resolve_node(rig->fabric, name, &node, &error), "%s", error.text);
	return node;
}

uint32_t rig_port(const struct rig *rig, const char *place)
{
	struct error error;
	uint32_t node, port;

	if (fabric_resolve_place(rig->fabric, place, &node, &port, &error) && port != NO_INDEX)
		return port;
	REQUIRE(fabric_resolve_end_port(rig->fabric, place, &port, &error), "%s", error.text);
	return port;
}

uint16_t rig_lid(const struct rig *rig, const char *place)
{
	return sim_end_port(rig->sim, rig_port(rig, place))->lid;
}

uint32_t rig_trunk(const struct rig *rig, unsigned nth)
{
	const struct fabric *fabric = rig->fabric;
	index_vec trunks = { 0 };

	VEC_FOREACH (port, &fabric->ports)
		if (port_peer_switch(fabric, port) != NO_INDEX && !port_is_host(fabric, port) &&
		    port_index(fabric, port) < port->peer)
			VEC_PUSH(&trunks, port_index(fabric, port));
	REQUIRE(trunks.count, "no cable joins two switches");

	uint32_t trunk = trunks.items[nth % trunks.count];
	VEC_FREE(&trunks);
	return trunk;
}

void rig_fault(struct rig *rig, const char *format, ...)
{
	char line[512], *rest = line;
	const char *words[MAX_WORDS];
	struct error error;
	int count = 0;

	FORMAT_ARGUMENTS(line, format);
	while (rest && count < MAX_WORDS)
		words[count++] = strsep(&rest, " ");
	REQUIRE(sim_command(rig->sim, count, words, stdout, &error), "%s", error.text);
}

const struct sim_counters *rig_counters(const struct rig *rig)
{
	return sim_counters(rig->sim, NO_INDEX);
}

void rig_run(struct rig *rig, usec_t duration)
{
	clock_advance(&rig->clock, duration);
}

const char *rig_text(struct rig *rig, const json_t *result)
{
	char *text = allocated(json_dumps(result, JSON_ENCODE_ANY));
	json_t *kept = json_string(text);

	free(text);
	VEC_PUSH(&rig->results, kept);
	return json_string_value(kept);
}

static void keep_answer(void *context, const struct mad_message *message)
{
	size_t room = MAX(message->length, MAD_BYTES);
	struct rig_answer *answer = xmalloc(sizeof(*answer) + room);

	answer->header = mad_header_read(message->bytes);
	answer->address = message->address;
	answer->length = message->length;
	memcpy(answer->bytes, message->bytes, room);
	*(struct rig_answer **)context = answer;
}

static struct mad_address address_of_sm(const struct rig *rig, uint32_t from)
{
	const struct port *port = fabric_port(rig->fabric, from);
	const struct sma_end_port *end = sim_end_port(rig->sim, from);
	int index = sma_match_pkey(sim_node(rig->sim, port->node), port->number,
				   PKEY_FULL_MEMBER | PKEY_DEFAULT);

	return (struct mad_address){
		.lid = end->sm_lid, .sl = end->sm_sl, .qpn = 1, .pkey_index = MAX(index, 0)
	};
}

struct rig_answer *rig_ask(struct rig *rig, uint32_t from, const struct mad_address *address,
			   const void *mad, size_t length)
{
	struct transport *transport = sim_transport_open(rig->sim, from);
	struct mad_message message = { address ? *address : address_of_sm(rig, from), mad, length };
	usec_t deadline = clock_now(&rig->clock) + ANSWER_TIMEOUT;
	struct rig_answer *answer = NULL;

	transport->listener = (struct transport_listener){ keep_answer, .context = &answer };

	int failure = transport->ops->send(transport, &message, ANSWER_TIMEOUT);
	REQUIRE(!failure, "cannot send the MAD: %s", strerror(failure));
	while (!answer && clock_step(&rig->clock, deadline))
		continue;
	transport->ops->close(transport);
	return answer;
}

int rig_smp(struct rig *rig, uint32_t from, struct rig_smp smp, uint8_t *data)
{
	struct mad_address address = { .lid = smp.route ? LID_PERMISSIVE : smp.lid };
	struct directed_route route = { 0 };
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &(struct mad_header){
				      .class = smp.route ? UMAD_CLASS_SUBN_DIRECTED_ROUTE
							 : UMAD_CLASS_SUBN_LID_ROUTED,
				      .class_version = 1,
				      .method = smp.method ? smp.method : UMAD_METHOD_GET,
				      .attribute = smp.attribute,
				      .modifier = smp.modifier,
			      });
	put_be64(mad + MAD_KEY_OFFSET, smp.m_key);
	memcpy(mad + MAD_DATA_OFFSET, data, SMP_DATA_BYTES);
	for (char *at = (char *)smp.route; at && *at; at += *at == ',')
		route.ports[route.hops++] = strtoul(at, &at, 10);
	if (smp.route)
		smp_write_route(mad, &route);

	struct rig_answer *answer = rig_ask(rig, from, &address, mad, sizeof(mad));
	if (!answer)
		return RIG_SILENCE;

	int status = answer->header.status;
	memcpy(data, answer->bytes + MAD_DATA_OFFSET, SMP_DATA_BYTES);
	free(answer);
	return status;
}

static bool note_probe(void *context, const struct sim_packet *packet)
{
	*(bool *)context |= packet->destination_qp == PROBE_QP;
	return packet->destination_qp == PROBE_QP;
}

bool rig_can_send(struct rig *rig, uint32_t from, uint32_t to, uint16_t pkey, uint8_t sl)
{
	static const struct sim_host_ops ops = { .receive = note_probe };
	bool arrived = false;
	struct sim_host *sender = sim_attach(rig->sim, from, &ops, &arrived);
	struct sim_host *receiver = sim_attach(rig->sim, to, &ops, &arrived);

	sim_send(sender, &(struct sim_packet){ .slid = sim_end_port(rig->sim, from)->lid,
					       .dlid = sim_end_port(rig->sim, to)->lid,
					       .pkey = pkey,
					       .sl = sl,
					       .source_qp = PROBE_QP,
					       .destination_qp = PROBE_QP });
	rig_run(rig, PATH_MAX_CABLES * sim_timing(rig->sim)->link_latency);
	sim_detach(sender);
	sim_detach(receiver);
	return arrived;
}

struct rig_manager *rig_master(const struct rig *rig)
{
	struct rig_manager *master = NULL;

	VEC_FOREACH (each, &rig->managers)
		if ((*each)->manager && (*each)->manager->role == ROLE_MASTER) {
			if (master)
				return NULL;
			master = *each;
		}
	return master;
}

struct subnet *rig_snapshot(const struct rig *rig)
{
	const struct rig_manager *master = rig_master(rig) ? rig_master(rig) : rig->first;

	return sim_snapshot(rig->sim, master ? master->port : topology_first_host(rig->fabric),
			    rig->left_out);
}

/* What is wrong with a port that is up, or NULL. */
static const char *port_flaw(const struct rig *rig, const struct fabric *fabric,
			     const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);
	uint32_t index = fabric_find_port(rig->fabric, port_node(fabric, port)->guid, port->number);

	if (port->state != PORT_ACTIVE)
		return "is not Active";
	if (peer && (port->mtu != peer->mtu || port->vls != peer->vls))
		return "differs from its peer in MTU or VLs";
	if (!port_is_end(fabric, port))
		return NULL;
	if (sim_end_port(rig->sim, index)->sm_lid != fabric_port(fabric, fabric->manager_port)->lid)
		return "does not know the master's LID";
	if (!port_membership(fabric, port, PKEY_DEFAULT))
		return "is not in the default partition";
	return NULL;
}

bool rig_sound(const struct rig *rig, struct error *error)
{
	struct subnet *subnet = rig_snapshot(rig);
	const struct fabric *fabric = subnet->fabric;
	bool sound = true;

	VEC_FOREACH (port, &fabric->ports) {
		bool is_up = port->peer != NO_INDEX || port_is_end(fabric, port);
		const char *flaw = sound && is_up ? port_flaw(rig, fabric, port) : NULL;

		if (flaw)
			sound = FAIL(error, "%s %s", port_label(fabric, port).text, flaw);
	}
	sound = sound && verify_routes(fabric, subnet->tables, NULL, error);
	subnet_release(subnet);
	return sound;
}
