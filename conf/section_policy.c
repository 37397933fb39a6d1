/* The top of the schema, with the settings of the subnet and of sweeping. */
#include "conf/sections.h"

enum { FORMAT_VERSION = 1, HOUR = 3600 };

#define SUBNET(member) CONF_AT(struct policy, subnet.member)

static bool read_vls(struct conf_reader *reader, UNUSED const struct conf_field *field,
		     const struct conf_node *node, void *value)
{
	uint64_t count;

	if (!conf_read_number(reader, node, 0, UINT64_MAX, &count))
		return false;
	for (unsigned code = VLS_1; code <= VLS_15; code++)
		if (vl_count(code) == count) {
			*(uint8_t *)value = code;
			return true;
		}
	return CONF_FAIL(reader, node, "a link cannot have %s VLs; give 1, 2, 4, 8 or 15",
			 node->text);
}

static struct conf_node *write_vls(struct conf_writer *writer,
				   UNUSED const struct conf_field *field, const void *value)
{
	return conf_integer(writer->arena, vl_count(*(const uint8_t *)value));
}

static const struct conf_type vls_type = { "1|2|4|8|15", read_vls, write_vls };

static const struct conf_field subnet_fields[] = {
	{ "prefix", &conf_hex, CONF_AT(struct policy, given_prefix), .min = 1,
	  .doc = "The upper half of every GID. Subnets that share hosts need different ones. "
		 "Without this key a running fabric keeps its own, and a new one gets "
		 "0xfe80000000000000." },
	{ "max-mtu", &conf_mtu, CONF_AT(struct policy, max_mtu),
	  .doc = "The most that any link gets. Lowering it restarts the links that have more; "
		 "raising it takes effect as links next come up." },
	{ "max-vls", &vls_type, CONF_AT(struct policy, max_vls),
	  .doc = "The same for the number of data VLs. With fewer, each gets more of a port's "
		 "buffer." },
	{ "link-limits", &conf_list, CONF_LIST_AT(struct policy, link_limits), .item = &conf_struct,
	  .section = &link_limit_section,
	  .doc = "The most that links may train to. Where several entries apply, the lowest "
		 "counts. "
		 "A link that is Active takes its limit when it next comes up, as after ibfm port "
		 "reset." },
	{ "timeout", &conf_lifetime, SUBNET(subnet_timeout),
	  .doc = "The longest that a packet takes to cross the subnet. It also limits how often a "
		 "port sends traps." },
	{ "switch-lifetime", &conf_lifetime, SUBNET(switch_lifetime),
	  .doc = "How long a packet may live in a switch. 4.3s and more mean no limit." },
	{ "queue-lifetime", &conf_lifetime, SUBNET(hoq_lifetime),
	  .doc = "How long a packet may wait at the head of a switch port's queue. 4.3s and more "
		 "mean no limit." },
	{ "host-queue-lifetime", &conf_lifetime, SUBNET(host_hoq_lifetime),
	  .doc = "The same, on switch ports that face hosts." },
	{ "stall-count", &conf_number, SUBNET(vl_stall_count), .min = 1, .max = 7,
	  .doc = "After this many packets in a row outlive the queue lifetime, the VL counts as "
		 "stalled and is emptied." },
	{ 0 },
};

#define SWEEP(member) CONF_AT(struct sweep_policy, member)

static const struct conf_field sweep_fields[] = {
	{ "period", &conf_duration, SWEEP(period), .min = 100 * MILLISECONDS, .max = HOUR * SECONDS,
	  .doc = "How often each switch is asked whether a link changed, in case a trap was "
		 "lost. Beyond 1,000 switches it grows in proportion." },
	{ "max-backoff", &conf_duration, SWEEP(backoff_max), .min = 100 * MILLISECONDS,
	  .max = HOUR * SECONDS,
	  .doc = "The longest wait before a node that did not answer is tried again." },
	{ "audit-period", &conf_duration, SWEEP(audit_period),
	  .doc = "In this time every forwarding table is read back once, and mended if it differs. "
		 "0 means never." },
	{ "timeout", &conf_duration, SWEEP(timeout), .min = 1 * MILLISECONDS, .max = 60 * SECONDS,
	  .doc = "How long each attempt waits for an answer." },
	{ "attempts", &conf_number, SWEEP(attempts), .min = 1, .max = 32,
	  .doc = "How often a request is sent before its node counts as silent." },
	{ "window", &conf_number, SWEEP(window), .min = 1, .max = 256,
	  .doc = "The most requests in flight. Fewer are used while some get lost." },
	{ "window-per-node", &conf_number, SWEEP(window_per_node), .min = 1, .max = 16,
	  .doc = "The most requests in flight to one node." },
	{ 0 },
};

static bool check_subnet(UNUSED struct conf_reader *reader, UNUSED const struct conf_node *node,
			 void *object)
{
	struct policy *policy = object;

	if (policy->given_prefix)
		policy->subnet.prefix = policy->given_prefix;
	return true;
}

static const struct conf_section subnet_section = { .fields = subnet_fields,
						    .check = check_subnet };
static const struct conf_section sweep_section = { .fields = sweep_fields };

static bool read_version(struct conf_reader *reader, UNUSED const struct conf_field *field,
			 const struct conf_node *node, UNUSED void *value)
{
	uint64_t version;

	if (!conf_read_number(reader, node, 0, UINT64_MAX, &version))
		return false;
	return version == FORMAT_VERSION ||
	       CONF_FAIL(reader, node,
			 "this ibfm reads only version %d of the format; upgrade it, or write %d",
			 FORMAT_VERSION, FORMAT_VERSION);
}

static struct conf_node *write_version(struct conf_writer *writer,
				       UNUSED const struct conf_field *field,
				       UNUSED const void *value)
{
	return conf_integer(writer->arena, FORMAT_VERSION);
}

static const struct conf_type version_type = { "NUMBER", read_version, write_version };
/* conf.c has merged the files before the schema is applied. */
static const struct conf_type include_type = { "[FILE, ...]" };

#define AT(member) CONF_AT(struct policy, member)
#define WHOLE_POLICY .size = sizeof(struct policy)

static const struct conf_field fields[] = {
	{ "version", &version_type, .doc = "The version of this format." },
	{ "include", &include_type,
	  .doc = "Drop-in files, by name or shell pattern, as in conf.d/*.yaml. Their maps are "
		 "merged and their lists appended; a value that two files set is an error. They "
		 "cannot include others." },
	{ "node-name-map", &conf_name_map, AT(name_map),
	  .doc = "Names that replace the nodes' own descriptions, in the format of "
		 "ibnetdiscover(8): on each line a GUID and a name in quotes." },
	{ "groups", &conf_groups, AT(groups),
	  .doc = "Named sets of hosts, for use wherever hosts are chosen. Groups can hold "
		 "groups." },
	{ "subnet", &conf_struct, WHOLE_POLICY, .section = &subnet_section,
	  .doc = "Settings that every port and switch gets." },
	{ "sweep", &conf_struct, AT(sweep), .section = &sweep_section,
	  .doc = "How the manager watches the fabric and talks to it." },
	{ "routing", &conf_struct, WHOLE_POLICY, .section = &routing_section,
	  .doc = "Routes and LIDs. Whatever is asked for is verified before it is written." },
	{ "partitions", &conf_list, CONF_LIST_AT(struct policy, partitions),
	  .item = &conf_partition, .section = &partition_section,
	  .doc = "The partitions. Without this key, those in force stay, and a new fabric gets the "
		 "default partition with every port a full member; an empty list asks for just "
		 "that. Once there are others, ports are limited members of the default partition, "
		 "unless it is listed too and says more. The manager is always a full member of "
		 "it." },
	{ "partitioning", &conf_struct, AT(partitioning), .section = &partitioning_section,
	  .doc = "What holds for all partitions." },
	{ "keys", &conf_struct, WHOLE_POLICY, .section = &keys_section,
	  .doc = "Each key stands alone in a file that only its owner can read, as 0x and up to 16 "
		 "hexadecimal digits." },
	{ "sa", &conf_struct, AT(sa), .section = &sa_section,
	  .doc = "Subnet administration, which answers the hosts' queries." },
	{ "qos", &conf_struct, AT(qos), .section = &qos_section, .doc = "Traffic classes." },
	{ "congestion", &conf_struct, AT(congestion), .section = &congestion_section,
	  .doc = "Congestion control." },
	{ "mastership", &conf_struct, AT(mastership), .section = &mastership_section,
	  .doc = "Several managers on one subnet." },
	{ "virtual-ports", &conf_struct, AT(virtual_ports), .section = &virtual_ports_section,
	  .doc = "The ports of SR-IOV functions, on ConnectX-4 and later." },
	{ "damping", &conf_struct, AT(damping), .section = &damping_section,
	  .doc = "Links that flap." },
	{ "health", &conf_struct, AT(health), .section = &health_section,
	  .doc = "Port counters and the health of links." },
	{ "jobs", &conf_struct, AT(jobs), .section = &jobs_section,
	  .doc = "Routes that know the jobs." },
	{ "http", &conf_struct, AT(http), .section = &http_section,
	  .doc = "The web page and metrics." },
	{ "api", &conf_struct, AT(api), .section = &api_section,
	  .doc = "The API over HTTPS, for clouds and their tenants." },
	{ 0 },
};

const struct conf_section policy_section = { .fields = fields, .check = conf_check_partitions };
