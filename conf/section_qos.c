/* Traffic classes: reading them, and working out each one's SL and share. */
#include "conf/qos_values.h"
#include "conf/sections.h"

enum { WHOLE_LINK = 100 * 100, NO_LIFETIME = 0xff, USUAL_VLS = 8 };

#define CLASS(member) CONF_AT(struct qos_class, member)

static const struct conf_field class_fields[] = {
	{ "name", &conf_text, CLASS(name), .required = true,
	  .doc = "The class named default takes what no rule matches. It exists even if it is not "
		 "listed." },
	{ "share", &conf_percent, CLASS(given_share), .min = 1, .max = WHOLE_LINK,
	  .doc = "What the class gets of a link on which every class is busy. What it does not use "
		 "goes to the others. Classes without a share divide the rest equally." },
	{ "priority", &conf_flag, CLASS(priority),
	  .doc = "Goes ahead of every class with a share." },
	{ "sl", &conf_number, CLASS(given_sl), .max = SERVICE_LEVELS - 1,
	  .doc = "A fixed service level, for programs that choose their own. Without it, the "
		 "default class and then the others in order get the lowest free one." },
	{ "mtu", &conf_mtu, CLASS(mtu), .doc = "The largest MTU of its paths." },
	{ "rate", &conf_rate, CLASS(rate_mbps), .doc = "The highest rate of its paths." },
	{ "lifetime", &conf_lifetime, CLASS(lifetime),
	  .doc = "The packet lifetime of its paths, from which senders work out their timeouts." },
	{ "only-in", &conf_pkey_ranges, CLASS(partitions),
	  .doc = "Partitions that its paths must lie in. Other paths are refused." },
	{ "match", &conf_list, CONF_LIST_AT(struct qos_class, match), .item = &conf_qos_rule,
	  .section = &qos_match_section,
	  .doc = "The rules that lead here: each is a protocol's name, or a map of conditions that "
		 "must all hold. The first rule in the file that matches wins." },
	{ 0 },
};

static void init_class(void *object)
{
	*(struct qos_class *)object =
		(struct qos_class){ .given_sl = SL_UNSET, .lifetime = NO_LIFETIME };
}

static bool is_default(const struct qos_class *class)
{
	return !strcasecmp(class->name, "default");
}

static bool check_class(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct qos_class *class = object;

	class->place = node->place;
	class->has_lifetime = class->lifetime != NO_LIFETIME;
	if (!conf_check_name(class->name, reader->error))
		return CONF_FAIL(reader, conf_at(node, "name"), "%s", reader->error->text);
	if (class->priority && class->given_share)
		return CONF_FAIL(reader, conf_at(node, "priority"),
				 "a class has a share or priority; remove one of the two");
	if (class->priority && is_default(class))
		return CONF_FAIL(reader, conf_at(node, "priority"),
				 "the default class would starve all others; give it a share");
	return true;
}

static const struct conf_section class_section = { class_fields, init_class, check_class };

static const struct conf_field fields[] = {
	{ "classes", &conf_list, CONF_LIST_AT(struct qos_policy, given_classes),
	  .item = &conf_struct, .section = &class_section,
	  .doc = "The classes. Without this key and without tables, the ports keep the tables that "
		 "they have; an empty list puts every SL on one VL." },
	{ "rules", &conf_list, CONF_LIST_AT(struct qos_policy, given_rules), .item = &conf_struct,
	  .section = &qos_rule_section,
	  .doc = "Rules that are tried before those of the classes, for an order that the classes' "
		 "own lists cannot give." },
	{ "tables", &conf_struct, CONF_AT(struct qos_policy, given_tables),
	  .section = &qos_tables_section,
	  .doc = "Literal tables in place of derived ones. Classes then have no share or "
		 "priority." },
	{ 0 },
};

/* The default class first, then the others as they were given. */
static bool gather_classes(struct conf_reader *reader, const struct conf_node *node,
			   struct qos_policy *qos, struct qos_class *classes)
{
	bool has_default = false;

	init_class(classes);
	classes->name = "default";
	classes->place = node->place;
	qos->classes = classes;
	qos->class_count = 1;
	VEC_FOREACH (class, &qos->given_classes) {
		const struct qos_class *other = qos_class_named(qos, class->name);

		if (other && (has_default || !is_default(class)))
			return FAIL_AT(reader->error, class->place,
				       "duplicate class \"%s\", first at line %u; merge the two",
				       class->name, other->place.line);
		if (qos->literal && (class->given_share || class->priority))
			return FAIL_AT(reader->error, class->place,
				       "the literal tables decide what class %s gets; remove them, "
				       "or its share or priority",
				       class->name);
		has_default |= is_default(class);
		classes[is_default(class) ? 0 : qos->class_count++] = *class;
	}
	return true;
}

static bool assign_levels(struct conf_reader *reader, const struct qos_policy *qos,
			  struct qos_class *classes)
{
	const struct qos_class *owners[SERVICE_LEVELS] = { 0 };
	unsigned next = 0;

	for (struct qos_class *class = classes; class < classes + qos->class_count; class ++) {
		if (class->given_sl == SL_UNSET)
			continue;
		class->sl = class->given_sl;
		if (owners[class->sl] && !qos->literal)
			return FAIL_AT(reader->error, class->place,
				       "SL %u belongs to class %s already; choose another",
				       class->sl, owners[class->sl]->name);
		owners[class->sl] = class;
	}
	for (struct qos_class *class = classes; class < classes + qos->class_count; class ++) {
		if (class->given_sl != SL_UNSET)
			continue;
		while (next < SERVICE_LEVELS && owners[next])
			next++;
		if (next == SERVICE_LEVELS)
			return FAIL_AT(
				reader->error, class->place,
				"no SL is left for class %s; keep to %d classes, the default "
				"one included",
				class->name, SERVICE_LEVELS);
		class->sl = next++;
	}
	return true;
}

static bool divide_link(struct conf_reader *reader, const struct qos_policy *qos,
			struct qos_class *classes)
{
	unsigned given = 0, unshared = 0;

	VEC_FOREACH (class, &qos->given_classes)
		if ((given += class->given_share) > WHOLE_LINK)
			return FAIL_AT(reader->error, class->place,
				       "with class %s the shares add up to %g%%; keep them within "
				       "100%%",
				       class->name, given / 100.0);
	for (unsigned i = 0; i < qos->class_count; i++)
		unshared += !classes[i].priority && !classes[i].given_share;
	for (struct qos_class *class = classes; class < classes + qos->class_count; class ++) {
		if (class->given_share)
			class->share = 100.0 * class->given_share / (unshared ? WHOLE_LINK : given);
		else if (!class->priority)
			class->share = 100.0 * (WHOLE_LINK - given) / WHOLE_LINK / MAX(unshared, 1);
		if (!class->share && !class->priority)
			conf_warn(reader, class->place,
				  "the shares leave nothing for class %s, which gets only the "
				  "smallest turn that a port can give; leave it a few percent",
				  class->name);
	}
	return true;
}

static void warn_of_idle_classes(struct conf_reader *reader, const struct qos_policy *qos)
{
	for (const struct qos_class *class = qos->classes + 1;
	     class < qos->classes + qos->class_count; class ++) {
		bool reached = class->given_sl != SL_UNSET;

		for (unsigned i = 0; i < qos->rule_count; i++)
			reached |= qos->rules[i].class == class;
		if (!reached)
			conf_warn(reader, class->place,
				  "nothing leads to class %s; give it a match, or a fixed sl",
				  class->name);
	}
	if (!qos->literal && qos->class_count > USUAL_VLS)
		conf_warn(
			reader, qos->classes[USUAL_VLS].place,
			"with the default one there are %u classes, and most ports have %d VLs or "
			"fewer; the smallest classes will share a VL",
			qos->class_count, USUAL_VLS);
}

static bool check_qos(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct qos_policy *qos = object;

	if (!conf_merge_qos_tables(reader, node, qos))
		return false;
	if (!qos->given_classes.items && !qos->given_rules.count && !qos->literal)
		return true;
	if (qos->given_classes.count > QOS_MAX_CLASSES)
		return CONF_FAIL(reader, conf_at(node, "classes"),
				 "there are %zu classes; the limit is %d", qos->given_classes.count,
				 QOS_MAX_CLASSES);

	struct qos_class *classes =
		ARENA_NEW(reader->arena, struct qos_class, qos->given_classes.count + 1);

	if (!gather_classes(reader, node, qos, classes) || !assign_levels(reader, qos, classes) ||
	    (!qos->literal && !divide_link(reader, qos, classes)) ||
	    !conf_order_qos_rules(reader, node, qos))
		return false;
	warn_of_idle_classes(reader, qos);
	return true;
}

const struct conf_section qos_section = { .fields = fields, .check = check_qos };
