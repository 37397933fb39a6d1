/* The partitions: their P_Keys, members and multicast groups. */
#include "conf/sections.h"

static bool read_mgid(struct conf_reader *reader, UNUSED const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "a multicast GID"))
		return false;
	if (!gid_parse(node->text, value) || !gid_is_multicast(*(struct gid *)value))
		return CONF_FAIL(
			reader, node,
			"\"%.80s\" is not a multicast GID; write one as in \"ff12:401b::1\"",
			node->text);
	return true;
}

static struct conf_node *write_mgid(struct conf_writer *writer,
				    UNUSED const struct conf_field *field, const void *value)
{
	return conf_scalar(writer->arena, "%s", gid_text(*(const struct gid *)value).text);
}

static const struct conf_type mgid_type = { "GID", read_mgid, write_mgid };

#define GROUP(member) CONF_AT(struct multicast_policy, member)

/* A broadcast group takes every row but the first; any other, every row. */
static const struct conf_field multicast_fields[] = {
	{ "mgid", &mgid_type, GROUP(mgid), .required = true,
	  .doc = "The group's address. In an IP group's, a P_Key of 0 is filled in." },
	{ "mtu", &conf_mtu, GROUP(mtu), .doc = "Ports with a smaller MTU cannot join." },
	{ "rate", &conf_rate, GROUP(rate_mbps), .doc = "Slower ports cannot join." },
	{ "sl", &conf_number, GROUP(sl), .max = 15,
	  .doc = "The service level. Without it, the QoS classes decide." },
	{ "qkey", &conf_hex, GROUP(qkey), .doc = "The Q_Key." },
	{ "scope", &conf_number, GROUP(scope), .min = 1, .max = 15,
	  .doc = "The scope in the group's address; 2 is this subnet." },
	{ "traffic-class", &conf_number, GROUP(traffic_class),
	  .doc = "For the global route header." },
	{ "flow-label", &conf_number, GROUP(flow_label), .max = MAX_FLOW_LABEL,
	  .doc = "For the global route header." },
	{ 0 },
};

static void init_multicast(void *object)
{
	*(struct multicast_policy *)object = multicast_policy_defaults();
}

static bool check_multicast(UNUSED struct conf_reader *reader, const struct conf_node *node,
			    void *object)
{
	struct multicast_policy *group = object;

	group->place = node->place;
	if (gid_is_multicast(group->mgid) && conf_member(node, "scope"))
		mgid_set_scope(&group->mgid, group->scope);
	else if (gid_is_multicast(group->mgid))
		group->scope = mgid_scope(group->mgid);
	return true;
}

static const struct conf_section multicast_section = { multicast_fields, init_multicast,
						       check_multicast };
static const struct conf_section broadcast_section = { multicast_fields + 1, init_multicast,
						       check_multicast };

static bool read_ipoib(struct conf_reader *reader, const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	struct ipoib_policy *ipoib = value;

	if (node->kind == CONF_SCALAR)
		return conf_flag.read(reader, &(struct conf_field){ .size = sizeof(bool) }, node,
				      &ipoib->enabled);
	ipoib->enabled = true;
	return conf_read_section(reader, field->section, node, &ipoib->broadcast);
}

static struct conf_node *write_ipoib(struct conf_writer *writer, const struct conf_field *field,
				     const void *value)
{
	const struct ipoib_policy *ipoib = value;
	struct multicast_policy defaults = multicast_policy_defaults();
	struct conf_node *map =
		conf_write_section(writer, field->section, &ipoib->broadcast, &defaults);

	return ipoib->enabled && map->count ? map : conf_boolean(writer->arena, ipoib->enabled);
}

static const struct conf_type ipoib_type = { "true|false|MAP", read_ipoib, write_ipoib };

#define PARTITION(member) CONF_AT(struct partition_policy, member)

static const struct conf_field partition_fields[] = {
	{ "name", &conf_text, PARTITION(name), .required = true,
	  .doc = "What commands and QoS rules call the partition." },
	{ "pkey", &conf_hex, PARTITION(pkey), .min = 1,
	  .doc = "The P_Key. Its top bit, which marks a full member, is ignored. Only the "
		 "partition named default can do without, and gets 0x7fff." },
	{ "full", &conf_hosts, PARTITION(full),
	  .doc = "Members that can talk to every member. Where lists overlap, a name or GUID wins "
		 "over a word such as all, and otherwise full wins over limited." },
	{ "limited", &conf_hosts, PARTITION(limited),
	  .doc = "Members that can talk to full members only." },
	{ "both", &conf_hosts, PARTITION(both),
	  .doc = "Members that get the full and the limited key, as for virtual machines to choose "
		 "from." },
	{ "names", &conf_choice, PARTITION(names),
	  .choices = (const char *const[]){ "bind", "trust", NULL },
	  .doc = "With bind, a name grants membership only to the ports that first bore it, and "
		 "later claimants wait for ibfm hosts accept. With trust, it grants membership to "
		 "whoever bears it now." },
	{ "index0", &conf_flag, PARTITION(index0),
	  .doc = "Puts this key at index 0 of its members' tables, where IPoIB's main interface "
		 "takes its key from. If several ask, the first in the file wins." },
	{ "exclusive", &conf_flag, PARTITION(exclusive),
	  .doc = "A full member of one exclusive partition can be in no other exclusive one." },
	{ "shared", &conf_flag, PARTITION(shared),
	  .doc = "The partition is no tenant's, so ibfm partitions move leaves its members in "
		 "it." },
	{ "sl", &conf_number, PARTITION(sl), .max = 15,
	  .doc = "The service level of paths in this partition that no QoS rule claims." },
	{ "rate", &conf_rate, PARTITION(rate_mbps),
	  .doc = "The highest rate of paths and groups in this partition." },
	{ "ipoib", &ipoib_type, PARTITION(ipoib), .section = &broadcast_section,
	  .doc = "Creates the broadcast group that IP over InfiniBand needs. The default partition "
		 "has one unless this is false." },
	{ "multicast", &conf_list, CONF_LIST_AT(struct partition_policy, multicast),
	  .item = &conf_struct, .section = &multicast_section,
	  .doc = "Further multicast groups that exist from the start." },
	{ 0 },
};

static void init_partition(void *object)
{
	*(struct partition_policy *)object = partition_policy_defaults();
}

static bool check_partition(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct partition_policy *partition = object;

	partition->place = node->place;
	if (!conf_check_name(partition->name, reader->error))
		return CONF_FAIL(reader, conf_at(node, "name"), "%s", reader->error->text);
	if (!partition->pkey && !strcasecmp(partition->name, "default"))
		partition->pkey = PKEY_DEFAULT;
	partition->pkey &= ~PKEY_FULL_MEMBER;
	if (!partition->pkey)
		return CONF_FAIL(reader, conf_at(node, "pkey"),
				 "partition \"%s\" needs a pkey; give one from 0x1 to 0x7fff",
				 partition->name);
	if (partition->exclusive && (partition->shared || partition->pkey == PKEY_DEFAULT))
		return CONF_FAIL(reader, conf_at(node, "exclusive"),
				 "neither a shared partition nor the default one can be exclusive");
	if (partition->pkey == PKEY_DEFAULT && !conf_member(node, "ipoib"))
		partition->ipoib.enabled = true;
	VEC_FOREACH (group, &partition->multicast)
		if (!mgid_claim(&group->mgid, partition->pkey))
			return FAIL_AT(reader->error, group->place,
				       "this IP group's address holds P_Key 0x%04x; write 0x%04x "
				       "or 0 there",
				       mgid_pkey(group->mgid), partition->pkey | PKEY_FULL_MEMBER);
	return true;
}

static struct conf_node *write_partition(struct conf_writer *writer, const struct conf_field *field,
					 const void *value)
{
	const struct partition_policy *partition = value;
	struct partition_policy defaults = partition_policy_defaults();

	defaults.ipoib.enabled = partition->pkey == PKEY_DEFAULT;
	return conf_write_section(writer, field->section, partition, &defaults);
}

const struct conf_type conf_partition = { "MAP", conf_read_struct, write_partition };
const struct conf_section partition_section = { partition_fields, init_partition, check_partition };

static bool check_groups_differ(struct conf_reader *reader,
				const struct partition_policy *partition, struct map *mgids)
{
	struct gid broadcast = partition_broadcast_mgid(partition);

	if (partition->ipoib.enabled)
		map_count(mgids, hash_bytes(&broadcast, sizeof(broadcast)));
	VEC_FOREACH (group, &partition->multicast)
		if (map_count(mgids, hash_bytes(&group->mgid, sizeof(group->mgid))))
			return FAIL_AT(reader->error, group->place,
				       "another group has this MGID already; keep one of the two");
	return true;
}

static bool check_one_against_earlier(struct conf_reader *reader, const struct conf_node *node,
				      const partition_list *earlier, struct map *mgids)
{
	const struct partition_policy *partition = earlier->items + earlier->count;
	const struct partition_policy *other = partition_by_pkey(earlier, partition->pkey);

	if (other)
		return CONF_FAIL(reader, conf_at(node, "pkey"),
				 "P_Key 0x%04x clashes with partition \"%s\" at %s:%u (the top bit "
				 "does not count); choose another",
				 partition->pkey, other->name, other->place.file,
				 other->place.line);
	other = partition_by_name(earlier, partition->name);
	if (other)
		return CONF_FAIL(
			reader, conf_at(node, "name"),
			"duplicate partition \"%s\", first at %s:%u; merge the two or rename one",
			partition->name, other->place.file, other->place.line);
	return check_groups_differ(reader, partition, mgids);
}

bool conf_check_partitions(struct conf_reader *reader, const struct conf_node *root,
			   UNUSED void *policy)
{
	const partition_list *all = &reader->policy->partitions;
	const struct conf_node *node = conf_at(root, "partitions");
	partition_list earlier = { all->items, 0 };
	SCRATCH_MAP(mgids);

	if (all->count > MAX_PARTITIONS)
		return CONF_FAIL(reader, node, "there are %zu partitions; the limit is %d",
				 all->count, MAX_PARTITIONS);
	node = node->kind == CONF_LIST ? node->first : node;
	for (; earlier.count < all->count; earlier.count++, node = node->next)
		if (!check_one_against_earlier(reader, node, &earlier, &mgids))
			return false;
	return true;
}

static const struct conf_field partitioning_fields[] = {
	{ "enforce", &conf_flag, CONF_AT(struct partitioning_policy, enforce),
	  .doc = "Switch ports that face hosts drop packets of partitions that the host is not in, "
		 "both ways. Applies once there are partitions." },
	{ "match-node-guids", &conf_flag, CONF_AT(struct partitioning_policy, match_node_guids),
	  .doc = "A node's GUID among the members stands for all its ports. With false, as in "
		 "OpenSM, only port GUIDs count." },
	{ 0 },
};

const struct conf_section partitioning_section = { .fields = partitioning_fields };
