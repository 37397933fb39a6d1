/* What `ibfm probe` brings home: for each kind of device, one sample's answers as they came.
 * docs/reference/hardware.md describes it as JSON. It may come from anywhere, so what is read from
 * a file is bounded, and the data in it is as little to be trusted as a node's. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "mad/wire/vendor.h"

enum { RECORDING_MAX_KINDS = 64, RECORDING_MAX_ANSWERS = 256, RECORDED_TIMES = 3 };

/* Attributes that libibumad has no name for. */
enum {
	ATTRIBUTE_HIERARCHY_INFO = 0x001e,
	ATTRIBUTE_PORT_COUNTERS = 0x0012,
	ATTRIBUTE_PORT_COUNTERS_EXTENDED = 0x001d,
	ATTRIBUTE_CONGESTION_INFO = 0x0011,
	ATTRIBUTE_SWITCH_PORT_CONGESTION = 0x0015,
};

/* The name of the nth kind, from 1. */
#define RECORDED_PROFILE "probed-%zu"
#define CLASS_SMP UMAD_CLASS_SUBN_DIRECTED_ROUTE

/* To a Get. */
struct recorded_answer {
	char name[32];
	uint8_t class;
	uint16_t attribute, status;
	uint32_t modifier;
	uint8_t time_count; /* 0 if it never came */
	usec_t times[RECORDED_TIMES];
	uint8_t data[MAD_BYTES - MAD_DATA_OFFSET];
};

struct recorded_kind {
	uint8_t type; /* as in NodeInfo */
	uint8_t port_count;
	uint8_t link_port; /* a port of the sample that has a cable, or 0 */
	uint16_t device_id;
	uint32_t vendor_id;
	VEC(uint64_t) nodes; /* their GUIDs; the sample's comes first */
	VEC(struct recorded_answer) answers;
};

typedef VEC(struct recorded_kind) recording;

void recording_free(recording *kinds);
/* For the caller to free. */
char *recording_write(const recording *kinds);
/* Into an empty recording, which is to be freed even after a failure. */
bool recording_read(recording *kinds, const char *text, struct error *error);

/* NULL if that was not asked. */
const struct recorded_answer *recorded(const struct recorded_kind *kind, uint8_t class,
				       uint16_t attribute, uint32_t modifier);
/* The data of that answer, or NULL unless it came with status 0. */
const uint8_t *recorded_data(const struct recorded_kind *kind, uint8_t class, uint16_t attribute,
			     uint32_t modifier);
/* The median, or 0. */
usec_t recorded_time(const struct recorded_answer *answer);

/* PortInfo of the port with a cable, asked with these bits in the modifier; or NULL. */
const uint8_t *recorded_link_info(const struct recorded_kind *kind, uint32_t bits);

enum recorded_congestion {
	RECORDED_CC_UNASKED,
	RECORDED_CC_WHOLE,
	RECORDED_CC_REFUSED,
	RECORDED_CC_PART,
	RECORDED_CC_SILENT
};

enum recorded_congestion recorded_congestion(const struct recorded_kind *kind);

static inline const uint8_t *recorded_smp(const struct recorded_kind *kind, uint16_t attribute,
					  uint32_t modifier)
{
	return recorded_data(kind, CLASS_SMP, attribute, modifier);
}

/* Whether it is one of the SMPs that a manager relies on. */
static inline bool recorded_is_standard(const struct recorded_answer *answer)
{
	return answer->class == CLASS_SMP && answer->attribute < VENDOR_ATTRIBUTES &&
	       answer->attribute != ATTRIBUTE_HIERARCHY_INFO;
}
