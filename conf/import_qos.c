/* OpenSM's qos_* options become literal tables, entry for entry. */
#include "conf/import_nodes.h"
#include "conf/sections.h"

#include <inttypes.h>
#include <stdio.h>

static const struct scope {
	const char *prefix, *key;
} scopes[] = {
	{ "qos", "all" },	   { "qos_ca", "hosts" },
	{ "qos_swe", "switches" }, { "qos_sw0", "switch-port-0" },
	{ "qos_rtr", "routers" },
};

typedef bool translate_fn(const struct node_maker *maker, const char *text, struct conf_node *node);

/* SLs that the list leaves out get VL 0. */
static bool translate_levels(const struct node_maker *maker, const char *text,
			     struct conf_node *list)
{
	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		uint64_t vl = 0;

		if (*text && (!import_scan_number(&text, &vl) || (*text && *text++ != ',')))
			return false;
		conf_append(list, NULL, make_scalar(maker, "%" PRIu64, vl));
	}
	return true;
}

static bool translate_arbitration(const struct node_maker *maker, const char *text,
				  struct conf_node *list)
{
	uint64_t vl, weight;

	while (*text && list->count < VLARB_ENTRIES) {
		if (!import_scan_pair(&text, &vl, &weight))
			return false;
		conf_append(list, NULL,
			    make_scalar(maker, "%" PRIu64 ":%" PRIu64, vl % VL_DROP, weight));
	}
	return true;
}

static bool translate_limit(const struct node_maker *maker, const char *text,
			    struct conf_node *node)
{
	uint64_t limit;

	if (!import_number(text, UINT64_MAX, &limit))
		return false;
	node->text = arena_printf(maker->arena, "%" PRIu64, limit);
	return true;
}

static const struct setting {
	const char *suffix, *key;
	enum conf_kind kind;
	translate_fn *translate;
	const char *usual; /* what OpenSM programs without the option */
} settings[] = {
	{ "sl2vl", "sl-to-vl", CONF_LIST, translate_levels,
	  "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7" },
	{ "vlarb_high", "high", CONF_LIST, translate_arbitration,
	  "0:4,1:0,2:0,3:0,4:0,5:0,6:0,7:0,8:0,9:0,10:0,11:0,12:0,13:0,14:0" },
	{ "vlarb_low", "low", CONF_LIST, translate_arbitration,
	  "0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4" },
	{ "high_limit", "high-limit", CONF_SCALAR, translate_limit, "0" },
};

/* NULL if it is not set, which a negative number also means. */
static const struct opensm_option *take(struct import *import, const struct scope *scope,
					const char *suffix)
{
	char name[32];

	snprintf(name, sizeof(name), "%s_%s", scope->prefix, suffix);

	const struct opensm_option *option = import_take(import, name);

	return option && *option->value != '-' ? option : NULL;
}

/* Marks them all as dealt with, and returns the first that is set. */
static const struct opensm_option *take_all(struct import *import)
{
	const struct opensm_option *first = NULL;

	for (const struct scope *scope = scopes; scope < scopes + ARRAY_LENGTH(scopes); scope++) {
		const struct opensm_option *option = take(import, scope, "max_vls");

		if (option && strcmp(option->value, "0") != 0)
			import_note(
				import, IMPORT_NOTE, option->place,
				"%s: left out, since it has no effect in OpenSM; max_op_vls has",
				option->name);
		for (size_t i = 0; i < ARRAY_LENGTH(settings); i++) {
			option = take(import, scope, settings[i].suffix);
			first = first ? first : option;
		}
	}
	return first;
}

static bool add_table(struct import *import, const struct scope *scope, struct conf_node *tables)
{
	for (const struct setting *setting = settings; setting < settings + ARRAY_LENGTH(settings);
	     setting++) {
		const struct opensm_option *option = take(import, scope, setting->suffix);
		struct node_maker maker = { import->arena, option ? option->place : tables->place };

		if (!option && scope != scopes)
			continue;

		struct conf_node *table = make_member(&maker, tables, scope->key, CONF_MAP);

		if (!setting->translate(&maker, option ? option->value : setting->usual,
					make_member(&maker, table, setting->key, setting->kind)))
			return FAIL_AT(import->error, maker.place,
				       "cannot read %s_%s; write it as in %.15s", scope->prefix,
				       setting->suffix, setting->usual);
	}
	return true;
}

/* OpenSM's -Q also switches QoS on, and leaves no trace in its files. */
static bool qos_is_on(struct import *import)
{
	const struct opensm_option *flag = import_take(import, "qos"), *table = take_all(import);

	if (import_take_flag(import, "qos", false) || import->request.qos_policy)
		return true;
	if (table)
		import_note(
			import, flag ? IMPORT_NOTE : IMPORT_WARNING, table->place,
			flag ? "%s: left out, like all QoS settings, since qos is FALSE"
			     : "%s: translated, like all QoS settings, though without `qos TRUE` "
			       "OpenSM uses them only if it runs with -Q",
			table->name);
	return table && !flag;
}

bool import_qos(struct import *import)
{
	struct node_maker maker = { import->arena };
	struct conf_node *qos = make_map(&maker);
	struct policy_source source;

	if (!qos_is_on(import)) {
		import_take(import, "qos_policy_file");
		return true;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(scopes); i++)
		if (!add_table(import, &scopes[i], make_member(&maker, qos, "tables", CONF_MAP)))
			return false;
	if (import_take_file(import, "qos_policy_file", import->request.qos_policy, IMPORT_WARNING,
			     &source) &&
	    !import_qos_policy(import, &source, qos))
		return false;
	return import_section(import, &qos_section, qos, &import->policy->qos);
}
