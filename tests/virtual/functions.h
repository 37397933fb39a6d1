/* A managed fabric whose hosts h0 to h17 are ConnectX-7, and software on their functions. */
#pragma once

#include "tests/policy/cluster.h"
#include "tests/sa/client.h"

#define ENABLED "virtual-ports: {enabled: true}\n"

/* The GUIDs that the tests' hypervisors give out. */
#define VF(n) (UINT64_C(0x0200000000000100) + (n))

/* VF(1) and VF(2) are in a, with h9. VF(3) is in b. */
#define TENANTS                                                                        \
	ENABLED "partitions:\n"                                                        \
		"- {name: a, pkey: 0x10, ipoib: true, full: [h9, 0x0200000000000101, " \
		"0x0200000000000102]}\n"                                               \
		"- {name: b, pkey: 0x20, ipoib: true, full: [0x0200000000000103]}\n"

/* Not started yet. */
struct rig *virtual_rig(const char *topology, const char *yaml, uint64_t seed);
struct rig *virtual_up(const char *yaml);
void give(struct rig *rig, const char *host, unsigned index, uint64_t guid);
/* The state and keys that one really has: "Active 7fff 8010", or "none". */
const char *standing_of(struct rig *rig, const char *host, unsigned index);
#define REQUIRE_STANDING(rig, host, index, text) \
	ck_assert_str_eq(standing_of(rig, host, index), text)
/* The keys of the switch port before a host, as pkeys_of gives them. */
const char *guard_of(struct rig *rig, const char *host);

/* A guest behaves as Linux does on a port that needs a GRH. */
struct guest {
	struct rig *rig;
	uint32_t port;
	unsigned vport, datagrams, reports, answers;
	uint64_t guid; /* that it puts into its GRHs */
	struct sim_host *host;
	struct sim_packet last; /* from the SA, without its payload */
	uint8_t mad[4096];
};

struct guest *guest_start(struct rig *rig, const char *host, unsigned vport);
void guest_stop(struct guest *guest);
void guest_send_request(struct guest *guest, struct request request);
struct reply guest_ask(struct guest *guest, struct request request);
struct reply guest_ask_path(struct guest *guest, uint64_t source, uint64_t destination);
struct reply guest_join(struct guest *guest, const char *mgid, uint16_t pkey);
/* Whether a datagram arrives that is sent to the other's LID and GID, or else to `mlid`. */
bool guest_reaches(struct guest *from, struct guest *to, uint16_t pkey, uint16_t mlid);
