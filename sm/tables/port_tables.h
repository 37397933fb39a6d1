/* The ports' P_Key and QoS tables. An agent's ports share one table of each kind, in which each has
 * a run of blocks. The live model gets only what a port has shown or acknowledged, and what the
 * audit finds changed is left for the next plan to mend. */
#pragma once

#include "fabric/port_tables.h"
#include "sm/discovery/discovery.h"

enum port_table { PORT_PKEYS, PORT_QOS, PORT_TABLE_KINDS };

void port_tables_create(struct sm *sm);
void port_tables_stop(struct sm *sm);
void port_tables_destroy(struct sm *sm);
void port_tables_forget(struct sm *sm, uint32_t end_port);

/* Starts to bring a port to the table that it has in a plan, if it has one there. */
void port_table_write(struct sm *sm, enum port_table kind, uint32_t port, const struct fabric *plan,
		      const struct port *wanted);
void port_pkeys_write(struct sm *sm, uint32_t port, struct pkey_table table);
bool port_table_is_busy(const struct sm *sm, enum port_table kind, uint32_t end_port);
/* Starts no more writes, until they are asked for again. */
void port_tables_withdraw(struct sm *sm);
