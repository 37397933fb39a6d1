/* Traffic classes, and the rules that sort traffic into them. A zeroed policy has neither.
 *
 * One function, qos_classify, decides for paths, multicast groups, explanations and captures, so
 * they cannot disagree. The SL comes from the first of these that applies:
 *
 *  1. the first rule whose conditions all hold for what the query names;
 *  2. if the query names no partition, the first that holds for the partition that it got;
 *  3. that partition's own SL;
 *  4. the default class. */
#pragma once

#include "fabric/port_tables.h"
#include "fabric/tables.h"
#include "policy/hosts.h"
#include "policy/list.h"
#include "policy/services.h"

struct policy;

enum { QOS_MAX_CLASSES = 256, QOS_MAX_RULES = 4096, QOS_MAX_RANGES = 256 };

struct qos_range {
	uint64_t first, last;
	const char *name; /* if it was given as a partition's name */
};

/* As a condition, an empty one holds for everything. P_Keys are without bit 15. */
struct qos_ranges {
	struct qos_range *items;
	size_t count;
};

/* A condition on one end of a path. */
struct qos_end {
	struct host_set hosts;
	struct qos_ranges member_of; /* P_Keys */
};

struct qos_rule {
	struct place place;
	const char *class_name;		 /* NULL in a class's own list */
	const struct protocol *protocol; /* or NULL */
	struct qos_ranges tcp_ports, udp_ports, raw_service_ids;
	struct qos_ranges traffic_classes; /* TClass or QoSClass, whichever the query names */
	struct qos_ranges qos_classes;	   /* QoSClass alone */
	struct qos_ranges partitions;
	struct qos_end source, destination;

	/* Worked out from the above. */
	const struct qos_class *class;
	const char *text; /* the conditions, much as written */
	unsigned line;
	bool ipoib, srp;
	struct qos_ranges service_ids;
};

typedef POLICY_LIST(struct qos_rule) qos_rule_list;

struct qos_class {
	struct place place;
	const char *name;
	qos_rule_list match;
	uint16_t given_share; /* hundredths of a percent; 0 for none */
	bool priority;
	uint8_t given_sl; /* or SL_UNSET */

	/* Limits on its paths and groups. */
	uint8_t mtu;	    /* a code; 0 for none */
	uint32_t rate_mbps; /* on the scale of rate_code_mbps; 0 for none */
	uint8_t lifetime;   /* an exponent, in place of the subnet's; see has_lifetime */
	struct qos_ranges partitions;

	/* Worked out from the above. */
	uint8_t sl;
	bool has_lifetime;
	double share; /* of a busy link, in percent, the remainder included; 0 under priority */
};

enum qos_port_kind { QOS_HOST, QOS_SWITCH, QOS_SWITCH_PORT0, QOS_ROUTER, QOS_PORT_KINDS };

typedef POLICY_LIST(struct vlarb_entry) vlarb_list;

/* Tables as the operator wrote them. A list that is left out has no `items`. */
struct qos_given_table {
	POLICY_LIST(uint8_t) sl_to_vl;
	vlarb_list high, low;
	struct optional high_limit;
};

struct qos_policy {
	/* As in the file. */
	POLICY_LIST(struct qos_class) given_classes;
	qos_rule_list given_rules;
	struct qos_given_tables {
		struct qos_given_table all, by_kind[QOS_PORT_KINDS];
	} given_tables;

	/* In force. */
	const struct qos_class *classes; /* the default class first */
	unsigned class_count;		 /* 0 leaves the fabric's tables alone */
	const struct qos_rule *rules;	 /* in order of precedence */
	unsigned rule_count;
	const struct qos_table *literal; /* by enum qos_port_kind; NULL to derive the tables */
};

/* For a multicast group, name its partition and traffic class, and no service and no ports. */
struct qos_query {
	bool has_service_id, has_traffic_class, has_qos_class; /* as in the component mask */
	uint64_t service_id;
	uint8_t traffic_class;
	uint16_t qos_class;
	uint16_t pkey;	 /* the partition that it names, or else the one that it gets; may be 0 */
	bool names_pkey; /* bit 15 is ignored either way */
	bool known_srp;	 /* from a capture that shows an SRP login */

	/* End ports. Without them, no condition on a source or destination holds. */
	const struct fabric *fabric;
	const struct port *source, *destination;
	/* Of the partitions in force, which those made by command are among. May be NULL. */
	const struct path_terms_by_pkey *partitions;
};

struct qos_choice {
	const struct qos_class *class; /* never NULL: it has the limits */
	const struct qos_rule *rule;   /* NULL if none matched */
	uint8_t sl;
	uint32_t rate_mbps; /* the most that the partition allows, or 0 */
	bool by_partition;  /* the SL is the partition's own */
	uint16_t pkey;	    /* the query's, unless the class keeps to other partitions */
	bool refused;	    /* the class allows no partition that would do: there is no path */
};

/* Allocates nothing, and runs on any thread. */
struct qos_choice qos_classify(const struct policy *policy, const struct qos_query *query);

/* False if a port on the path drops the SL, as literal tables can ask: there is no such path. */
bool qos_path_carries(const struct fabric *fabric, const struct path *path, uint8_t sl);

bool qos_ranges_hold(struct qos_ranges ranges, uint64_t value);
/* Ignores letter case. NULL if there is none. */
const struct qos_class *qos_class_named(const struct qos_policy *qos, const char *name);
