/* End ports as hosts name them, and the partitions that they are in. */
#pragma once

#include "sa/state.h"

/* Anything above 0 makes clients add a GRH, by which alone a shared LID leads to a virtual port. */
enum { VIRTUAL_HOP_LIMIT = 2 };

/* These return NULL unless the subnet has such an endpoint. */
const struct port *port_with_lid(const struct subnet *subnet, unsigned lid);
const struct port *port_with_guid(const struct subnet *subnet, uint64_t guid);
/* Who has sent a request: the owner of its LID, or the virtual port behind that which its GRH
 * names. NULL if the two disagree. */
const struct port *port_at_address(const struct sa *sa, const struct mad_address *address);
/* By its own GUID or an alias. */
const struct port *port_known_as(const struct sa *sa, const struct subnet *subnet, uint64_t guid);
/* The same, under the subnet's prefix or the link-local one. */
const struct port *port_with_gid(const struct sa *sa, const struct subnet *subnet, struct gid gid);
/* Each endpoint has one place: its base LID or, if it shares that, one after all LIDs. */
unsigned endpoint_places(const struct subnet *subnet);
const struct port *endpoint_at(const struct subnet *subnet, unsigned place);
bool gid_is_local(const struct subnet *subnet, struct gid gid);

/* A port whose table nobody has read or written holds what it came with: the default partition. */
struct pkey_table effective_pkeys(const struct fabric *fabric, const struct port *port);
