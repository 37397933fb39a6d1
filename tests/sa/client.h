/* Hosts that talk to the SA of a rig. Hosts are named as places are, and replies live until the
 * next request. */
#pragma once

#include "fabric/gid.h"
#include "mad/wire/ib.h"
#include "tests/support/rig.h"

enum {
	SA_HEADER = 56,
	NO_RESOURCES = 0x100,
	INVALID = 0x200,
	NO_RECORDS = 0x300,
	TOO_MANY = 0x400,
	BAD_GID = 0x500,
	TOO_FEW_COMPONENTS = 0x600,
	DENIED = 0x700,

	FULL = 1,
	NON_MEMBER = 2,
	SEND_ONLY = 4,
	SEND_ONLY_FULL = 8,

	/* The component masks that Linux uses. */
	MASK_JOIN = 0x10083,
	MASK_CREATE = 0x173f7,
	MASK_LEAVE = 0x10003,
	MASK_IPOIB_PATH = 0x340c,
};

#define BROADCAST "ff12:401b:ffff::ffff:ffff"

struct request {
	uint8_t method;
	uint16_t attribute;
	uint64_t mask; /* in host order */
	const void *record;
	size_t size;
	uint32_t modifier;
	uint64_t key;
	uint64_t tid; /* 0 for a new one */
};

#define RECORD(value) .record = &(value), .size = sizeof(value)

struct reply {
	int status; /* or RIG_SILENCE */
	size_t count, stride;
	const uint8_t *mad;
	size_t length;
};

/* A fabric whose one manager has this configuration, at SUBNET UP. */
struct rig *rig_up_with(const char *topology, const char *yaml);
/* Replaces the first manager's policy, and waits until that has been applied. */
void reconfigure(struct rig *rig, const char *yaml);

/* Writes the request as a MAD, and returns its length. */
size_t request_write(const struct request *request, uint8_t *mad);
struct reply ask_bytes(struct rig *rig, const char *host, const uint8_t *mad, size_t length);
struct reply ask(struct rig *rig, const char *host, struct request request);
/* GetTable with an empty mask. */
struct reply ask_all(struct rig *rig, const char *host, uint16_t attribute, uint64_t key);
const void *record_at(struct reply reply, size_t index);

#define REQUIRE_STATUS(reply, expected)                                                           \
	do {                                                                                      \
		int status_ = (reply).status;                                                     \
		REQUIRE(status_ == (expected), "the status is 0x%x, not %s", status_, #expected); \
	} while (0)

uint64_t guid_of(const struct rig *rig, const char *host);
ib_gid_t gid_of(const struct rig *rig, const char *host);
ib_gid_t gid_from(const char *text);
/* "h7", valid for several calls. */
const char *host_name(unsigned number);

/* What IPoIB sends for a path. */
ib_path_rec_t path_request(const struct rig *rig, const char *from, const char *to, uint16_t pkey);
struct reply ask_path(struct rig *rig, const char *host, const ib_path_rec_t *record,
		      uint64_t mask);

/* What IPoIB sends for a group, with the default broadcast group's settings. */
ib_member_rec_t member_request(const struct rig *rig, const char *host, const char *mgid,
			       uint8_t state);
struct reply ask_member(struct rig *rig, const char *host, uint8_t method,
			const ib_member_rec_t *record, uint64_t mask);
/* Joins or creates, which must succeed. Returns the MLID. */
uint16_t join(struct rig *rig, const char *host, const char *mgid, uint8_t state);
void leave(struct rig *rig, const char *host, const char *mgid, uint8_t state);

/* A member of the "sa" object in the status. */
json_int_t sa_count(struct rig *rig, const char *name);

/* Software on a host that sends without waiting, and keeps what it receives. */
struct listener {
	struct rig *rig;
	uint32_t port, qpn;
	struct sim_host *host;
	bool ignores_reports;
	unsigned datagrams; /* multicast ones */
	VEC(struct heard {
		usec_t when;
		size_t length;
		uint8_t mad[MAD_BYTES];
	}) heard;
};

struct listener *listen_on(struct rig *rig, const char *host, uint32_t qpn);
void listener_close(struct listener *listener);
void listener_ask(struct listener *listener, struct request request);
void listener_multicast(struct listener *listener, uint16_t mlid);
