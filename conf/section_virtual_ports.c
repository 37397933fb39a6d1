/* The virtual-ports section. */
#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "enabled", &conf_flag, CONF_AT(struct virtual_ports_policy, enabled),
	  .doc = "Whether virtualization is switched on in every adapter that has it, and each "
		 "function's virtual port is set up. No hardware has confirmed these writes." },
	{ "switch-off", &conf_flag, CONF_AT(struct virtual_ports_policy, switch_off),
	  .doc = "Whether virtualization is switched off wherever it is found on. That stops the "
		 "adapter's functions." },
	{ 0 },
};

static bool check(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct virtual_ports_policy *policy = object;

	return !policy->enabled || !policy->switch_off ||
	       CONF_FAIL(reader, conf_at(node, "switch-off"),
			 "enabled and switch-off contradict each other; keep one of them");
}

const struct conf_section virtual_ports_section = { .fields = fields, .check = check };
