/* Partitions: who is in them, and the multicast groups that exist in them from the start. */
#pragma once

#include "fabric/gid.h"
#include "fabric/port_tables.h"
#include "policy/bindings.h"

enum {
	MAX_PARTITIONS = 8192,
	MAX_FLOW_LABEL = 0xfffff,
	SL_UNSET = 0xff,
	IPOIB_QKEY = 0x0b1b,
	SCOPE_LINK_LOCAL = 2
};

/* A group that the SA creates itself, and keeps while it has no members. */
struct multicast_policy {
	struct gid mgid; /* zero for a partition's broadcast group: see partition_broadcast_mgid */
	uint32_t qkey, flow_label;
	uint32_t rate_mbps; /* one that has a rate code */
	uint8_t mtu;	    /* code */
	uint8_t sl;	    /* or SL_UNSET, which leaves it to the QoS classes */
	uint8_t scope, traffic_class;
	struct place place;
};

struct ipoib_policy {
	bool enabled;
	struct multicast_policy broadcast;
	bool fits; /* its MTU is lowered to what every member takes */
};

enum membership { MEMBER_LIMITED = 1, MEMBER_FULL = 2, MEMBER_BOTH = MEMBER_LIMITED | MEMBER_FULL };

enum name_trust {
	NAMES_BIND,  /* a name grants membership only to the GUIDs that it is bound to */
	NAMES_TRUST, /* to whoever bears it now */
};

enum partition_origin {
	PARTITION_FROM_FILE,
	PARTITION_IMPLIED,
	PARTITION_BY_COMMAND,
	PARTITION_ADOPTED
};

struct partition_policy {
	const char *name;
	uint16_t pkey; /* without bit 15 */
	struct host_set full, limited, both;
	bool index0;
	bool shared;	/* it is not meant to keep its members from others */
	bool exclusive; /* see memberships_exclude */
	bool isolates;	/* made by command, and keeps the default partition limited while it exists
			 */
	uint8_t names;	/* enum name_trust */
	uint8_t sl;	/* for paths in it, or SL_UNSET */
	uint32_t rate_mbps;  /* the highest of those paths, or 0 */
	uint32_t asked_mbps; /* what a client of the API has asked for, in force or not; or 0 */
	struct ipoib_policy ipoib;
	POLICY_LIST(struct multicast_policy) multicast; /* further groups */
	enum partition_origin origin;
	struct place place;
};

typedef POLICY_LIST(struct partition_policy) partition_list;

struct partitioning_policy {
	bool enforce;	       /* on switch ports that face hosts */
	bool match_node_guids; /* else only port GUIDs grant membership */
};

/* All that a configuration says about membership. */
struct partition_rules {
	partition_list partitions; /* `items` is NULL if it is silent */
	struct partitioning_policy settings;
	struct name_map name_map;
};

/* The table that an end port last had. A host comes back from a reboot without it. */
struct remembered_pkeys {
	uint64_t guid;
	struct pkey_table table; /* empty to forget it */
};

typedef POLICY_LIST(struct remembered_pkeys) remembered_pkeys_list;

/* A port of a host that is on its way into a partition. It is held back until no port of that host
 * has a key that it should not have. */
struct moving_port {
	uint16_t pkey;
	uint64_t guid;
	uint64_t host;	 /* the same for all its ports */
	uint64_t change; /* tells one move from the next */
	uint8_t keeps;	 /* the membership that it has meanwhile, or 0 */
};

typedef POLICY_LIST(struct moving_port) moving_port_list;

/* What a manager remembers of partitions, as an input to a plan. */
struct partition_state {
	const struct partition_rules *held; /* in force in place of the policy's, unless NULL */
	/* Made by command. One that is nameless only adds members to the rules' with its P_Key. */
	partition_list commanded;
	POLICY_LIST(uint16_t) deleted; /* P_Keys to take from ports, even if the rules are silent */
	/* Other rules that a second manager has imposed; only what both grant is given. May be
	 * NULL. */
	const struct partition_rules *rival;
	bool may_be_behind; /* another manager may have made changes that are not known here */
	bool isolated; /* the default partition is limited, but for those whom the rules name */
	bool reopened; /* that was undone, so ports do not keep it where the rules are silent */
	moving_port_list moving;
	bool is_real; /* else it is a trial, which shows the outcome and not the first step */
	binding_list bindings;
	binding_list departed; /* names of ports that have left, and are yet to be remembered */
	remembered_pkeys_list tables;
	bool lenient; /* the policy is in force already, so a port that is too small only warns */
};

/* A key that is granted, but that another manager seems to have taken from the port. */
struct withheld_key {
	uint64_t guid;
	uint16_t key;
};

/* A key that a host should have, and does not get. */
struct key_fault {
	const char *kind; /* for the status */
	uint64_t guid;	  /* 0 if it is not about one port */
	const char *text;
};

/* A port that has to give up a P_Key before that is given to a new partition's members. */
struct awaited_port {
	uint64_t guid;
	uint16_t pkey;
};

typedef POLICY_LIST(uint16_t) pkey_list;

/* What a plan says of partitions. Members are in the ports' tables (fabric/port_tables.h). */
struct partition_result {
	/* Every partition in force, the default one among them: those of the policy, those made by
	 * command, and those found on the fabric where the policy is silent. */
	partition_list in_force;
	struct name_verdict names;
	remembered_pkeys_list changed_tables; /* to be remembered */
	POLICY_LIST(struct withheld_key) withheld;
	POLICY_LIST(struct key_fault) faults;
	POLICY_LIST(struct awaited_port) awaited;
	moving_port_list moving; /* as in the state */
	/* By port index, or NULL: the keys that no command gave, and so none can take. The default
	 * partition's is there only for full members that the rules list. */
	pkey_list *ruled;
};

struct multicast_policy multicast_policy_defaults(void);
/* Nameless and empty, without IPoIB. */
struct partition_policy partition_policy_defaults(void);
/* The default partition as it is where nothing is said of it: with IPoIB. */
struct partition_policy default_partition(void);
/* A copy that needs nothing outside `arena`. Groups are replaced by what they hold. */
struct partition_policy partition_copy(const struct partition_policy *partition,
				       struct arena *arena);
partition_list partition_list_copy(const partition_list *list, struct arena *arena);
/* One that ports were found to hold, and that nothing else names. */
struct partition_policy adopted_partition(uint16_t pkey, struct arena *arena);
struct host_set *partition_members(struct partition_policy *partition, enum membership membership);

/* Of the selectors that pick a port, those for which this is highest decide. */
unsigned selector_specificity(enum selector_kind kind);
/* What the lists give to a host's port that is not in the fabric. `description` may be NULL. */
unsigned partition_membership_of_absent(const struct partition_policy *partition, uint64_t guid,
					const char *description);
/* Whether the rules list nothing but the default partition, and that without members. */
bool partitions_are_bare(const partition_list *listed);
/* Whether any host may be a full member of the default partition, by these rules or for want of
 * any. */
bool partitions_leave_default_open(const partition_list *listed);

/* Names are judged and remembered from the first partition on. */
static inline bool partitions_use_names(const partition_list *listed,
					const struct partition_state *state)
{
	return listed->count || state->commanded.count || state->isolated || state->bindings.count;
}

/* Whether a port cannot have both memberships, of two exclusive partitions. Only a limited member
 * of both joins no tenants to one of its own. */
static inline bool memberships_exclude(unsigned a, unsigned b)
{
	return a && b && ((a | b) & MEMBER_FULL);
}

/* What partitions say of their paths, for quick look-up. */
struct path_terms_by_pkey {
	struct map sl, rate_mbps;
};

/* Replaces what `terms` held. A list of none leaves nothing to free. */
void path_terms_gather(struct path_terms_by_pkey *terms, const partition_list *list);

/* Ignores bit 15. Both return NULL if there is none. */
const struct partition_policy *partition_by_pkey(const partition_list *list, uint16_t pkey);
const struct partition_policy *partition_by_name(const partition_list *list, const char *name);
/* By name, or else by a P_Key in text. */
const struct partition_policy *partition_find(const partition_list *list, const char *text);

static inline struct gid partition_broadcast_mgid(const struct partition_policy *partition)
{
	return mgid_broadcast(partition->ipoib.broadcast.scope, partition->pkey);
}
