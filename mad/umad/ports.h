/* This host's RDMA ports, and choosing the one that a manager is to use. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <limits.h>

enum local_port_kind { PORT_KIND_INFINIBAND, PORT_KIND_ROCE, PORT_KIND_IWARP, PORT_KIND_OTHER };

/* A port as the kernel names it. */
struct device_port {
	char device[NAME_MAX + 1];
	uint8_t number; /* 0 on a switch */
};

struct local_port {
	struct device_port name;
	/* Where SMPs go: the same, but on a multi-plane adapter a port of its SMI device. */
	struct device_port smi;
	enum local_port_kind kind;
	uint64_t guid, prefix;
	uint16_t lid;
	uint8_t state; /* as in PortInfo: 1 is Down, 4 Active */
	char rate[48];
	const char *unusable; /* why it cannot carry a manager, or NULL */
};

typedef VEC(struct local_port) local_port_vec;

/* What the operator said; zeroed, any port will do. */
struct port_choice {
	const char *device;
	bool has_number;
	unsigned number;
	uint64_t guid;
};

/* In natural order of device and number. The planes of an adapter count as its one port. */
local_port_vec local_ports_list(void);
/* The same from a tree that is laid out like /sys/class/infiniband. */
local_port_vec local_ports_list_in(const char *directory);

/* Reads the texts of -C, -P and -g, each of which may be NULL. */
bool port_choice_parse(struct port_choice *choice, const char *device, const char *number,
		       const char *guid, struct error *error);
/* Among the usable ports that fit: the one with the `preferred` GUID, or else the first with a
 * link, or else the first. NULL if there is none, with what to check. */
const struct local_port *local_ports_choose(const local_port_vec *ports,
					    const struct port_choice *choice, uint64_t preferred,
					    struct error *error);

bool local_port_has_link(const struct local_port *port);
bool local_port_awaits_manager(const struct local_port *port);
const char *local_port_kind_name(const struct local_port *port);
const char *local_port_state_name(const struct local_port *port);
