/* The virtual fabric, with some of its hosts as adapters of the running kernel.
 *
 * usage: bridge TOPOLOGY SOCKET FIFO
 *
 * It serves SOCKET as `ibfm-sim serve` does, so `ibfm-sim ctl` works. The lines "plug NODE" and
 * "unplug NODE" on FIFO add and remove the kernel's device vhca_NODE. With "plug-function NODE",
 * that device is the adapter's vport 1, which must exist. */
#include "base/log.h"
#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "sim/umad/server.h"
#include "tests/kernel/module/protocol.h"

#include <err.h>
#include <fcntl.h>
#include <unistd.h>

struct message {
	struct vhca_header header;
	uint8_t payload[VHCA_PAYLOAD_BYTES];
};

struct adapter_port {
	struct adapter *adapter;
	struct sim_host *host;
	unsigned number;
};

struct adapter {
	struct sim *sim;
	uint32_t node;
	unsigned vport;
	ev_io device;
	struct adapter_port ports[VHCA_PORTS];
};

struct bridge {
	struct sim *sim;
	struct adapter **adapters; /* by node; NULL unless plugged in */
	ev_io fifo;
};

static void tell_kernel(const struct adapter *adapter, struct vhca_header header,
			const void *payload)
{
	struct message message;

	message.header = header;
	memcpy(message.payload, payload, header.length);
	if (write(adapter->device.fd, &message, sizeof(header) + header.length) < 0)
		err(EXIT_FAILURE, "the module refused a message of kind %u", header.kind);
}

static uint32_t kernel_events(unsigned events)
{
	return (events & SMA_EVENT_LID ? VHCA_NEW_LID : 0) |
	       (events & SMA_EVENT_SM ? VHCA_NEW_SM : 0) |
	       (events & SMA_EVENT_PKEY ? VHCA_NEW_PKEYS : 0) |
	       (events & SMA_EVENT_GID ? VHCA_NEW_GID : 0) |
	       (events & SMA_EVENT_REREGISTER ? VHCA_REREGISTER : 0);
}

static void describe_port(void *context, unsigned events)
{
	const struct adapter_port *port = context;
	const struct sma_node *node = sim_node(port->adapter->sim, port->adapter->node);
	const struct sma_end_port *end = sma_end_port(node, port->number);
	const struct sma_port *link = &node->ports[port->number];
	unsigned index = port->adapter->vport;
	const struct sma_vport *vport = index ? sma_vport(node, port->number, index) : NULL;
	uint16_t pkeys[VHCA_PKEYS];
	struct vhca_header header = { VHCA_PORT, port->number, sizeof(pkeys) };

	header.state = (struct vhca_port){
		.guid = vport ? vport->guid : end->guid,
		.prefix = end->prefix,
		.capabilities = sma_capabilities(node, port->number),
		.events = kernel_events(events),
		.lid = sma_vport_lid(node, port->number, index),
		.lmc = end->lmc,
		.sm_lid = end->sm_lid,
		.sm_sl = end->sm_sl,
		.subnet_timeout = end->subnet_timeout,
		.state = sma_vport_is_up(node, port->number, index) ? link->state
								    : MIN(link->state, SMA_INIT),
		.physical = link->physical,
		.mtu = link->mtu,
	};
	for (unsigned entry = 0; entry < VHCA_PKEYS; entry++)
		pkeys[entry] = sma_vport_pkey(node, port->number, index, entry);
	tell_kernel(port->adapter, header, pkeys);
}

static bool receive_packet(void *context, const struct sim_packet *packet)
{
	const struct adapter_port *port = context;
	struct vhca_header header = { VHCA_PACKET, port->number, packet->length };

	header.packet = (struct vhca_packet){
		.source_qp = packet->source_qp,
		.destination_qp = packet->destination_qp,
		.qkey = packet->qkey,
		.slid = packet->slid,
		.dlid = packet->dlid,
		.pkey = packet->pkey,
		.pkey_index = packet->pkey_index,
		.sl = packet->sl,
		.has_grh = packet->has_grh,
		.flow_label = packet->grh.flow_label,
		.traffic_class = packet->grh.traffic_class,
		.hop_limit = packet->grh.hop_limit,
	};
	memcpy(header.packet.sgid, packet->grh.sgid, sizeof(header.packet.sgid));
	memcpy(header.packet.dgid, packet->grh.dgid, sizeof(header.packet.dgid));
	if (packet->length <= VHCA_PAYLOAD_BYTES)
		tell_kernel(port->adapter, header, packet->payload);
	return true;
}

static void send_packet(const struct adapter_port *port, const struct message *message)
{
	const struct vhca_packet *sent = &message->header.packet;
	struct sim_packet packet = {
		.source_qp = sent->source_qp,
		.destination_qp = sent->destination_qp,
		.qkey = sent->qkey,
		.slid = sent->slid,
		.dlid = sent->dlid,
		.pkey = sent->pkey,
		.sl = sent->sl,
		.has_grh = sent->has_grh,
		.grh = { sent->traffic_class, sent->hop_limit, sent->flow_label },
		.payload = message->payload,
		.length = message->header.length,
	};

	memcpy(packet.grh.sgid, sent->sgid, sizeof(sent->sgid));
	memcpy(packet.grh.dgid, sent->dgid, sizeof(sent->dgid));
	sim_send(port->host, &packet);
}

static uint32_t fabric_port_of(const struct adapter *adapter, unsigned number)
{
	return fabric_node(sim_fabric(adapter->sim), adapter->node)->first_port + number;
}

static void ask_agents(const struct adapter *adapter, struct message *message)
{
	static const uint8_t verdicts[] = {
		[SMA_ANSWERED] = VHCA_ANSWERED,
		[SMA_CONSUMED] = VHCA_CONSUMED,
		[SMA_NOT_MINE] = VHCA_PASSED_ON,
	};
	struct vhca_header *header = &message->header;

	header->mad.verdict =
		verdicts[sim_process_mad(adapter->sim, fabric_port_of(adapter, header->port),
					 header->mad.slid, message->payload)];
	tell_kernel(adapter, *header, message->payload);
}

static void on_device(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
	struct adapter *adapter = CONTAINER_OF(watcher, struct adapter, device);
	struct message message;
	const struct vhca_header *header = &message.header;

	while (read(watcher->fd, &message, sizeof(message)) > 0) {
		if (header->kind == VHCA_PACKET)
			send_packet(&adapter->ports[header->port - 1], &message);
		else if (header->kind == VHCA_MAD)
			ask_agents(adapter, &message);
		else
			sma_set_capabilities(sim_node(adapter->sim, adapter->node), header->port,
					     header->capabilities.set, header->capabilities.clear);
	}
}

static struct adapter *plug(struct sim *sim, uint32_t index, unsigned vport, const char *name)
{
	static const struct sim_host_ops ops = { receive_packet, describe_port, .raw = true };
	const struct node *node = fabric_node(sim_fabric(sim), index);
	struct adapter *adapter = NEW(struct adapter);
	int fd = open("/dev/vhca", O_RDWR);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open /dev/vhca");
	if (node->type != NODE_CA || node->port_count > VHCA_PORTS)
		errx(EXIT_FAILURE, "%s is not an adapter of at most %d ports", name, VHCA_PORTS);
	*adapter = (struct adapter){ .sim = sim, .node = index, .vport = vport };
	ev_io_init(&adapter->device, on_device, fd, EV_READ);
	ev_io_start(EV_DEFAULT, &adapter->device);
	if (!sim_powered(sim, index))
		sim_power(sim, index, true);
	for (unsigned number = 1; number <= node->port_count; number++) {
		struct adapter_port *port = &adapter->ports[number - 1];

		*port = (struct adapter_port){ .adapter = adapter, .number = number };
		port->host = sim_attach(sim, fabric_port_of(adapter, number), &ops, port);
		sim_move_to_function(port->host, vport);
		describe_port(port, 0);
	}

	char *device = xasprintf("vhca_%s", name);
	tell_kernel(adapter,
		    (struct vhca_header){ VHCA_PLUG, 1, strlen(device),
					  .plug = { node->guid, node->port_count, vport != 0 } },
		    device);
	free(device);
	return adapter;
}

/* Its links go down, and it forgets its settings, as when a driver is unloaded. */
static void unplug(struct adapter *adapter)
{
	for (unsigned i = 0; i < VHCA_PORTS && adapter->ports[i].host; i++)
		sim_detach(adapter->ports[i].host);
	sim_power(adapter->sim, adapter->node, false);
	ev_io_stop(EV_DEFAULT, &adapter->device);
	close(adapter->device.fd);
	free(adapter);
}

static void obey(struct bridge *bridge, const char *verb, const char *name)
{
	struct error error;
	uint32_t node;

	if (!fabric_resolve_node(sim_fabric(bridge->sim), name, &node, &error))
		errx(EXIT_FAILURE, "%s", error.text);

	struct adapter **adapter = &bridge->adapters[node];
	bool is_function = !strcmp(verb, "plug-function");
	if (strcmp(is_function ? "plug" : verb, *adapter ? "unplug" : "plug") != 0)
		errx(EXIT_FAILURE, "cannot %s %s", verb, name);
	if (*adapter)
		unplug(*adapter);
	*adapter = *adapter ? NULL : plug(bridge->sim, node, is_function, name);
}

/* A writer's lines are short, so they arrive whole. */
static void on_fifo(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
	char text[PIPE_BUF + 1], *rest;
	ssize_t length = read(watcher->fd, text, PIPE_BUF);

	text[MAX(length, 0)] = '\0';
	for (char *verb = strtok_r(text, " \n", &rest), *name;
	     verb && (name = strtok_r(NULL, " \n", &rest)); verb = strtok_r(NULL, " \n", &rest))
		obey(CONTAINER_OF(watcher, struct bridge, fifo), verb, name);
}

int main(int count, char **words)
{
	static struct bridge bridge;
	struct clock clock;
	struct error error;

	if (count != 4)
		errx(EXIT_FAILURE, "usage: bridge TOPOLOGY SOCKET FIFO");

	struct fabric *topology = topology_read_file(words[1], &error);
	int fifo = open(words[3], O_RDWR);
	if (!topology)
		errx(EXIT_FAILURE, "%s", error.text);
	if (fifo < 0)
		err(EXIT_FAILURE, "cannot open %s", words[3]);
	clock_init_real(&clock);
	bridge.sim = sim_create(topology, &clock, 1);
	bridge.adapters = NEW_ARRAY(struct adapter *, topology->nodes.count);
	fabric_destroy(topology);
	ev_io_init(&bridge.fifo, on_fifo, fifo, EV_READ);
	ev_io_start(EV_DEFAULT, &bridge.fifo);
	if (!server_run(bridge.sim, words[2], &error))
		errx(EXIT_FAILURE, "%s", error.text);
	return EXIT_SUCCESS;
}
