#include "daemon/home.h"

#include "base/log.h"
#include "conf/conf.h"
#include "control/socket.h"
#include "store/places.h"

#include <inttypes.h>

/* Returns the number of other usable ports. */
static unsigned warn_of_others(const local_port_vec *ports, const struct local_port *chosen)
{
	unsigned others = 0;

	VEC_FOREACH (port, ports) {
		if (port == chosen || port->unusable)
			continue;
		others++;
		if (local_port_awaits_manager(port))
			log_warning(
				"%s port %u is in Init. If it is on another subnet, that needs a "
				"manager too: ibfmd -g 0x%016" PRIx64
				", or systemctl enable --now ibfmd@0x%016" PRIx64,
				port->name.device, port->name.number, port->guid, port->guid);
	}
	return others;
}

/* Device names and links can change between boots, so a choice that was ours is kept by GUID. */
static void keep_choice(const char *root, const struct local_port *port, uint64_t recalled)
{
	struct error error;

	if (port->guid == recalled)
		return;
	if (recalled)
		log_warning("port 0x%016" PRIx64 ", which was used last time, is gone", recalled);
	if (local_port_has_link(port) && !store_remember_port(root, port->guid, &error))
		log_warning("%s", error.text);
}

static bool choose_port(struct daemon_home *home, const local_port_vec *ports,
			const struct port_choice *choice, const char *root, struct error *error)
{
	bool left_to_us = !choice->device && !choice->has_number && !choice->guid;
	uint64_t recalled = left_to_us ? store_recall_port(root) : 0;
	const struct local_port *port = local_ports_choose(ports, choice, recalled, error);

	if (port) {
		home->port = *port;
		log_info("using %s port %u (0x%016" PRIx64 ")%s", port->name.device,
			 port->name.number, port->guid,
			 port->guid == recalled ? ", as last time" : "");
		if (!local_port_has_link(port))
			log_warning("%s port %u has no link; waiting for one", port->name.device,
				    port->name.number);
		if (warn_of_others(ports, port) && left_to_us)
			keep_choice(root, port, recalled);
	}
	return port;
}

static void find_config(struct daemon_home *home, const char *named)
{
	if (named) {
		home->first_config = home->config = xstrdup(named);
		return;
	}
	home->config = xstrdup(CONF_DIRECTORY "/ibfm.yaml");
	home->port_config = xasprintf(CONF_DIRECTORY "/0x%016" PRIx64 ".yaml", home->port.guid);
	if (conf_file_exists(home->port_config))
		home->first_config = home->port_config;
	else if (conf_file_exists(home->config))
		home->first_config = home->config;
}

bool daemon_home_find(struct daemon_home *home, const struct daemon_options *options,
		      struct error *error)
{
	local_port_vec ports = local_ports_list();
	SCRATCH char *root = NULL;

	*home = (struct daemon_home){ 0 };
	/* Without a port, that is what to report, and no directory should be left behind. */
	if (local_ports_choose(&ports, &options->port, 0, error))
		root = options->state_dir ? xstrdup(options->state_dir) : store_default_root(error);
	if (root && choose_port(home, &ports, &options->port, root, error)) {
		uint64_t guid = home->port.guid;

		find_config(home, options->config);
		home->state_dir =
			options->state_dir ? xstrdup(root) : store_port_directory(root, guid);
		home->socket = options->socket ? xstrdup(options->socket)
					       : control_default_socket(guid, error);
	}
	VEC_FREE(&ports);
	return home->socket;
}

void daemon_home_free(struct daemon_home *home)
{
	free(home->config);
	free(home->port_config);
	free(home->state_dir);
	free(home->socket);
}
