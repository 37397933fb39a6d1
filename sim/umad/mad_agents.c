/* Ports, their open files, and which agent gets which MAD. */
#include "sim/umad/mad_private.h"

#include <errno.h>

enum { CLASS_LIMIT = 0x50, CLASS_VERSION_LIMIT = 0x83, OUI_MASK = 0xffffff };

struct mad_port *mad_port_create(struct sim *sim, uint32_t end_port)
{
	static const struct sim_host_ops ops = { .receive = traffic_receive };
	const struct port *place = fabric_port(sim_fabric(sim), end_port);
	struct mad_port *port = NEW(struct mad_port);

	port->sim = sim;
	port->node = sim_node(sim, place->node);
	port->number = place->number;
	port->host = sim_attach(sim, end_port, &ops, port);
	return port;
}

void mad_port_destroy(struct mad_port *port)
{
	sim_detach(port->host);
	free(port);
}

void mad_port_set_is_sm(struct mad_port *port, bool is_sm)
{
	sim_set_is_sm(port->host, is_sm);
}

struct mad_file *mad_file_open(struct mad_port *port, mad_deliver_fn *deliver, void *context)
{
	struct mad_file *file = NEW(struct mad_file);

	file->port = port;
	file->deliver = deliver;
	file->context = context;
	return file;
}

void mad_file_close(struct mad_file *file)
{
	for (uint32_t agent = 0; agent < MAX_AGENTS; agent++)
		mad_file_unregister(file, agent);
	free(file);
}

bool class_is_vendor_with_oui(uint8_t class)
{
	return class >= UMAD_CLASS_VENDOR_RANGE2_START && class <= UMAD_CLASS_VENDOR_RANGE2_END;
}

/* Class 0 makes a plain client, which takes no requests. */
static bool is_valid(const struct ib_user_mad_reg_req2 *request)
{
	uint8_t class = request->mgmt_class;

	if (request->qpn > 1 || request->rmpp_version > UMAD_RMPP_VERSION ||
	    request->oui > OUI_MASK)
		return false;
	return !class || ((class < CLASS_LIMIT || class == UMAD_CLASS_SUBN_DIRECTED_ROUTE) &&
			  request->mgmt_class_version < CLASS_VERSION_LIMIT &&
			  mad_class_is_smp(class) == (request->qpn == 0) &&
			  (request->oui || !class_is_vendor_with_oui(class)) &&
			  (!request->rmpp_version || class_has_rmpp(class)));
}

/* The agent that takes requests of that class and version, with any of those methods. */
static struct mad_agent *find_owner(const struct mad_port *port,
				    const struct ib_user_mad_reg_req2 *wanted)
{
	struct mad_agent *agent;

	LIST_FOREACH (agent, &port->agents, link) {
		const struct ib_user_mad_reg_req2 *held = &agent->registration;

		if (held->mgmt_class && held->mgmt_class == wanted->mgmt_class &&
		    held->mgmt_class_version == wanted->mgmt_class_version &&
		    (held->oui == wanted->oui || !class_is_vendor_with_oui(held->mgmt_class)) &&
		    ((held->method_mask[0] & wanted->method_mask[0]) ||
		     (held->method_mask[1] & wanted->method_mask[1])))
			return agent;
	}
	return NULL;
}

int mad_file_register(struct mad_file *file, const struct ib_user_mad_reg_req2 *request)
{
	int number = 0;

	while (number < MAX_AGENTS && file->agents[number])
		number++;
	if (number == MAX_AGENTS)
		return -ENOMEM;
	if (!is_valid(request) || find_owner(file->port, request))
		return -EINVAL;

	struct mad_agent *agent = NEW(struct mad_agent);
	agent->file = file;
	agent->registration = *request;
	agent->registration.id = number;
	agent->high_tid = ++file->port->last_high_tid;
	LIST_INSERT_HEAD(&file->port->agents, agent, link);
	file->agents[number] = agent;
	return number;
}

int mad_file_unregister(struct mad_file *file, uint32_t number)
{
	struct mad_agent *agent = number < MAX_AGENTS ? file->agents[number] : NULL;

	if (!agent)
		return -EINVAL;
	for (size_t bucket = 0; bucket < SEND_BUCKETS; bucket++)
		for (struct mad_send *send = LIST_FIRST(&file->sends[bucket]), *next; send;
		     send = next) {
			next = LIST_NEXT(send, link);
			if (send->agent == agent)
				send_finish(send);
		}
	rmpp_forget_receipts(agent);
	LIST_REMOVE(agent, link);
	file->agents[number] = NULL;
	free(agent);
	return 0;
}

struct mad_agent *agent_for(const struct mad_port *port, const uint8_t *mad)
{
	struct mad_header header = mad_header_read(mad);
	struct mad_agent *agent;

	if (mad_method_is_response(header.method)) {
		LIST_FOREACH (agent, &port->agents, link)
			if (agent->high_tid == header.tid >> 32)
				return agent;
		return NULL;
	}

	struct ib_user_mad_reg_req2 wanted = {
		.mgmt_class = header.class,
		.mgmt_class_version = header.class_version,
		.oui = get_be32(mad + OUI_OFFSET - 1) & OUI_MASK,
	};
	wanted.method_mask[header.method / 64] = UINT64_C(1) << header.method % 64;
	return find_owner(port, &wanted);
}

bool agent_uses_rmpp(const struct mad_agent *agent, const uint8_t *mad)
{
	return agent->registration.rmpp_version &&
	       !(agent->registration.flags & IB_USER_MAD_USER_RMPP) && rmpp_is_active(mad);
}
