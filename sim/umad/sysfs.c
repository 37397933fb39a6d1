/* What a node's adapter shows in /sys/class/infiniband and /sys/class/infiniband_mad. */
#include "fabric/names.h"
#include "sim/umad/server.h"

#include <errno.h>

/* One walk down a path. Each directory offers its entries: they are printed if the path ends
 * there, and otherwise compared with its next name. */
struct walk {
	const struct sma_node *node;
	char device[20];
	char *rest;
	const char *name; /* NULL at the end of the path */
	FILE *out;
	int result;
};

static void step(struct walk *walk)
{
	walk->name = strtok_r(NULL, "/", &walk->rest);
}

/* Whether the path goes on through this entry. */
static bool offer(struct walk *walk, const char *name)
{
	if (walk->result == 0)
		return false;
	if (!walk->name) {
		fprintf(walk->out, "%s\n", name);
		return false;
	}
	return !strcmp(walk->name, name);
}

static bool enter(struct walk *walk, const char *name)
{
	if (!offer(walk, name))
		return false;
	step(walk);
	if (!walk->name)
		walk->result = SYSFS_DIRECTORY;
	return true;
}

#define FILE_ENTRY(walk, name, ...)                        \
	do {                                               \
		if (offer(walk, name) && !*(walk)->rest) { \
			fprintf((walk)->out, __VA_ARGS__); \
			fputc('\n', (walk)->out);          \
			(walk)->result = 0;                \
		}                                          \
	} while (0)

static struct name numbered(const char *prefix, unsigned number)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s%u", prefix, number);
	return name;
}

static struct name grouped(uint64_t value)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%04x:%04x:%04x:%04x", (uint16_t)(value >> 48),
		 (uint16_t)(value >> 32), (uint16_t)(value >> 16), (uint16_t)value);
	return name;
}

static void walk_link(struct walk *walk, const struct sma_port *port)
{
	static const char *const states[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };
	static const char *const physical[] = {
		"Unknown", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
	};
	struct link_rate rate =
		link_nominal_mbps(port->rate) ? port->rate : (struct link_rate){ 4, SPEED_SDR };

	FILE_ENTRY(walk, "state", "%u: %s", port->state, states[port->state]);
	FILE_ENTRY(walk, "phys_state", "%u: %s", port->physical, physical[port->physical]);
	FILE_ENTRY(walk, "rate", "%g Gb/sec (%uX %s)", link_nominal_mbps(rate) / 1000.0, rate.lanes,
		   strchr(link_rate_text(rate).text, 'x') + 1);
	FILE_ENTRY(walk, "link_layer", "InfiniBand");
}

static void walk_port(struct walk *walk, unsigned number)
{
	const struct sma_node *node = walk->node;
	const struct sma_end_port *end = sma_end_port(node, number);

	walk_link(walk, &node->ports[number]);
	FILE_ENTRY(walk, "lid", "0x%x", end->lid);
	FILE_ENTRY(walk, "lid_mask_count", "%u", end->lmc);
	FILE_ENTRY(walk, "sm_lid", "0x%x", end->sm_lid);
	FILE_ENTRY(walk, "sm_sl", "%u", end->sm_sl);
	FILE_ENTRY(walk, "cap_mask", "0x%08x", sma_capabilities(node, number));
	if (enter(walk, "gids"))
		for (unsigned i = 0; i < node->abilities.guid_cap; i++)
			FILE_ENTRY(walk, numbered("", i).text, "%s:%s", grouped(end->prefix).text,
				   grouped(sma_guid(node, number, i)).text);
	else if (enter(walk, "pkeys"))
		for (unsigned i = 0; i < sma_pkey_capacity(node, number); i++)
			FILE_ENTRY(walk, numbered("", i).text, "0x%04x", sma_pkey(node, number, i));
}

static void walk_adapter(struct walk *walk)
{
	static const char *const types[] = { NULL, "CA", "switch", "router" };
	const struct sma_node *node = walk->node;

	FILE_ENTRY(walk, "node_type", "%u: %s", node->type, types[node->type]);
	FILE_ENTRY(walk, "node_guid", "%s", grouped(node->guid).text);
	FILE_ENTRY(walk, "sys_image_guid", "%s", grouped(node->system_guid).text);
	FILE_ENTRY(walk, "node_desc", "%.*s", SMA_DESCRIPTION_BYTES, node->description);
	FILE_ENTRY(walk, "hca_type", "MT%u", node->device_id);
	FILE_ENTRY(walk, "hw_rev", "0x%x", node->revision);
	FILE_ENTRY(walk, "fw_ver", "simulated");
	if (!enter(walk, "ports"))
		return;
	for (unsigned number = sma_first_end(node); number <= sma_last_end(node); number++)
		if (enter(walk, numbered("", number).text)) {
			walk_port(walk, number);
			return;
		}
}

static void walk_mad_devices(struct walk *walk)
{
	const struct sma_node *node = walk->node;

	FILE_ENTRY(walk, "abi_version", "%d", IB_USER_MAD_ABI_VERSION);
	if (!node)
		return;
	for (unsigned number = sma_first_end(node); number <= sma_last_end(node); number++)
		if (enter(walk, numbered("umad", number - sma_first_end(node)).text) ||
		    enter(walk, numbered("issm", number - sma_first_end(node)).text)) {
			FILE_ENTRY(walk, "ibdev", "%s", walk->device);
			FILE_ENTRY(walk, "port", "%u", number);
			return;
		}
}

/* Hosts describe themselves as "gpu001 mlx5_0", so a rehearsal can use the real device's name. */
static void name_device(struct walk *walk, const char *description)
{
	int end = 0;

	if (walk->node->type == SMA_SWITCH ||
	    sscanf(description, "%*s %19[a-z0-9_]%n", walk->device, &end) != 1 || description[end])
		snprintf(walk->device, sizeof(walk->device), "sim0");
}

int sysfs_read(const struct sim *sim, uint32_t node, char *path, FILE *out)
{
	struct walk walk = { .out = out, .result = -ENOENT };

	if (node != NO_INDEX) {
		walk.node = sim_node(sim, node);
		name_device(&walk, fabric_node(sim_fabric(sim), node)->description);
	}
	walk.name = strtok_r(path, "/", &walk.rest);
	if (!walk.name)
		return -ENOENT;
	if (enter(&walk, "infiniband_mad"))
		walk_mad_devices(&walk);
	else if (enter(&walk, "infiniband") && walk.node && enter(&walk, walk.device))
		walk_adapter(&walk);
	return walk.result;
}
