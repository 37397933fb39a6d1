/* End ports as hosts name them, and the partitions that they are in. */
#pragma once

#include "sa/state.h"

/* These return NULL unless the subnet has such an end port. */
const struct port *port_with_lid(const struct subnet *subnet, unsigned lid);
const struct port *port_with_guid(const struct subnet *subnet, uint64_t guid);
/* By its own GUID or an alias. */
const struct port *port_known_as(const struct sa *sa, const struct subnet *subnet, uint64_t guid);
/* The same, under the subnet's prefix or the link-local one. */
const struct port *port_with_gid(const struct sa *sa, const struct subnet *subnet, struct gid gid);
bool gid_is_local(const struct subnet *subnet, struct gid gid);

/* A port whose table nobody has read or written holds what it came with: the default partition. */
struct pkey_table effective_pkeys(const struct fabric *fabric, const struct port *port);
