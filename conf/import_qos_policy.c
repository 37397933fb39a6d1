/* The meaning of a qos-policy.conf. Levels become classes with fixed SLs. Match rules, and after
 * them those of the simple form, become rules in the same order and with the same conditions: so
 * OpenSM's "ipoib" becomes the default partition, since that is all that OpenSM tests. */
#include "conf/import_qos_terms.h"

#include <math.h>

enum { LONGEST_NAME = 64 };

static const char *class_name(const struct translator *self, const char *level)
{
	const char *name = import_name(self->maker.arena, level, LONGEST_NAME);

	return strcasecmp(name, "default") ? name : "default";
}

static struct conf_node *add_class(struct translator *self, const char *name, uint64_t sl)
{
	struct conf_node *class = make_map(&self->maker);

	conf_append(class, "name", make_scalar(&self->maker, "%s", name));
	make_number(&self->maker, class, "sl", sl);
	conf_append(self->classes, NULL, class);
	return class;
}

static bool add_limit(struct translator *self, struct conf_node *class, const struct qos_line *line)
{
	const struct node_maker *maker = &self->maker;
	uint64_t code = 0;

	if (!strcmp(line->key, "pkey"))
		return translator_add_ranges(self, class, "only-in", line->value);
	if (!strcmp(line->key, "path-bits")) {
		import_note(self->import, IMPORT_NOTE, line->place,
			    "path-bits: left out, since OpenSM ignores it too");
	} else if (!strcmp(line->key, "sl")) {
		if (!translator_read_number(self, line->value, SERVICE_LEVELS - 1, &code))
			return false;
		make_number(maker, class, "sl", code);
	} else if (!strcmp(line->key, "mtu-limit")) {
		if (!translator_read_number(self, line->value, MTU_4096, &code))
			return false;
		make_number(maker, class, "mtu", mtu_bytes(code));
	} else if (!strcmp(line->key, "rate-limit")) {
		if (!translator_read_number(self, line->value, RATE_CODE_HIGHEST, &code))
			return false;
		conf_append(class, "rate",
			    make_scalar(maker, "%gGb/s", rate_code_mbps(code) / 1e3));
	} else if (!strcmp(line->key, "packet-life")) {
		if (!translator_read_number(self, line->value, UINT8_MAX, &code))
			return false;
		conf_append(
			class, "lifetime",
			make_scalar(maker, "%.3fus", ldexp(4.096, MIN(code, LONGEST_LIFETIME))));
	}
	return true;
}

static bool translate_level(struct translator *self, const struct qos_block *level)
{
	if (!level->name)
		return REFUSE(self, "this %s has no name; give it one", "qos-level");
	if (translator_find_named(self, BLOCK_LEVEL, level->name) != level) {
		import_note(self->import, IMPORT_NOTE, level->place,
			    "qos-level %s: left out, since OpenSM uses the first of that name",
			    level->name);
		return true;
	}

	struct conf_node *class = add_class(self, class_name(self, level->name), 0);

	VEC_FOREACH (line, &level->lines) {
		self->maker.place = line->place;
		if (!add_limit(self, class, line))
			return false;
	}
	return true;
}

/* Shares the node's items, which are only ever read. */
static void add_copy(const struct translator *self, struct conf_node *map, const char *key,
		     const struct conf_node *node)
{
	conf_append(map, key, arena_memdup(self->maker.arena, node, sizeof(*node)));
}

/* A port group is a union of hosts and of partitions' members, and the conditions of one rule must
 * all hold. So each of the rules is replaced by one for each of those two ways to match. */
static struct conf_node *with_end(const struct translator *self, struct conf_node *rules,
				  const char *end, const struct conf_node *members)
{
	struct conf_node *split = conf_collection(self->maker.arena, CONF_LIST);

	CONF_FOREACH (rule, rules) {
		CONF_FOREACH (way, members) {
			struct conf_node *copy = make_map(&self->maker);
			bool by_host = !strcmp(way->key, "hosts");

			CONF_FOREACH (condition, rule)
				add_copy(self, copy, condition->key, condition);
			add_copy(self, copy,
				 arena_printf(self->maker.arena, by_host ? "%s" : "%s-member-of",
					      end),
				 way);
			conf_append(split, NULL, way->count ? copy : NULL);
		}
	}
	return members->count ? split : rules;
}

static bool translate_rule(struct translator *self, const struct qos_block *block)
{
	const char *level = qos_block_value(self->maker.arena, block, "qos-level-name");
	struct conf_node *conditions = make_map(&self->maker);
	struct conf_node *sources = make_map(&self->maker), *destinations = make_map(&self->maker);
	bool translated = true;

	if (!level || !translator_find_named(self, BLOCK_LEVEL, level))
		return REFUSE(self,
			      "this rule needs a qos-level-name that is defined, not \"%.80s\"",
			      level ? level : "");
	conf_append(conditions, "class",
		    make_scalar(&self->maker, "%s",
				class_name(self,
					   translator_find_named(self, BLOCK_LEVEL, level)->name)));
	VEC_FOREACH (line, &block->lines) {
		self->maker.place = line->place;
		if (!strcmp(line->key, "source"))
			translated = translator_add_groups(self, sources, line);
		else if (!strcmp(line->key, "destination"))
			translated = translator_add_groups(self, destinations, line);
		else if (!strcmp(line->key, "pkey"))
			translated =
				translator_add_ranges(self, conditions, "partition", line->value);
		else if (!strcmp(line->key, "qos-class") || !strcmp(line->key, "service-id"))
			translated =
				translator_add_ranges(self, conditions, line->key, line->value);
		if (!translated)
			return false;
	}
	self->maker.place = block->place;

	struct conf_node *rules = conf_collection(self->maker.arena, CONF_LIST);

	conf_append(rules, NULL, conditions);
	rules = with_end(self, with_end(self, rules, "source", sources), "destination",
			 destinations);
	CONF_FOREACH (rule, rules)
		add_copy(self, self->rules, NULL, rule);
	return true;
}

/* The forms of a simple rule: "ULP : SL" and "ULP, CRITERION RANGES : SL". */
static const struct simple_form {
	const char *ulp, *criterion; /* the latter is "" for none */
	const char *protocol, *key, *ranges, *second_key;
} simple_forms[] = {
	{ "sdp", "", "sdp" },
	{ "sdp", "port-num", "sdp", "tcp-port" },
	{ "rds", "", "rds", "tcp-port", "18634" },
	{ "rds", "port-num", "rds", "tcp-port" },
	{ "iser", "", "iser" },
	{ "iser", "port-num", "iser", "tcp-port" },
	{ "ipoib", "", NULL, "partition", "0x7fff" },
	{ "ipoib", "pkey", NULL, "partition" },
	{ "srp", "target-port-guid", NULL, "destination" },
	{ "any", "service-id", NULL, "service-id" },
	{ "any", "pkey", NULL, "partition" },
	{ "any", "target-port-guid", NULL, "destination" },
	{ "any", "source-port-guid", NULL, "source" },
	{ "any", "source-target-port-guid", NULL, "source", .second_key = "destination" },
};

static bool add_simple_rule(struct translator *self, const struct simple_form *form,
			    const char *ranges, uint64_t sl)
{
	const char *name = arena_printf(self->maker.arena, "ulp-sl%d", (int)sl);
	struct conf_node *rule = make_map(&self->maker);

	if (!(self->simple_levels >> sl & 1))
		add_class(self, name, sl);
	self->simple_levels |= 1 << sl;
	conf_append(self->rules, NULL, rule);
	conf_append(rule, "class", make_scalar(&self->maker, "%s", name));
	if (form->protocol)
		conf_append(rule, "protocol", make_scalar(&self->maker, "%s", form->protocol));
	if (form->second_key && !translator_add_ranges(self, rule, form->second_key, ranges))
		return false;
	return !form->key ||
	       translator_add_ranges(self, rule, form->key, form->ranges ? form->ranges : ranges);
}

static bool translate_simple(struct translator *self, const struct qos_line *line,
			     uint64_t *default_sl)
{
	const char *rest = line->key, *ulp = qos_next_item(self->maker.arena, &rest);
	uint64_t sl = 0;

	self->maker.place = line->place;
	rest += strspn(rest, " \t");

	size_t length = strcspn(rest, " \t0123456789");

	if (!translator_read_number(self, line->value, SERVICE_LEVELS - 1, &sl))
		return false;
	if (!strcasecmp(line->key, "default")) {
		*default_sl = sl;
		return true;
	}
	for (const struct simple_form *form = simple_forms;
	     ulp && form < simple_forms + ARRAY_LENGTH(simple_forms); form++)
		if (!strcasecmp(ulp, form->ulp) && strlen(form->criterion) == length &&
		    !strncasecmp(rest, form->criterion, length) && (length || !*rest))
			return add_simple_rule(self, form, rest + length, sl);
	return REFUSE(self,
		      "OpenSM has no rule \"%.80s\"; write one as in \"any, service-id "
		      "0x1064e51 : 2\"",
		      line->key);
}

/* In OpenSM the default level beats a partition's SL, and a rule tests only a partition that the
 * query names. A last rule that matches everything does both. */
static void finish_default(struct translator *self, uint64_t simple_sl)
{
	bool needs_last_rule = self->tests_partitions;

	if (!translator_find_named(self, BLOCK_LEVEL, "default"))
		add_class(self, "default", simple_sl);
	VEC_FOREACH (partition, &self->import->policy->partitions)
		needs_last_rule |= partition->sl != SL_UNSET;
	if (!needs_last_rule)
		return;

	struct conf_node *rule = make_map(&self->maker);

	conf_append(rule, "class", make_scalar(&self->maker, "default"));
	conf_append(self->rules, NULL, rule);
}

static bool translate(struct translator *self)
{
	uint64_t default_sl = 0;

	VEC_FOREACH (block, &self->blocks) {
		self->maker.place = block->place;
		if ((block->kind == BLOCK_LEVEL && !translate_level(self, block)) ||
		    (block->kind == BLOCK_RULE && !translate_rule(self, block)))
			return false;
	}
	VEC_FOREACH (block, &self->blocks)
		VEC_FOREACH (line, &block->lines)
			if (block->kind == BLOCK_ULPS && !translate_simple(self, line, &default_sl))
				return false;
	finish_default(self, default_sl);
	return true;
}

bool import_qos_policy(struct import *import, const struct policy_source *source,
		       struct conf_node *qos)
{
	struct translator self = { import, { import->arena, { source->path } } };

	if (!import_read_qos_blocks(import, source, &self.blocks))
		return false;
	if (!self.blocks.count) {
		import_note(import, IMPORT_WARNING, (struct place){ 0 },
			    "%s has no levels and no rules, so all traffic gets SL 0",
			    source->path);
		return true;
	}
	self.classes = make_member(&self.maker, qos, "classes", CONF_LIST);
	self.rules = make_member(&self.maker, qos, "rules", CONF_LIST);
	return translate(&self);
}
