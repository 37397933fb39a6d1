/* What the operator asked for. A policy is a value: it is built whole, never changes afterwards,
 * and is shared between threads by counting references. Everything in it lives in its arena. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "fabric/subnet.h"
#include "mad/wire/mad.h"
#include "policy/congestion.h"
#include "policy/health.h"
#include "policy/partitions.h"
#include "policy/qos.h"
#include "policy/routing.h"
#include "policy/sa.h"

struct sweep_policy {
	usec_t period;	     /* of the light sweep */
	usec_t backoff_max;  /* the longest wait before an unresponsive node is tried again */
	usec_t audit_period; /* in which every forwarding table is read back once; 0 for never */
	usec_t timeout;	     /* for each attempt at an SMP */
	unsigned attempts;
	unsigned window, window_per_node;
};

enum { PRIORITY_MAX = 15 };

/* How this manager stands to the others on its subnet. */
struct mastership_policy {
	unsigned priority;
	usec_t grace;	       /* how long a master may be silent before it is replaced */
	struct host_set allow; /* may be given the role without the state */
};

/* The most that some links may train to. */
struct link_limit {
	POLICY_LIST(struct named_place) links; /* none for all */
	struct link_rate rate;
	bool only_below_fdr;
};

/* Keeping links that flap out of the routes. */
struct damping_policy {
	bool enabled;
	usec_t hold, hold_max; /* the first, and the most that doubling leads to */
	usec_t forget_after;
};

struct virtual_ports_policy {
	bool enabled;
	bool switch_off; /* virtualization, wherever it is found on */
};

struct jobs_policy {
	text_list users; /* may run the commands for jobs, and no other */
};

/* The web page and metrics. */
struct http_policy {
	unsigned port; /* 0 for off */
	const char *address;
};

/* A name in a client's certificate. */
struct api_client {
	const char *name;
	unsigned role; /* counts from `read` */
};

struct api_policy {
	struct http_policy listener;
	const char *certificate_file, *key_file, *client_ca_file; /* each may be NULL */
	POLICY_LIST(struct api_client) clients;
};

/* A key, and the file that it was read from. The value is never logged or printed. */
struct secret {
	uint64_t value;
	const char *path; /* NULL if the value is the default */
};

/* OpenSM's default for the SM_Key and the SA key. Some of its releases have the bytes reversed. */
static inline bool key_is_well_known(uint64_t key)
{
	return key == 1 || key == UINT64_C(1) << 56;
}

/* These apply once there is an M_Key. */
enum { DEFAULT_M_KEY_PROTECTION = 1, DEFAULT_M_KEY_LEASE = 60 };
enum { MAX_OLD_M_KEYS = 8 };

struct key_policy {
	struct secret m_key;		       /* the ports get it through `subnet.m_key` */
	POLICY_LIST(struct secret) old_m_keys; /* that ports may still hold from another manager */
	struct secret sm_key, sa_key;	       /* 1 by default, as with OpenSM */
	struct secret cc_key;		       /* 0 by default */
};

/* A file that went into a policy, as it was then. */
struct policy_source {
	const char *path;
	const char *bytes; /* followed by a NUL */
	size_t length;
};

typedef POLICY_LIST(struct policy_source) source_list;

enum { LMC_MAX = 7, LMC_UNSET = 0xff };

struct policy {
	atomic_uint references;
	struct arena arena;
	struct policy *origin; /* whose arena it also points into, or NULL */

	struct subnet_settings subnet;
	unsigned lmc;
	/* Where the file is silent on these two, a running fabric keeps its own. */
	uint64_t given_prefix;	  /* or 0 */
	uint8_t given_lmc;	  /* or LMC_UNSET */
	uint8_t max_mtu, max_vls; /* codes: the most that any link gets */
	POLICY_LIST(struct link_limit) link_limits;
	struct sweep_policy sweep;
	POLICY_LIST(struct host_group) groups;
	struct name_map name_map;
	struct routing_policy routing;
	/* As the file has them; `items` is NULL if it is silent. A plan has those in force. */
	partition_list partitions;
	struct partitioning_policy partitioning;
	struct key_policy keys;
	struct sa_policy sa;
	struct qos_policy qos;
	struct congestion_policy congestion;
	struct mastership_policy mastership;
	struct damping_policy damping;
	struct health_policy health;
	struct jobs_policy jobs;
	struct virtual_ports_policy virtual_ports;
	struct http_policy http;
	struct api_policy api;

	/* How it came about. */
	source_list sources;	     /* the main file first */
	uint64_t digest;	     /* of the sources, keys included */
	const char *partitions_yaml; /* all that it says of them, standing alone; NULL if silent */
	text_list warnings;
	const char *fallback_reason; /* set if this is the last good copy: what is wrong with the
					file */
};

/* The policy of a daemon without a configuration file. The caller holds the one reference. */
struct policy *policy_create(void);
/* A copy, for the caller to change before it is shared. */
struct policy *policy_derive(struct policy *origin);
struct policy *policy_retain(struct policy *policy);
void policy_release(struct policy *policy);

/* Ignores letter case. NULL if there is none. */
const struct host_group *policy_group(const struct policy *policy, const char *name);
/* They point into the policy. */
struct partition_rules policy_partition_rules(const struct policy *policy);
