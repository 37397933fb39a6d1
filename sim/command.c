/* Reading the text commands of `ibfm-sim ctl`, which tests use too. */
#include "base/text.h"
#include "fabric/names.h"
#include "sim/verbs.h"

#include <inttypes.h>

enum { MAX_MILLISECONDS = 86400000, USAGE_WIDTH = 52 };

static bool parse_number(struct call *call, const char *word, uint64_t least, uint64_t most,
			 uint64_t *number)
{
	if (text_to_u64(word, number) && *number >= least && *number <= most)
		return true;
	return FAIL(call->error, "\"%s\" is not a number from %" PRIu64 " to %" PRIu64, word, least,
		    most);
}

/* NULL after the last. */
static const char *nth_name(const struct sim_verb *verb, unsigned n)
{
	return verb->names ? verb->names[n].name : n < SMA_COUNTERS ? sma_counter_name(n) : NULL;
}

static bool parse_name(struct call *call, const char *word, uint64_t *n)
{
	error_set(call->error, "\"%s\" is not one of:", word);
	for (*n = 0; nth_name(call->verb, *n); ++*n) {
		if (!strcasecmp(nth_name(call->verb, *n), word))
			return true;
		error_set(call->error, "%s%s %s", call->error->text, *n ? "," : "",
			  nth_name(call->verb, *n));
	}
	return false;
}

static bool parse_port(struct call *call, const char *word, bool external, bool cabled,
		       uint32_t *port)
{
	const struct fabric *fabric = call->sim->fabric;
	const struct node *node = fabric_node(fabric, call->node);
	struct node as_it_is = *node; /* it may have been given a profile */
	uint64_t number;

	as_it_is.vendor_id = sim_node(call->sim, call->node)->vendor_id;
	as_it_is.device_id = sim_node(call->sim, call->node)->device_id;
	if (panel_is_label(word)) {
		if (!fabric_resolve_label(fabric, &as_it_is, word, &number, call->error))
			return false;
	} else if (!parse_number(call, word, external || node->type != NODE_SWITCH,
				 node->port_count, &number)) {
		return FAIL(call->error, "%s has no such port: %s", node_label(fabric, node).text,
			    call->error->text);
	}
	*port = node->first_port + number;
	if (cabled && fabric_port(fabric, *port)->peer == NO_INDEX)
		return FAIL(call->error, "%s has no cable",
			    port_label(fabric, fabric_port(fabric, *port)).text);
	return true;
}

static bool parse_switch(struct call *call, const char *word, uint64_t *on)
{
	*on = !strcmp(word, "on");
	return *on || !strcmp(word, "off") ||
	       FAIL(call->error, "\"%s\" is neither on nor off", word);
}

static bool parse_rate(struct call *call, const char *word, struct link_rate *rate)
{
	*rate = (struct link_rate){ 0 };
	return !strcmp(word, "none") || link_rate_parse(word, rate) ||
	       FAIL(call->error, "\"%s\" is neither a rate, such as 1xQDR, nor none", word);
}

/* A time or a share, whose unit may be left out. */
static bool parse_measure(struct call *call, const char *word, bool is_time,
			  union argument *argument)
{
	const char *unit = is_time ? "ms" : "%";
	char *rest;
	double amount = strtod(word, &rest), most = is_time ? MAX_MILLISECONDS : 100;

	if (rest == word || (*rest && strcmp(rest, unit) != 0) || !(amount >= 0 && amount <= most))
		return FAIL(call->error, "\"%s\" is not a number from 0 to %.0f%s", word, most,
			    unit);
	if (is_time)
		argument->time = (usec_t)(amount * MILLISECONDS);
	else
		argument->share = amount / 100;
	return true;
}

static bool parse_argument(struct call *call, const char *kind, const char *word,
			   union argument *argument)
{
	static const struct field numbers[] = {
		{ "INDEX", .least = 1, .most = UINT16_MAX },
		{ "COUNT", .most = INT32_MAX },
		{ "LID", .least = 1, .most = LID_UNICAST_MAX },
		{ "EXIT", .most = UINT8_MAX },
		{ "SL", .most = 15 },
		{ "PROTECTION", .most = 3 },
		{ "LEASE", .most = UINT16_MAX },
		{ "ATTRIBUTE", .most = UINT16_MAX },
		{ "GUID", .least = 1, .most = UINT64_MAX },
	};

	if (!strcmp(kind, "NODE")) {
		bool found = fabric_resolve_node(call->sim->fabric, word, &call->node, call->error);

		argument->node = call->node;
		return found;
	}
	if (!strcmp(kind, "PORT"))
		return parse_port(call, word, call->verb->ports != ANY_PORT,
				  call->verb->ports == CABLED_PORT, &argument->port);
	if (!strcmp(kind, "on|off"))
		return parse_switch(call, word, &argument->number);
	if (!strcmp(kind, "RATE"))
		return parse_rate(call, word, &argument->rate);
	if (!strcmp(kind, "MS") || !strcmp(kind, "PERCENT"))
		return parse_measure(call, word, !strcmp(kind, "MS"), argument);
	if (!strcmp(kind, "NAME"))
		return parse_name(call, word, &argument->number);
	if (!strcmp(kind, "VERSION") || !strcmp(kind, "PSID")) {
		argument->text = word;
		return true;
	}
	if (!strcmp(kind, "GUID|none")) {
		call->says_none = !strcmp(word, "none");
		return call->says_none ||
		       parse_number(call, word, 0, UINT64_MAX, &argument->number);
	}
	if (!strcmp(kind, "TEXT")) {
		argument->text = word;
		return strlen(word) <= SMA_DESCRIPTION_BYTES ||
		       FAIL(call->error, "a description holds at most %d bytes",
			    SMA_DESCRIPTION_BYTES);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++)
		if (!strcmp(kind, numbers[i].name))
			return parse_number(call, word, numbers[i].least, numbers[i].most,
					    &argument->number);
	return parse_number(call, word, 0, UINT64_MAX, &argument->number);
}

static bool misused(const struct call *call)
{
	return FAIL(call->error, "usage: %s %s", call->verb->name, call->verb->usage);
}

static bool parse_arguments(struct call *call, const char *const *words)
{
	const struct fabric *fabric = call->sim->fabric;
	const char *usage = call->verb->usage;

	for (int i = 0; i < call->count; i++) {
		char kind[16];

		usage += strspn(usage, "[");
		if (!*usage)
			return misused(call);
		snprintf(kind, sizeof(kind), "%.*s", (int)strcspn(usage, "] "), usage);
		if (!parse_argument(call, kind, words[i], &call->arguments[i]))
			return false;
		usage += strlen(kind);
		usage += strspn(usage, "] ");
	}
	if (*usage && *usage != '[')
		return misused(call);
	return !call->verb->needs_switch || sim_node(call->sim, call->node)->type == SMA_SWITCH ||
	       FAIL(call->error, "%s is not a switch",
		    node_label(fabric, fabric_node(fabric, call->node)).text);
}

bool sim_command(struct sim *sim, int count, const char *const *words, FILE *out,
		 struct error *error)
{
	struct call call = {
		.sim = sim, .count = count - 1, .node = NO_INDEX, .out = out, .error = error
	};

	if (count < 1)
		return FAIL(error, "no command was given; try help");
	for (call.verb = sim_verbs; call.verb->name; call.verb++)
		if (!strcmp(call.verb->name, words[0]))
			return parse_arguments(&call, words + 1) &&
			       call.verb->run(&call, call.arguments);
	return FAIL(error, "there is no command \"%s\"; try help", words[0]);
}

void sim_command_help(FILE *out)
{
	for (const struct sim_verb *verb = sim_verbs; verb->name; verb++)
		fprintf(out, "  %s %-*s %s\n", verb->name, USAGE_WIDTH - (int)strlen(verb->name),
			verb->usage, verb->help);
}
