#include "mad/umad/transport.h"

#include "base/log.h"
#include "mad/umad/device.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#define PRESENCE_CHECK_PERIOD SECONDS

struct local_transport {
	struct transport transport;
	struct device_port name;
	struct mad_device *smi, *gsi; /* one device, unless multi-plane; NULL while absent */
	int epoll_fd;
	bool is_manager;
	struct timer presence_check;
	struct error last_obstacle; /* to its return, so that each is logged once */
};

static struct local_transport *local_of(const struct transport *transport)
{
	return CONTAINER_OF(transport, struct local_transport, transport);
}

static void close_devices(struct local_transport *local)
{
	if (local->gsi != local->smi)
		mad_device_close(local->gsi);
	mad_device_close(local->smi);
	local->smi = local->gsi = NULL;
}

static bool open_devices(struct local_transport *local, const struct local_port *port,
			 struct error *error)
{
	bool split = strcmp(port->name.device, port->smi.device) != 0;

	local->name = port->name;
	local->gsi = local->smi =
		mad_device_open(&port->smi, split ? CARRIES_SMPS : CARRIES_SMPS | CARRIES_GMPS,
				local->epoll_fd, error);
	if (local->smi && split)
		local->gsi = mad_device_open(&port->name, CARRIES_GMPS, local->epoll_fd, error);
	return local->gsi;
}

static bool serve_and_claim(struct local_transport *local, struct error *error)
{
	return mad_device_serve(local->smi, error) &&
	       (local->gsi == local->smi || mad_device_serve(local->gsi, error)) &&
	       mad_device_claim(local->smi, error);
}

static void announce_presence(struct local_transport *local)
{
	const struct transport_listener *listener = &local->transport.listener;

	if (listener->presence_changed)
		listener->presence_changed(listener->context, local->smi);
}

static void lose_port(struct local_transport *local)
{
	log_error("%s port %u is gone, as when its driver is unloaded; waiting for it to return",
		  local->name.device, local->name.number);
	close_devices(local);
	local->last_obstacle.text[0] = '\0';
	timer_start(&local->presence_check, PRESENCE_CHECK_PERIOD);
	announce_presence(local);
}

static void look_for_port(struct local_transport *local)
{
	struct port_choice same = { .guid = local->transport.port_guid };
	local_port_vec ports = local_ports_list();
	struct error error;
	const struct local_port *port = local_ports_choose(&ports, &same, 0, &error);

	if (port && open_devices(local, port, &error) &&
	    (!local->is_manager || serve_and_claim(local, &error))) {
		log_info("%s port %u is back", local->name.device, local->name.number);
		announce_presence(local);
	} else {
		if (port && strcmp(error.text, local->last_obstacle.text) != 0) {
			log_warning("%s", error.text);
			local->last_obstacle = error;
		}
		close_devices(local);
		timer_start(&local->presence_check, PRESENCE_CHECK_PERIOD);
	}
	VEC_FREE(&ports);
}

static void check_presence(void *context)
{
	struct local_transport *local = context;

	if (!local->smi)
		look_for_port(local);
	else if (!mad_device_is_alive(local->smi) || !mad_device_is_alive(local->gsi))
		lose_port(local);
}

static int local_send(struct transport *transport, const struct mad_message *message,
		      usec_t timeout)
{
	struct local_transport *local = local_of(transport);
	bool is_smp = mad_class_is_smp(mad_header_read(message->bytes).class);

	if (!local->smi)
		return ENODEV;

	int failure = mad_device_send(is_smp ? local->smi : local->gsi, message, timeout);
	if (failure)
		timer_start_within(&local->presence_check, PRESENCE_CHECK_PERIOD);
	return failure;
}

static bool local_become_manager(struct transport *transport, struct error *error)
{
	struct local_transport *local = local_of(transport);

	if (!local->is_manager)
		local->is_manager = !local->smi || serve_and_claim(local, error);
	return local->is_manager;
}

static void local_close(struct transport *transport)
{
	struct local_transport *local = local_of(transport);

	timer_stop(&local->presence_check);
	close_devices(local);
	close(local->epoll_fd);
	free(local);
}

struct transport *local_transport_open(const struct local_port *port, struct clock *clock,
				       struct error *error)
{
	static const struct transport_ops ops = { .send = local_send,
						  .become_manager = local_become_manager,
						  .close = local_close };
	int epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	if (epoll_fd < 0) {
		error_set(error, "cannot wait for MADs: %s", strerror(errno));
		return NULL;
	}

	struct local_transport *local = NEW(struct local_transport);
	local->transport = (struct transport){ .ops = &ops,
					       .port_guid = port->guid,
					       .port_number = port->smi.number };
	local->epoll_fd = epoll_fd;
	timer_init(&local->presence_check, clock, check_presence, local);
	if (open_devices(local, port, error))
		return &local->transport;
	local_close(&local->transport);
	return NULL;
}

int local_transport_descriptor(const struct transport *transport)
{
	return local_of(transport)->epoll_fd;
}

void local_transport_receive(struct transport *transport)
{
	struct local_transport *local = local_of(transport);

	if (local->smi &&
	    (!mad_device_receive(local->smi, &transport->listener) ||
	     (local->gsi != local->smi && !mad_device_receive(local->gsi, &transport->listener))))
		lose_port(local);
}
