/* Ports are read from sysfs, since libibumad's own list leaves out iWARP devices. */
#include "mad/umad/ports.h"

#include "base/bytes.h"
#include "base/text.h"
#include "mad/wire/link.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { NODE_TYPE_CA = 1, NODE_TYPE_ROUTER = 3, NODE_TYPE_RNIC = 4 };
enum { STATE_DOWN = 1, STATE_INIT, STATE_ARMED, STATE_ACTIVE };

static const char no_smi[] =
	"it takes no subnet management packets: it is a virtual function, or a multi-plane adapter "
	"that needs `rdma dev add smi0 type SMI parent DEVICE`";

struct attribute {
	char text[48];
};

/* The first line of a file, or nothing. */
static struct attribute read_attribute(const char *directory, const char *name)
{
	struct attribute value = { 0 };
	SCRATCH char *path = xasprintf("%s/%s", directory, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		if (read(fd, value.text, sizeof(value.text) - 1) > 0)
			value.text[strcspn(value.text, "\n")] = '\0';
		close(fd);
	}
	return value;
}

static unsigned long read_number(const char *directory, const char *name)
{
	return strtoul(read_attribute(directory, name).text, NULL, 0);
}

static enum local_port_kind read_kind(const char *directory, unsigned node_type)
{
	struct attribute layer = read_attribute(directory, SYS_PORT_LINK_LAYER);

	if (node_type == NODE_TYPE_RNIC)
		return PORT_KIND_IWARP;
	if (node_type < NODE_TYPE_CA || node_type > NODE_TYPE_ROUTER)
		return PORT_KIND_OTHER;
	if (!strcmp(layer.text, "Ethernet"))
		return PORT_KIND_ROCE;
	/* Kernels from before RoCE have no such file. */
	return !*layer.text || !strcmp(layer.text, "InfiniBand") || !strcmp(layer.text, "IB")
		       ? PORT_KIND_INFINIBAND
		       : PORT_KIND_OTHER;
}

static void read_port(struct local_port *port, const char *directory, unsigned node_type)
{
	static const char *const not_infiniband[] = {
		[PORT_KIND_ROCE] = "it is an Ethernet (RoCE) port, which needs no subnet manager",
		[PORT_KIND_IWARP] = "it is an Ethernet (iWARP) port, which needs no subnet manager",
		[PORT_KIND_OTHER] = "it is not an InfiniBand port",
	};
	struct in6_addr gid;

	port->smi = port->name;
	port->kind = read_kind(directory, node_type);
	port->unusable = not_infiniband[port->kind];
	if (!port->unusable && read_number(directory, SYS_PORT_CAPMASK) & CAP_SM_DISABLED)
		port->unusable = no_smi;
	if (inet_pton(AF_INET6, read_attribute(directory, SYS_PORT_GID).text, &gid) == 1) {
		port->prefix = get_be64(gid.s6_addr);
		port->guid = get_be64(gid.s6_addr + 8);
	}
	port->lid = read_number(directory, SYS_PORT_LID);
	port->state = read_number(directory, SYS_PORT_STATE);
	snprintf(port->rate, sizeof(port->rate), "%s",
		 read_attribute(directory, SYS_PORT_RATE).text);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static void read_device(local_port_vec *ports, const char *root, const char *device)
{
	SCRATCH char *directory = xasprintf("%s/%s", root, device);
	SCRATCH char *numbers = xasprintf("%s/" SYS_CA_PORTS_DIR, directory);
	unsigned node_type = read_number(directory, SYS_NODE_TYPE);
	struct dirent **entries = NULL;
	int count = scandir(numbers, &entries, is_visible, versionsort);

	for (int i = 0; i < count; i++) {
		struct local_port port = { .name.number = strtoul(entries[i]->d_name, NULL, 10) };
		char *path = xasprintf("%s/%s", numbers, entries[i]->d_name);

		snprintf(port.name.device, sizeof(port.name.device), "%s", device);
		read_port(&port, path, node_type);
		VEC_PUSH(ports, port);
		free(path);
		free(entries[i]);
	}
	free(entries);
}

/* A multi-plane adapter shows up twice under one port GUID: as a device with QP1 alone, and as an
 * SMI device with a port for each plane. The first plane with a link carries the SMPs. */
static void join_planes(local_port_vec *ports)
{
	SCRATCH bool *is_plane = NEW_ARRAY(bool, ports->count);
	size_t kept = 0;

	VEC_FOREACH (parent, ports) {
		const struct local_port *best = NULL;

		if (parent->unusable != no_smi || !parent->guid)
			continue;
		VEC_FOREACH (plane, ports) {
			if (plane->unusable || plane->guid != parent->guid)
				continue;
			is_plane[plane - ports->items] = true;
			if (!best || (!local_port_has_link(best) && local_port_has_link(plane)))
				best = plane;
		}
		if (best) {
			parent->smi = best->name;
			parent->unusable = NULL;
		}
	}
	for (size_t i = 0; i < ports->count; i++)
		if (!is_plane[i])
			ports->items[kept++] = ports->items[i];
	ports->count = kept;
}

local_port_vec local_ports_list_in(const char *directory)
{
	local_port_vec ports = { 0 };
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_visible, versionsort);

	for (int i = 0; i < count; i++) {
		read_device(&ports, directory, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	join_planes(&ports);
	return ports;
}

local_port_vec local_ports_list(void)
{
	return local_ports_list_in(SYS_INFINIBAND);
}

bool port_choice_parse(struct port_choice *choice, const char *device, const char *number,
		       const char *guid, struct error *error)
{
	uint64_t value = 0;

	if (number && (!text_to_u64(number, &value) || value > UINT8_MAX))
		return FAIL(error, "-P takes a port number, not \"%s\"", number);
	*choice = (struct port_choice){ .device = device, .has_number = number, .number = value };
	if (guid && (!text_to_u64(guid, &choice->guid) || !choice->guid))
		return FAIL(error, "-g takes a port GUID such as 0x0002c90300a1b2c3, not \"%s\"",
			    guid);
	return true;
}

static bool name_fits(const struct device_port *name, const struct port_choice *choice)
{
	return (!choice->device || !strcmp(choice->device, name->device)) &&
	       (!choice->has_number || choice->number == name->number);
}

static bool port_fits(const struct local_port *port, const struct port_choice *choice)
{
	return (name_fits(&port->name, choice) || name_fits(&port->smi, choice)) &&
	       (!choice->guid || choice->guid == port->guid);
}

static void explain_no_match(const struct port_choice *choice, struct error *error)
{
	error_set(error, "no port matches");
	if (choice->device)
		error_set(error, "%s -C %s", error->text, choice->device);
	if (choice->has_number)
		error_set(error, "%s -P %u", error->text, choice->number);
	if (choice->guid)
		error_set(error, "%s -g 0x%016" PRIx64, error->text, choice->guid);
	error_set(error, "%s; `ibfm ports` lists this host's", error->text);
}

const struct local_port *local_ports_choose(const local_port_vec *ports,
					    const struct port_choice *choice, uint64_t preferred,
					    struct error *error)
{
	const struct local_port *best = NULL, *refused = NULL;

	VEC_FOREACH (port, ports) {
		if (!port_fits(port, choice))
			continue;
		if (port->unusable) {
			if (!refused || port->kind < refused->kind)
				refused = port;
		} else if (preferred && port->guid == preferred) {
			return port;
		} else if (!best || (!local_port_has_link(best) && local_port_has_link(port))) {
			best = port;
		}
	}
	if (best)
		return best;
	if (!ports->count)
		error_set(error,
			  "no InfiniBand device in " SYS_INFINIBAND "; check that an adapter is "
			  "fitted and that its driver (such as mlx5_ib) and ib_umad are loaded");
	else if (refused)
		error_set(error, "cannot use %s port %u: %s; `ibfm ports` lists this host's ports",
			  refused->name.device, refused->name.number, refused->unusable);
	else
		explain_no_match(choice, error);
	return NULL;
}

bool local_port_has_link(const struct local_port *port)
{
	return port->state > STATE_DOWN;
}

bool local_port_awaits_manager(const struct local_port *port)
{
	return !port->unusable && port->state == STATE_INIT;
}

const char *local_port_kind_name(const struct local_port *port)
{
	static const char *const names[] = { "InfiniBand", "RoCE", "iWARP", "other" };

	return names[port->kind];
}

const char *local_port_state_name(const struct local_port *port)
{
	static const char *const names[] = { "unknown", "Down", "Init", "Armed", "Active" };

	return names[MIN(port->state, STATE_ACTIVE)];
}
