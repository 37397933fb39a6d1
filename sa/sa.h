/* Subnet administration: the service that hosts ask for paths and records, and with which they
 * register multicast memberships, services, subscriptions and alias GUIDs.
 *
 * It answers from a published subnet and never waits for a sweep. One exists for each term as
 * master. It writes every registration out as a record, and starts from those records, so
 * that a restart or another master carries on where it stopped. */
#pragma once

#include "fabric/gid.h"
#include "fabric/multicast_tree.h"
#include "mad/engine.h"
#include "policy/policy.h"
#include "store/section.h"

typedef void sm_info_fn(void *context, const uint8_t *sm_info);

/* What the SA needs of the manager around it. */
struct sa_host {
	struct mad_engine *engine;
	struct clock *clock;
	struct records *records;
	const bool *isolates_tenants; /* the well-known SA key earns no trust then */
	/* The fabric as last seen, for what changes without a new plan, such as capabilities. */
	const struct fabric *(*live_fabric)(void *context);
	/* Visits the SMInfo of every known manager, this one included. */
	void (*each_manager)(void *context, sm_info_fn *visit, void *visitor);
	/* Adds a route and key to an SMP, for reading a table that the plan leaves alone. */
	void (*submit_smp)(void *context, uint64_t node_guid, uint8_t port,
			   const struct mad_request *request);
	/* An entry of a port's GUIDInfo should now hold `guid`, which may be 0. */
	void (*alias_changed)(void *context, const struct fabric *fabric, const struct port *port,
			      unsigned index, uint64_t guid);
	/* It has begun to answer. Until then it may only be destroyed. */
	void (*ready)(void *context);
	void *context;
};

struct sa_counters {
	uint64_t requests, refused;
	uint64_t dropped; /* without an answer: overload, rate limit, wrong key, unknown sender */
	uint64_t reports, reports_lost;
	uint32_t groups, memberships, services, subscriptions, aliases;
	uint32_t mlids_used, mlids;   /* the latter is what the smallest switch can hold */
	uint32_t groups_without_mlid; /* standing ones that could not be created */
};

/* The sections that registrations are stored in, ending in NULL. */
extern const struct section *const sa_sections[];

/* Takes up the stored registrations that fit the subnet, deletes the rest, and then gets ready.
 * Retains policy and subnet, as the functions below do. */
struct sa *sa_create(const struct sa_host *host, struct policy *policy, struct subnet *subnet);
/* Leaves the stored records as they are. */
void sa_destroy(struct sa *sa);

void sa_set_policy(struct sa *sa, struct policy *policy);
/* Takes up these partitions: their permanent groups, and what they say of paths. Adds to `changed`
 * the P_Keys of groups with members that got other settings, which they learn only by joining
 * again. */
void sa_follow_partitions(struct sa *sa, const partition_list *partitions, index_vec *changed);
/* Ends the registrations of ports that are gone or have left a partition, and tells subscribers. */
void sa_publish(struct sa *sa, struct subnet *subnet);
/* Passes a node's trap on to subscribers, given the 64 bytes of its Notice. */
void sa_forward_trap(struct sa *sa, const uint8_t *notice, uint16_t source_lid);
const struct sa_counters *sa_counters(const struct sa *sa);

/* Whoever builds the multicast trees. */
struct sa_tree_builder {
	void (*members_changed)(void *context, uint16_t mlid);
	const struct multicast_tables *installed; /* for MulticastForwardingTableRecords */
	void *context;
};

void sa_set_tree_builder(struct sa *sa, const struct sa_tree_builder *builder);
/* One past the highest MLID that a group has had. */
unsigned sa_mlid_end(const struct sa *sa);
/* Visits the members of all groups with an MLID. A port may come up several times. */
void sa_each_member(const struct sa *sa, uint16_t mlid,
		    void (*visit)(void *context, uint64_t port_guid, bool receives), void *context);

/* Turns a record that another manager's SA gave to a trusted query into stored records. It knows
 * MCMember, Service and GUIDInfo records; `port_guid` is that of a GUIDInfoRecord's LID. */
void sa_transcribe(uint16_t attribute, const uint8_t *record, uint64_t port_guid,
		   struct records *records);
