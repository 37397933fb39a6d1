#include "tests/policy/cluster.h"

#include <stdio.h>

struct rig *cluster_create(const char *yaml, uint64_t seed)
{
	struct rig *rig = rig_create("fattree2 4", seed);

	rig_write_config(rig_add_manager(rig, "h0"), yaml);
	rig->first->options.state_dir = test_path("");
	return rig;
}

struct rig *cluster_up(const char *yaml)
{
	struct rig *rig = cluster_create(yaml, 0);

	rig_start(rig->first);
	rig_settle(rig);
	return rig;
}

json_t *cluster_reload(struct rig *rig, const char *yaml, const char *arguments)
{
	rig_write_config(rig->first, yaml);
	return rig_command(rig->first, "reload", arguments);
}

const char *cluster_refuse_reload(struct rig *rig, const char *yaml)
{
	rig_write_config(rig->first, yaml);
	return json_get_text(rig_command_expecting(rig->first, COMMAND_REFUSED, "reload", NULL),
			     "error");
}

const char *cluster_status(struct rig *rig)
{
	return rig_text(rig, rig_command(rig_master(rig), "status", NULL));
}

const char *pkeys_of(struct rig *rig, const char *place)
{
	static char text[1024];
	const struct port *port = fabric_port(rig->fabric, rig_port(rig, place));
	const struct sma_node *node = sim_node(rig->sim, port->node);
	size_t used = 0, end = 0;

	for (unsigned i = 0; i < sma_pkey_capacity(node, port->number); i++) {
		uint16_t key = sma_pkey(node, port->number, i);

		used += snprintf(text + used, sizeof(text) - used, "%s%x", i ? " " : "", key);
		end = key ? used : end;
	}
	text[end] = '\0';
	return text;
}

bool can_send(struct rig *rig, const char *from, const char *to, uint16_t pkey)
{
	return rig_can_send(rig, rig_port(rig, from), rig_port(rig, to), pkey, 0);
}

uint64_t sets_to(struct rig *rig, const char *node)
{
	return sim_counters(rig->sim, rig_node(rig, node))->sets;
}
