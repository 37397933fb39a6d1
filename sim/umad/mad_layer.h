/* What Linux does between a umad descriptor and a port: agents and their method masks, transaction
 * IDs, matching answers to requests, timeouts and retries, and RMPP. It knows no sockets. */
#pragma once

#include "sim/sim.h"
#include "sim/umad/protocol.h"

/* Queues a MAD for the program to read. */
typedef void mad_deliver_fn(void *context, const struct ib_user_mad_hdr *header, const uint8_t *mad,
			    size_t length);

/* Attaches to a port of the fabric. Close its files before destroying it. */
struct mad_port *mad_port_create(struct sim *sim, uint32_t end_port);
void mad_port_destroy(struct mad_port *port);
void mad_port_set_is_sm(struct mad_port *port, bool is_sm);

struct mad_file *mad_file_open(struct mad_port *port, mad_deliver_fn *deliver, void *context);
void mad_file_close(struct mad_file *file);

/* These fail with the kernel's errno, negated. The first returns the agent's number. */
int mad_file_register(struct mad_file *file, const struct ib_user_mad_reg_req2 *request);
int mad_file_unregister(struct mad_file *file, uint32_t agent);
int mad_file_write(struct mad_file *file, const struct ib_user_mad_hdr *header, const uint8_t *mad,
		   size_t length);
