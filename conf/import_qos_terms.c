#include "conf/import_qos_terms.h"

#include <ctype.h>
#include <inttypes.h>

bool translator_read_number(struct translator *self, const char *text, uint64_t most,
			    uint64_t *number)
{
	return import_number(text, most, number) ||
	       REFUSE(self, "\"%.80s\" does not fit here; give a number up to %" PRIu64, text,
		      most);
}

bool translator_add_ranges(struct translator *self, struct conf_node *map, const char *key,
			   const char *text)
{
	struct conf_node *list = make_member(&self->maker, map, key, CONF_LIST);
	bool of_pkeys =
		!strcmp(key, "partition") || !strcmp(key, "only-in") || strstr(key, "member-of");
	uint64_t mask = of_pkeys ? UINT64_MAX ^ PKEY_FULL_MEMBER : UINT64_MAX;

	self->tests_partitions |= !strcmp(key, "partition");
	for (const char *item; (item = qos_next_item(self->maker.arena, &text));) {
		const char *rest = item;
		uint64_t first = 0, last;
		bool valid = import_scan_number(&rest, &first);

		last = first;
		if (valid && *rest == '-') {
			rest++;
			valid = import_scan_number(&rest, &last);
		}
		if (!valid || *rest)
			return REFUSE(self, "\"%.80s\" is neither a number nor a range", item);
		first &= mask;
		last &= mask;
		conf_append(list, NULL,
			    make_scalar(&self->maker,
					first == last ? "0x%" PRIx64 : "0x%" PRIx64 "-0x%" PRIx64,
					MIN(first, last), MAX(first, last)));
	}
	return true;
}

const struct qos_block *translator_find_named(const struct translator *self,
					      enum qos_block_kind kind, const char *name)
{
	VEC_FOREACH (block, &self->blocks)
		if (block->kind == kind && block->name && !strcasecmp(block->name, name))
			return block;
	return NULL;
}

/* "DESCRIPTION/P1" is "DESCRIPTION:1", with nothing in it that a pattern would take for more. */
static bool add_port_name(struct translator *self, struct conf_node *hosts, const char *item,
			  bool quoted)
{
	char *description = arena_strdup(self->maker.arena, item),
	     *slash = strrchr(description, '/');
	uint64_t port = 0;

	if (!slash || toupper((unsigned char)slash[1]) != 'P')
		return REFUSE(self, "\"%.80s\" is not a port's name; write DESCRIPTION/P1", item);
	if (!quoted && strpbrk(item, " \t")) {
		import_note(
			self->import, IMPORT_WARNING, self->maker.place,
			"port-name %s: left out, since OpenSM drops the blanks of a name without "
			"quotes and never finds it; quote it to have it count",
			item);
		return true;
	}
	*slash = '\0';
	for (char *at = description; (at = strpbrk(at, "*[]"));)
		*at = '?';
	if (!translator_read_number(self, slash + 2, MAX_PORTS, &port))
		return false;
	conf_append(hosts, NULL,
		    make_scalar(&self->maker, port ? "%s:%d" : "%s", description, (int)port));
	return true;
}

static bool add_node_type(struct translator *self, struct conf_node *hosts, const char *item)
{
	static const char *const types[][2] = {
		{ "CA", "all-hosts" },
		{ "SWITCH", "all-switches" },
		{ "ROUTER", "all-routers" },
		{ "SELF", "self" },
		{ "ALL", "all" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		if (!strcasecmp(item, types[i][0])) {
			conf_append(hosts, NULL, make_scalar(&self->maker, "%s", types[i][1]));
			return true;
		}
	}
	return REFUSE(self, "\"%.80s\" is no node type; use CA, SWITCH, ROUTER, SELF or ALL", item);
}

static uint16_t pkey_named(const struct import *import, const char *name)
{
	VEC_FOREACH (given, &import->partition_names)
		if (!strcasecmp(given->name, name))
			return given->pkey;
	return strcasecmp(name, "default") != 0 ? 0 : PKEY_DEFAULT;
}

static bool add_partition_name(struct translator *self, struct conf_node *members, const char *name)
{
	uint16_t pkey = pkey_named(self->import, name);

	if (pkey)
		return translator_add_ranges(self, members, "member-of",
					     arena_printf(self->maker.arena, "%u", pkey));
	import_note(
		self->import, IMPORT_WARNING, self->maker.place,
		"partition %s: left out of its port group, since the partition file has none of "
		"that name",
		name);
	return true;
}

static bool add_group_line(struct translator *self, struct conf_node *members,
			   const struct qos_line *line)
{
	struct conf_node *hosts = make_member(&self->maker, members, "hosts", CONF_LIST);
	const char *rest = line->value;
	bool added = true;

	self->maker.place = line->place;
	if (!strcmp(line->key, "port-guid"))
		return translator_add_ranges(self, members, "hosts", rest);
	if (!strcmp(line->key, "pkey"))
		return translator_add_ranges(self, members, "member-of", rest);
	while (added && *rest) {
		bool quoted = rest[strspn(rest, " \t")] == '"';
		const char *item = qos_next_item(self->maker.arena, &rest);

		if (!strcmp(line->key, "port-name"))
			added = add_port_name(self, hosts, item, quoted);
		else if (!strcmp(line->key, "node-type"))
			added = add_node_type(self, hosts, item);
		else if (!strcmp(line->key, "partition"))
			added = add_partition_name(self, members, item);
	}
	return added;
}

bool translator_add_groups(struct translator *self, struct conf_node *members,
			   const struct qos_line *names)
{
	const char *rest = names->value;

	for (const char *name; (name = qos_next_item(self->maker.arena, &rest));) {
		const struct qos_block *group = translator_find_named(self, BLOCK_GROUP, name);

		self->maker.place = names->place;
		if (!group)
			return REFUSE(self, "there is no port-group \"%.80s\"; define it", name);
		VEC_FOREACH (line, &group->lines)
			if (!add_group_line(self, members, line))
				return false;
	}
	return true;
}
