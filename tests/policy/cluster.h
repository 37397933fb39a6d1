/* A small managed fabric with a configuration file: hosts h0 to h7, and the manager on h0. */
#pragma once

#include "tests/support/rig.h"

#define TWO_TENANTS                                                      \
	"groups: {red: [\"h[1-3]\"], blue: [\"h[4-6]\"]}\n"              \
	"partitions:\n"                                                  \
	"- {name: a, pkey: 0x10, ipoib: true, full: red, limited: h7}\n" \
	"- {name: b, pkey: 0x20, ipoib: true, full: blue, limited: h7}\n"

/* Not started yet. It has a state directory. */
struct rig *cluster_create(const char *yaml, uint64_t seed);
struct rig *cluster_up(const char *yaml);
/* Both write the file first. The second returns the error. */
json_t *cluster_reload(struct rig *rig, const char *yaml, const char *arguments);
const char *cluster_refuse_reload(struct rig *rig, const char *yaml);
const char *cluster_status(struct rig *rig);

/* What a port really holds, such as "7fff 0 8010". Valid until the next call. */
const char *pkeys_of(struct rig *rig, const char *place);
#define REQUIRE_PKEYS(rig, place, expected) ck_assert_str_eq(pkeys_of(rig, place), expected)
/* Whether a packet with this very key gets through. */
bool can_send(struct rig *rig, const char *from, const char *to, uint16_t pkey);
uint64_t sets_to(struct rig *rig, const char *node);
