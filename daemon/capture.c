/* `ibfmd --capture`. */
#include "mad/capture.h"

#include "config.h"
#include "daemon/daemon.h"

#if HAVE_PCAP

struct tap {
	struct manager *manager;
	struct capture *capture;
};

static void on_mad(void *context, const struct mad_message *message, bool outgoing)
{
	struct tap *tap = context;
	const struct fabric *fabric = sm_fabric(tap->manager->sm);
	struct capture_port local = {
		.prefix = tap->manager->policy->subnet.prefix,
		.guid = tap->manager->options.transport->port_guid,
	};

	if (fabric && fabric->manager_port != NO_INDEX)
		local.lid = fabric_port(fabric, fabric->manager_port)->lid;
	capture_add(tap->capture, &local, message, outgoing);
}

static void stop(void *state)
{
	struct tap *tap = state;

	mad_engine_tap(tap->manager->engine, NULL, NULL);
	capture_stop(tap->capture);
}

static void destroy(void *state)
{
	struct tap *tap = state;

	capture_close(tap->capture);
}

bool daemon_attach_capture(struct daemon *daemon, struct error *error)
{
	static const struct feature feature = { .size = sizeof(struct tap),
						.stop = stop,
						.destroy = destroy };
	struct manager *manager = daemon->manager;

	if (!daemon->options.capture)
		return true;

	struct capture *capture = capture_open(daemon->options.capture, CAPTURE_FILE_BYTES,
					       manager->clock, manager->workers, error);
	if (!capture)
		return false;

	struct tap *tap = manager_add_feature(manager, &feature);
	tap->capture = capture;
	mad_engine_tap(manager->engine, on_mad, tap);
	return true;
}

#else

bool daemon_attach_capture(struct daemon *daemon, struct error *error)
{
	return !daemon->options.capture ||
	       FAIL(error, "--capture needs libpcap, and this ibfmd was built without it");
}

#endif
