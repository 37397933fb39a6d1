/* From classes to a port's SL2VL and arbitration tables.
 *
 * Each SL in use gets a VL of its own while the port has enough. Classes with a share go into the
 * low table, and classes with priority into the high one. A port with too few VLs first merges
 * the priority classes, and then the smallest shares, which get their sum.
 *
 * Some switches heed neither VLHighLimit nor a weight of 0. There, the priority classes get the
 * entries of the low table that the others leave, at full weight. */
#pragma once

#include "policy/arbiter.h"
#include "policy/qos.h"

/* All that a port's tables depend on. */
struct qos_shape {
	uint8_t kind; /* enum qos_port_kind */
	uint8_t vls;  /* how many are in operation */
	uint8_t high_entries, low_entries;
	uint8_t mtu;   /* a code */
	bool only_low; /* such a switch */
};

/* What one class gets on one kind of port. */
struct qos_outcome {
	uint8_t vl;
	bool shares_vl; /* with a class of another SL */
	/* Percent of the link for its VL, while every class that lacks priority is busy too. */
	double large_packets, small_packets;
};

/* False for a port that takes no tables: one without a cable, or a switch's base port 0. */
bool qos_shape_of(const struct fabric *fabric, const struct port *port, struct qos_shape *shape);
const char *qos_port_kind_name(enum qos_port_kind kind);

static inline uint64_t qos_shape_key(struct qos_shape shape)
{
	uint64_t key = 0;

	memcpy(&key, &shape, sizeof(shape));
	return key;
}

/* The policy must have classes. */
void qos_build_table(const struct qos_policy *qos, struct qos_shape shape, struct qos_table *table);
/* Runs the arbiter on any table, and fills in an outcome for each class. */
void qos_measure_table(const struct qos_policy *qos, struct qos_shape shape,
		       const struct qos_table *table, struct qos_outcome *outcomes);
