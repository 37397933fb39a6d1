/* What a node's adapter shows in /sys/class/infiniband and /sys/class/infiniband_mad. */
#pragma once

#include "sim/sim.h"

/* The end port behind /dev/infiniband/umadN, or NO_INDEX. */
uint32_t sysfs_device_port(const struct fabric *fabric, uint32_t node, uint64_t index);

/* Prints the file or directory at `path`, which starts below /sys/class and gets changed. A node
 * of NO_INDEX has no adapter. Returns 0, SYSFS_DIRECTORY or -ENOENT. */
int sysfs_read(const struct sim *sim, uint32_t node, char *path, FILE *out);
