/* OpenSM's cc_* options become the manual profile, which derives nothing. Its control maps say
 * which settings it writes; here, those are the ones that are given. */
#include "conf/import_nodes.h"
#include "conf/sections.h"

#include <inttypes.h>

#define SWITCH_OPTION(name) "cc_sw_cong_setting_" name
#define SENDER_OPTION(name) "cc_ca_cong_setting_" name

static const struct switch_option {
	const char *name, *key;
	unsigned control_bit;
	enum { NUMBER, MASK, DELAY } form;
} switch_options[] = {
	{ SWITCH_OPTION("victim_mask"), "victim-ports", 0, MASK },
	{ SWITCH_OPTION("credit_mask"), "starved-ports", 1, MASK },
	{ SWITCH_OPTION("threshold"), "threshold", 2 },
	{ SWITCH_OPTION("packet_size"), "packet-size", 2 },
	{ SWITCH_OPTION("credit_starvation_threshold"), "starvation-threshold", 3 },
	{ SWITCH_OPTION("credit_starvation_return_delay"), "starvation-delay", 3, DELAY },
	{ SWITCH_OPTION("marking_rate"), "marking-rate", 4 },
};

/* Each may be given once for each SL, as "NAME SL VALUE". The timer comes first. */
static const char *const level_options[][2] = {
	{ SENDER_OPTION("ccti_timer"), "timer" },
	{ SENDER_OPTION("ccti_increase"), "increase" },
	{ SENDER_OPTION("trigger_threshold"), "log-threshold" },
	{ SENDER_OPTION("ccti_min"), "minimum-index" },
};

struct level {
	uint64_t values[ARRAY_LENGTH(level_options)];
	struct place places[ARRAY_LENGTH(level_options)];
};

static bool unreadable(struct import *import, const struct opensm_option *option, const char *form)
{
	return FAIL_AT(import->error, option->place, "cannot read %s; write it as in %s",
		       option->name, form);
}

/* A hexadecimal number of up to 256 bits, in which bit n is port n. NULL if it is none. */
static struct conf_node *translate_mask(const struct node_maker *maker, const char *text)
{
	struct conf_node *ports = conf_collection(maker->arena, CONF_LIST);

	text += strncasecmp(text, "0x", 2) ? 0 : 2;

	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	if (text[digits] || digits > 2 * CC_PORT_MASK_BYTES)
		return NULL;
	for (unsigned port = 0; port < 4 * digits; port++)
		if (strtoul((char[]){ text[digits - 1 - port / 4], 0 }, NULL, 16) >> port % 4 & 1)
			conf_append(ports, NULL, make_scalar(maker, "%u", port));
	return ports->count ? ports : make_scalar(maker, "none");
}

/* Takes one "SHIFT:MULTIPLIER" from the front. NULL if it is none. */
static struct conf_node *translate_delay(const struct node_maker *maker, const char **text)
{
	uint64_t shift, multiplier;

	return import_scan_pair(text, &shift, &multiplier)
		       ? make_scalar(maker, "%" PRIu64 ":%" PRIu64, shift, multiplier)
		       : NULL;
}

static bool add_switch_option(struct import *import, const struct switch_option *known,
			      struct conf_node *switches)
{
	static const char *const examples[] = { "15", "0x1fe", "0:0" };
	const struct opensm_option *option = import_take(import, known->name);
	struct node_maker maker = { import->arena, option ? option->place : switches->place };
	const char *text = option ? option->value : known->form == DELAY ? "0:0" : "0";
	struct conf_node *node = NULL;
	uint64_t number;

	if (known->form == MASK)
		node = translate_mask(&maker, text);
	else if (known->form == DELAY)
		node = translate_delay(&maker, &text);
	else if (import_number(text, UINT64_MAX, &number))
		node = make_scalar(&maker, "%" PRIu64, number);
	conf_append(switches, known->key, node);
	return node || !option || unreadable(import, option, examples[known->form]);
}

static bool add_table(struct import *import, struct conf_node *senders)
{
	const struct opensm_option *option = import_take(import, "cc_cct");

	for (const char *text = option ? option->value : ""; *text;) {
		struct node_maker maker = { import->arena, option->place };
		struct conf_node *entry = translate_delay(&maker, &text);

		if (!entry)
			return unreadable(import, option, "0:0,0:1,0:2");
		conf_append(make_member(&maker, senders, "table", CONF_LIST), NULL, entry);
	}
	return true;
}

static bool read_levels(struct import *import, struct level *levels)
{
	VEC_FOREACH (option, &import->options) {
		for (size_t i = 0; i < ARRAY_LENGTH(level_options); i++) {
			const char *text = option->value;
			uint64_t sl, value;

			if (strcmp(option->name, level_options[i][0]) != 0)
				continue;
			if (!import_scan_number(&text, &sl) || sl >= SERVICE_LEVELS ||
			    !import_number(text, UINT64_MAX, &value))
				return unreadable(import, option,
						  "\"SL VALUE\", with an SL up to 15");
			levels[sl].values[i] = value;
			levels[sl].places[i] = option->place;
		}
	}
	return true;
}

/* One override for all the SLs of `written` that are like the first. Returns the others. */
static unsigned add_override(struct node_maker maker, const struct level *levels, unsigned written,
			     struct conf_node *overrides)
{
	const struct level *level = &levels[__builtin_ctz(written)];
	struct conf_node *override = make_map(&maker);

	for (unsigned sl = 0; sl < SERVICE_LEVELS; sl++) {
		if (!(written >> sl & 1) ||
		    memcmp(levels[sl].values, level->values, sizeof(level->values)) != 0)
			continue;
		conf_append(make_member(&maker, override, "sl", CONF_LIST), NULL,
			    make_scalar(&maker, "%u", sl));
		written &= ~(1u << sl);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(level_options); i++) {
		maker.place = level->places[i];
		conf_append(override, level_options[i][1],
			    i ? make_scalar(&maker, "%" PRIu64, level->values[i])
			      : make_scalar(&maker, "%.0fus", (double)level->values[i] * 1.024));
	}
	conf_append(overrides, NULL, override);
	return written;
}

static bool add_settings(struct import *import, const struct node_maker *maker,
			 struct conf_node *root)
{
	uint64_t control = import_take_number(import, SWITCH_OPTION("control_map"), 0);
	unsigned written = import_take_number(import, SENDER_OPTION("control_map"), 0) & UINT16_MAX;
	struct conf_node *senders = make_member(maker, root, "senders", CONF_MAP);
	struct level levels[SERVICE_LEVELS] = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(switch_options); i++)
		if (control >> switch_options[i].control_bit & 1 &&
		    !add_switch_option(import, &switch_options[i],
				       make_member(maker, root, "switches", CONF_MAP)))
			return false;
	if (import_take_number(import, SENDER_OPTION("port_control"), 0) & 1)
		conf_append(senders, "per-sl", make_scalar(maker, "true"));
	if (!add_table(import, senders) || !read_levels(import, levels))
		return false;
	while (written)
		written = add_override(*maker, levels, written,
				       make_member(maker, root, "overrides", CONF_LIST));
	return true;
}

static void take_all(struct import *import)
{
	VEC_FOREACH (option, &import->options)
		option->taken |=
			!strncmp(option->name, SWITCH_OPTION(""), strlen(SWITCH_OPTION(""))) ||
			!strncmp(option->name, SENDER_OPTION(""), strlen(SENDER_OPTION("")));
	import_take(import, "cc_cct");
	import_take(import, "cc_max_outstanding_mads");
}

bool import_congestion(struct import *import)
{
	const struct opensm_option *vendor = import_take(import, "mlnx_congestion_control");
	struct node_maker maker = { import->arena };
	struct conf_node *root = make_map(&maker);

	take_all(import);
	if (vendor && !strcmp(vendor->value, "2"))
		import_note(import, IMPORT_WARNING, vendor->place,
			    "%s: not translated, since it switches on the vendor's own scheme; "
			    "`congestion: {enabled: true}` sets up the standard one",
			    vendor->name);
	if (!import_take_flag(import, "congestion_control", false))
		return true;
	conf_append(root, "enabled", make_scalar(&maker, "true"));
	conf_append(root, "profile", make_scalar(&maker, "manual"));
	return add_settings(import, &maker, root) &&
	       import_section(import, &congestion_section, root, &import->policy->congestion);
}
