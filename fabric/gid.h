/* Global identifiers of ports and multicast groups, in host order. */
#pragma once

#include "base/bytes.h"
#include "base/util.h"
#include "mad/wire/packet.h"

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)

/* What the second and third bytes of a multicast GID's prefix say that it is for. */
enum mgid_signature { SIGNATURE_IPV4 = 0x401b, SIGNATURE_IPV6 = 0x601b, SIGNATURE_SA = 0xa01b };

struct gid {
	uint64_t prefix, guid;
};

struct gid_text {
	char text[48];
};

/* As an IPv6 address. */
struct gid_text gid_text(struct gid gid);
bool gid_parse(const char *text, struct gid *gid);

static inline struct gid gid_read(const void *at)
{
	return (struct gid){ get_be64(at), get_be64((const uint8_t *)at + sizeof(uint64_t)) };
}

static inline void gid_write(void *at, struct gid gid)
{
	put_be64(at, gid.prefix);
	put_be64((uint8_t *)at + sizeof(uint64_t), gid.guid);
}

static inline int gid_compare(struct gid a, struct gid b)
{
	return a.prefix != b.prefix ? COMPARE(a.prefix, b.prefix) : COMPARE(a.guid, b.guid);
}

static inline bool gid_is_zero(struct gid gid)
{
	return !gid.prefix && !gid.guid;
}

static inline bool gid_is_multicast(struct gid gid)
{
	return gid.prefix >> 56 == 0xff;
}

static inline unsigned mgid_flags(struct gid mgid)
{
	return mgid.prefix >> 52 & 0xf;
}

static inline unsigned mgid_scope(struct gid mgid)
{
	return mgid.prefix >> 48 & 0xf;
}

static inline uint16_t mgid_signature(struct gid mgid)
{
	return mgid.prefix >> 32;
}

static inline bool mgid_is_ipoib(struct gid mgid)
{
	return mgid_signature(mgid) == SIGNATURE_IPV4 || mgid_signature(mgid) == SIGNATURE_IPV6;
}

/* Of an IPoIB group. */
static inline uint16_t mgid_pkey(struct gid mgid)
{
	return mgid.prefix >> 16;
}

/* Puts a partition's P_Key into the MGID of an IPoIB group. False if that names another. */
static inline bool mgid_claim(struct gid *mgid, uint16_t pkey)
{
	if (!mgid_is_ipoib(*mgid))
		return true;
	if (mgid_pkey(*mgid) && (mgid_pkey(*mgid) ^ pkey) & 0x7fff)
		return false;
	mgid->prefix |= (uint64_t)(pkey | 0x8000u) << 16;
	return true;
}

static inline void mgid_set_scope(struct gid *mgid, unsigned scope)
{
	mgid->prefix ^= (uint64_t)(mgid_scope(*mgid) ^ scope) << 48;
}

/* The prefix of a transient group. */
static inline uint64_t mgid_prefix(unsigned scope, enum mgid_signature signature, uint32_t rest)
{
	return (uint64_t)(0xff10 | scope) << 48 | (uint64_t)signature << 32 | rest;
}

/* The group that IPoIB joins first, and from which it copies the settings of all others:
 * ff1S:401b:PKEY::ffff:ffff, by RFC 4391. */
static inline struct gid mgid_broadcast(unsigned scope, uint16_t pkey)
{
	return (struct gid){ mgid_prefix(scope, SIGNATURE_IPV4, (pkey | 0x8000u) << 16),
			     UINT32_MAX };
}

/* Every IPv6 address has one of these: ff1x:601b:PKEY::1:ffXX:XXXX. */
static inline bool mgid_is_solicited_node(struct gid mgid)
{
	return mgid_signature(mgid) == SIGNATURE_IPV6 && !(uint16_t)mgid.prefix &&
	       mgid.guid >> 24 == 0x1ff;
}

static inline bool mgid_is_broadcast(struct gid mgid)
{
	return mgid_signature(mgid) == SIGNATURE_IPV4 && mgid.guid == UINT32_MAX;
}
