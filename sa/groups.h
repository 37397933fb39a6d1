/* The multicast groups, their members and their MLIDs. Every change is stored, and told to the
 * tree builder and to subscribers. */
#pragma once

#include "sa/state.h"

enum join_state {
	JOIN_FULL = 1,
	JOIN_NON_MEMBER = 2,
	JOIN_SEND_ONLY = 4,
	JOIN_SEND_ONLY_FULL = 8,
	JOIN_ANY = 0xf,
	JOIN_RECEIVES = JOIN_FULL | JOIN_NON_MEMBER,
	JOIN_SUSTAINS = JOIN_FULL | JOIN_SEND_ONLY_FULL, /* creates a group, and keeps it alive */
};

enum { MAX_GROUPS = 1 << 17, MAX_MEMBERSHIPS = 1 << 21 };

/* The ProxyJoin bit field of ib_types.h is at the wrong end of its byte on little-endian hosts. */
enum { MEMBER_RECORD_BYTES = 52, MEMBER_PROXY_BYTE = 49, MEMBER_PROXY_BIT = 0x80 };

/* What the members of a group agree on. */
struct group_settings {
	struct gid mgid;
	uint32_t qkey, flow_label;
	uint16_t pkey;
	uint8_t mtu, rate, lifetime; /* codes */
	uint8_t sl, traffic_class, hop_limit;
};

struct member {
	uint64_t guid;	    /* that it joined with, which may be an alias */
	uint64_t port_guid; /* of the port itself */
	uint64_t owner;	    /* the port that asked: the same, or a proxy */
	uint8_t state;	    /* enum join_state */
};

struct group {
	struct group_settings settings;
	uint16_t mlid;
	bool permanent; /* exists with or without members */
	uint32_t sustainers;
	VEC(struct member) members;
	struct map member_by_guid;
};

typedef VEC(struct group *) group_vec;

struct group_registry *groups_create(void);
void groups_destroy(struct group_registry *registry);

/* These two return NULL if there is none. */
struct group *group_find(const struct sa *sa, struct gid mgid);
struct member *member_find(const struct group *group, uint64_t guid);
/* Several only if they are solicited-node groups. */
const group_vec *groups_with_mlid(const struct sa *sa, unsigned mlid);

/* An MLID for a new group, or 0 if they have run out. */
uint16_t groups_choose_mlid(struct sa *sa, const struct group_settings *settings);
/* An MGID that no group has, for a host that leaves the choice to the SA. */
struct gid groups_choose_mgid(struct sa *sa, unsigned scope);
struct group *group_create(struct sa *sa, const struct group_settings *settings, uint16_t mlid);
/* Adds or changes a member or, given no state, removes it. */
void group_put_member(struct sa *sa, struct group *group, struct member member);
/* Deletes the group if nothing keeps it alive. */
void group_reap(struct sa *sa, struct group *group);
/* `visit` may delete the group that it is given. */
void groups_each(struct sa *sa, void (*visit)(struct sa *sa, struct group *group, void *context),
		 void *context);
/* The class of a group with these settings. */
struct qos_choice group_classify(const struct sa *sa, const struct group_settings *settings);
/* Ends the memberships of these ports, by GUID, that `sa->subnet` and its aliases do not allow. */
void groups_review(struct sa *sa, struct map *ports);

/* An MCMemberRecord, in which `member` may be NULL. */
void group_write_record(const struct group *group, const struct member *member, uint64_t prefix,
			void *record);
struct group_settings group_read_settings(const void *record);
