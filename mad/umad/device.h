/* One open umad device, with an agent for each management class that it carries. */
#pragma once

#include "mad/transport.h"
#include "mad/umad/ports.h"

enum device_traffic { CARRIES_SMPS = 1, CARRIES_GMPS = 2 };

/* Opens it as a client, and adds it to `epoll_fd`. NULL on failure, with what to check. */
struct mad_device *mad_device_open(const struct device_port *name, enum device_traffic traffic,
				   int epoll_fd, struct error *error);
void mad_device_close(struct mad_device *device);

/* Starts to receive the requests that a manager serves. */
bool mad_device_serve(struct mad_device *device, struct error *error);
/* Sets IsSM until the device is closed. */
bool mad_device_claim(struct mad_device *device, struct error *error);

/* As transport_ops.send. */
int mad_device_send(struct mad_device *device, const struct mad_message *message, usec_t timeout);
/* Passes on the MADs that wait, or a fair share of them. False if reading failed. */
bool mad_device_receive(struct mad_device *device, const struct transport_listener *listener);
/* False once the adapter has been removed, even if it is back. */
bool mad_device_is_alive(struct mad_device *device);
