/* What a plan asks of a port's functions. */
#include "sm/virtual/internal.h"

/* NULL unless the plan has this very function at this very place. */
static const struct port *planned_for(const struct function *function, const struct fabric *plan,
				      const struct port *wanted)
{
	if (!function->index)
		return wanted;

	uint32_t index = function->port == NO_INDEX
				 ? NO_INDEX
				 : fabric_find_end_port(plan, vport_guid(function->info));
	const struct port *port = index == NO_INDEX ? NULL : fabric_port(plan, index);

	return port && port->vport == function->index && port_physical(plan, port) == wanted &&
			       port_owns_lid(plan, port) == function_owns_lid(function)
		       ? port
		       : NULL;
}

static bool needs_activation(const struct function *function, const struct port *planned)
{
	return function->index && planned->lid &&
	       (!function_is_active(function) ||
		(function_owns_lid(function) &&
		 get_be16(function->info + VPORT_LID) != planned->lid));
}

static void wish_no_gain(struct function *function, struct pkey_table planned)
{
	SCRATCH uint16_t *keys = NEW_ARRAY(uint16_t, planned.count);

	pkeys_without_gain(planned, table_of_keys(&function->held), keys);
	function_wish(function, (struct pkey_table){ keys, planned.count });
}

bool virtual_write_pkeys(struct sm *sm, uint32_t end_port, const struct fabric *plan,
			 const struct port *wanted, bool only_revoke)
{
	struct carrier *carrier = virtual_is_enabled(sm) ? carrier_get(sm, end_port) : NULL;
	bool activates = false;

	if (!carrier)
		return false;
	/* Virtualization is not switched on before function 0 can be given its keys. */
	if (!only_revoke) {
		carrier->due |= !carrier->own_keys.count && !carrier->functions.count;
		keys_copy(&carrier->own_keys, port_pkeys(plan, wanted));
	}
	VEC_FOREACH (each, &carrier->functions) {
		const struct port *planned = planned_for(*each, plan, wanted);

		if (!planned || (only_revoke && !function_is_active(*each)))
			continue;
		(only_revoke ? wish_no_gain : function_wish)(*each, port_pkeys(plan, planned));
		activates |= needs_activation(*each, planned);
	}
	carrier_pump(carrier);
	return activates;
}

void virtual_activate(struct sm *sm, uint32_t end_port, const struct fabric *plan,
		      const struct port *wanted, bool reregister)
{
	struct carrier *carrier = carrier_find(sm, end_port);

	if (!carrier)
		return;
	VEC_FOREACH (each, &carrier->functions) {
		const struct port *planned = planned_for(*each, plan, wanted);

		if (planned && needs_activation(*each, planned)) {
			(*each)->wants_active = true;
			(*each)->wanted_lid = planned->lid;
		}
	}
	if (reregister && carrier->functions.count)
		carrier->reregister = carrier->poll_due = true;
	carrier_pump(carrier);
}

void virtual_withdraw(struct sm *sm)
{
	FOR_EACH_TABLE (struct function, function, &sm->virtual->reconciler)
		if (function->has_wish && (function->index || function_is_active(function))) {
			function->has_wish = false;
			function->wants_active = !function->index;
			if (!function->wiping)
				table_withdraw(&function->table);
			function_compare(function);
		}
}
