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

void port_tables_forget_qos(struct sm *sm, uint32_t port);
/* Ports that refuse a table. It is tried again until they take it. */
void port_tables_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context);

/* These start to bring a port to a table. */
void port_qos_write(struct sm *sm, uint32_t port, const struct qos_table *table);
void port_pkeys_write(struct sm *sm, uint32_t port, struct pkey_table table);
bool port_table_is_busy(const struct sm *sm, enum port_table kind, uint32_t end_port);
bool port_pkeys_are_known(const struct sm *sm, uint32_t port);
/* Starts no more writes, until they are asked for again. */
void port_tables_withdraw(struct sm *sm);
