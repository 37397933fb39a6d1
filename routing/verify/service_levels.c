/* A route is only sound if its ports carry the packets. SL 0 is what management and applications
 * use when nobody tells them otherwise. Any other SL may be switched off on purpose, by VL15. */
#include "fabric/names.h"
#include "fabric/port_tables.h"
#include "routing/verify/verify.h"

static bool verify_port(const struct fabric *fabric, const struct port *port,
			const struct qos_table *table, struct error *error)
{
	unsigned operational = vl_count(port->vls ? port->vls : port->vl_cap);

	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		unsigned vl = table->sl_to_vl[sl];

		if (vl == VL_DROP && !sl)
			return FAIL(error, "%s maps SL %u to VL15, which drops its packets",
				    port_label(fabric, port).text, sl);
		if (vl != VL_DROP && vl >= operational)
			return FAIL(error, "%s maps SL %u to VL%u, but runs only VL0 to VL%u",
				    port_label(fabric, port).text, sl, vl, operational - 1);
	}
	return true;
}

bool verify_service_levels(const struct fabric *fabric, struct error *error)
{
	VEC_FOREACH (port, &fabric->ports) {
		const struct qos_table *table = port_qos(fabric, port);

		if (table && port->peer != NO_INDEX && !verify_port(fabric, port, table, error))
			return false;
	}
	return true;
}
