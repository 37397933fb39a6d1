/* The parts of a fabric that no cable joins. Hosts forward nothing, so a host with two ports can be
 * in two pieces, and a cable between two hosts is a piece of its own. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

/* Returns how many there are, and names the largest in `text`. */
size_t pieces_describe(const struct fabric *fabric, struct error *text);

/* The host ports of `intact` that are gone in `damaged`, or parted from the largest remnant of
 * their piece. Every node of `damaged` must be in `intact`. */
uint32_t pieces_hosts_cut_off(const struct fabric *intact, const struct fabric *damaged);
