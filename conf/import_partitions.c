/* OpenSM's partitions.conf:
 *
 *	name=pkey, flag, flag=value : member=full, member, ... ;
 */
#include "base/text.h"
#include "conf/import.h"
#include "conf/import_drafts.h"
#include "conf/import_nodes.h"

#include <ctype.h>
#include <unistd.h>

#define USUAL_FILE "/etc/opensm/partitions.conf"
enum { MAX_SCOPE = 15 };

struct parser {
	struct import *import;
	struct place place;
	bool allow_both, qos;
	struct drafts drafts;

	/* The definition being read, from its colon to its semicolon. */
	struct draft *draft;
	struct group_flags flags;
	unsigned membership;
};

#define PARSE_FAIL(parser, ...) FAIL_AT((parser)->import->error, (parser)->place, __VA_ARGS__)

/* Takes NAME or NAME=VALUE off the front of *rest. The value is "" if there is none. */
static char *next_item(char **rest, const char *separators, char **value)
{
	char *item = strsep(rest, separators), *name = text_trim(strsep(&item, "="));

	*value = item ? text_trim(item) : name + strlen(name);
	return name;
}

/* OpenSM takes any start of a word for the word. */
static bool abbreviates(const char *text, const char *word)
{
	return *text && !strncmp(text, word, strlen(text));
}

static unsigned parse_membership(struct parser *parser, const char *text)
{
	if (abbreviates(text, "full"))
		return MEMBER_FULL;
	if (abbreviates(text, "both"))
		return parser->allow_both ? MEMBER_BOTH : MEMBER_FULL;
	if (!abbreviates(text, "limited"))
		import_note(parser->import, IMPORT_IMPORTANT, parser->place,
			    "\"%.80s\" is taken for limited, as OpenSM takes any word but full and "
			    "both",
			    text);
	return MEMBER_LIMITED;
}

static void parse_group_flag(struct parser *parser, const char *name, const char *value,
			     struct group_flags *flags)
{
	struct multicast_policy *group = &flags->group;
	uint64_t number;
	bool valid = import_number(value, UINT32_MAX, &number);

	if (valid && abbreviates(name, "mtu") && number >= MTU_256 && number <= MTU_4096)
		group->mtu = number;
	else if (valid && abbreviates(name, "rate") && number <= RATE_CODE_HIGHEST &&
		 rate_code_mbps(number))
		group->rate_mbps = rate_code_mbps(number);
	else if (valid && abbreviates(name, "scope") && number && number <= MAX_SCOPE)
		flags->scopes |= 1u << number;
	else if (valid && abbreviates(name, "Q_Key"))
		group->qkey = number;
	else if (valid && abbreviates(name, "TClass") && number <= UINT8_MAX)
		group->traffic_class = number;
	else if (valid && abbreviates(name, "sl") && number < SERVICE_LEVELS)
		group->sl = number;
	else if (valid && abbreviates(name, "FlowLabel") && number <= MAX_FLOW_LABEL)
		group->flow_label = number;
	else if (*name)
		import_note(parser->import, IMPORT_IMPORTANT, parser->place,
			    "\"%.80s%s%.80s\" is left out: the flag is unknown, or its value is "
			    "out of range",
			    name, *value ? "=" : "", value);
}

static void apply_flags(struct parser *parser, bool ipoib)
{
	struct partition_policy *partition = &parser->draft->partition;
	uint8_t *sl = &parser->flags.group.sl;

	if (!parser->qos && *sl != SL_UNSET && *sl) {
		import_note(parser->import, IMPORT_WARNING, parser->place,
			    "sl=%u is left out, as OpenSM ignores it without \"qos TRUE\"", *sl);
		*sl = SL_UNSET;
	}
	partition->sl = *sl ? *sl : SL_UNSET;
	if (ipoib && !partition->ipoib.enabled)
		drafts_enable_ipoib(&parser->drafts, parser->draft, parser->flags);
}

static bool parse_head(struct parser *parser, char *head)
{
	char *value, *name = next_item(&head, ",", &value);
	const char *pkey_text = *value || !isdigit((unsigned char)*name) ? value : name;
	uint64_t pkey = 0;
	bool ipoib = false;

	if (*pkey_text && !import_number(pkey_text, UINT16_MAX, &pkey))
		return PARSE_FAIL(parser, "\"%.80s\" is not a P_Key; write one from 0x1 to 0xffff",
				  pkey_text);
	if (parser->drafts.all.count == MAX_PARTITIONS)
		return PARSE_FAIL(parser, "there are more than %d partitions", MAX_PARTITIONS - 1);
	parser->draft =
		drafts_open(&parser->drafts, pkey_text == name ? "" : name, pkey & PKEY_DEFAULT);
	parser->membership = MEMBER_LIMITED;
	parser->flags = (struct group_flags){ multicast_policy_defaults() };
	parser->flags.group.qkey = 0;
	while (head) {
		name = next_item(&head, ",", &value);
		if (abbreviates(name, "ipoib"))
			ipoib = true;
		else if (abbreviates(name, "indx0"))
			parser->draft->partition.index0 = true;
		else if (abbreviates(name, "defmember"))
			parser->membership = parse_membership(parser, value);
		else
			parse_group_flag(parser, name, value, &parser->flags);
	}
	apply_flags(parser, ipoib);
	return true;
}

static void parse_group(struct parser *parser, const char *address, char *rest)
{
	struct group_flags flags = parser->flags;
	struct multicast_policy *group = &flags.group;
	char *value;

	while (rest) {
		const char *name = next_item(&rest, ",", &value);

		parse_group_flag(parser, name, value, &flags);
	}

	bool valid = gid_parse(address, &group->mgid) && gid_is_multicast(group->mgid) &&
		     mgid_claim(&group->mgid, parser->draft->partition.pkey);
	if (mgid_is_ipoib(group->mgid))
		valid &= group->mtu == parser->flags.group.mtu &&
			 group->rate_mbps == parser->flags.group.rate_mbps;
	if (!valid || !drafts_add_group(&parser->drafts, parser->draft, flags))
		import_note(parser->import, IMPORT_WARNING, parser->place,
			    "group %.80s is left out, as OpenSM leaves it out: it is not "
			    "multicast, exists already, or is an IP group that differs from its "
			    "partition in P_Key, MTU or rate",
			    address);
}

/* The fabric may then never have had the partitions that the file describes. */
static void note_refused_word(struct parser *parser, const char *word)
{
	import_note(
		parser->import, IMPORT_IMPORTANT, parser->place,
		"\"%.80s\" is translated, but upstream OpenSM refuses it here, and then ignores "
		"the whole file; check that hosts may be isolated as the file says",
		word);
}

static bool parse_member(struct parser *parser, const char *name, const char *value)
{
	static const char *const words[][2] = {
		{ "ALL", "all" },
		{ "ALL_CAS", "all-hosts" },
		{ "ALL_SWITCHES", "all-switches" },
		{ "ALL_ROUTERS", "all-routers" },
		{ "SELF", "self" },
	};
	struct import *import = parser->import;
	struct host_selector selector = { 0 };
	uint64_t guid;

	if (!*name || !strcasecmp(name, "NONE"))
		return true;
	for (size_t i = 0; !selector.text && i < ARRAY_LENGTH(words); i++) {
		if (strncasecmp(name, words[i][0], strlen(name)) != 0)
			continue;
		host_selector_parse(import->arena, words[i][1], &selector, import->error);
		if (!abbreviates(name, words[i][0]))
			note_refused_word(parser, name);
	}
	if (!selector.text && import_number(name, UINT64_MAX - 1, &guid) && guid)
		selector = host_selector_of_guid(import->arena, guid);
	if (!selector.text)
		return PARSE_FAIL(parser,
				  "\"%.80s\" is neither a GUID nor a word such as ALL; check for a "
				  "missing semicolon before it",
				  name);
	draft_add_member(parser->draft, selector,
			 *value ? parse_membership(parser, value) : parser->membership);
	return true;
}

static bool parse_members(struct parser *parser, char *rest)
{
	while (rest) {
		bool is_group = !strncmp(rest + strspn(rest, " \t"), "mgid", strlen("mgid"));
		char *value, *name = next_item(&rest, is_group ? "," : ",:", &value);

		if (is_group) {
			parse_group(parser, value, rest);
			break;
		}
		if (!strcmp(name, "defmember")) {
			note_refused_word(parser, name);
			parser->membership = parse_membership(parser, value);
		} else if (!parse_member(parser, name, value)) {
			return false;
		}
	}
	return true;
}

static bool parse_line(struct parser *parser, char *line)
{
	line[strcspn(line, "#")] = '\0';
	while (line) {
		char *part = text_trim(strsep(&line, ";"));

		if (!parser->draft && *part) {
			char *head = strsep(&part, ":");

			if (!part)
				return PARSE_FAIL(parser,
						  "\"%.80s\" has no colon; a partition reads "
						  "name=pkey, flags : members ;",
						  head);
			if (!parse_head(parser, head))
				return false;
		}
		if (parser->draft && !parse_members(parser, part))
			return false;
		if (line)
			parser->draft = NULL;
	}
	return true;
}

static bool parse_file(struct parser *parser, const struct policy_source *source)
{
	struct draft *usual = drafts_open(&parser->drafts, "Default", PKEY_DEFAULT);
	bool blank = source_is_blank(source), parsed = true;

	/* What OpenSM starts from. A file without a definition is to it as no file. */
	if (blank)
		usual->partition.ipoib = default_partition().ipoib;
	draft_add_member(usual, (struct host_selector){ SELECT_ALL, "all" },
			 blank ? MEMBER_FULL : MEMBER_LIMITED);
	draft_add_member(usual, (struct host_selector){ SELECT_SELF, "self" }, MEMBER_FULL);
	FOR_EACH_LINE (line, source) {
		parser->place = line.place;
		parsed = parsed && parse_line(parser, line.text);
	}
	VEC_FOREACH (draft, &parser->drafts.all)
		POLICY_LIST_PUSH(&parser->import->partition_names, parser->import->arena,
				 (struct given_name){ draft->given_name, draft->partition.pkey });
	drafts_finish(&parser->drafts, &parser->import->policy->partitions);
	return parsed;
}

static void import_enforcement(struct import *import)
{
	const struct opensm_option *option = import_take(import, "part_enforce");
	bool off = option && !strcasecmp(option->value, "off");

	import->policy->partitioning.enforce =
		!import_take_flag(import, "no_partition_enforcement", false) && !off;
	if (option && !off && strcasecmp(option->value, "both") != 0)
		import_note(import, IMPORT_IMPORTANT, option->place,
			    "part_enforce %.80s: ibfm enforces partitions in both directions",
			    option->value);
}

bool import_partitions(struct import *import)
{
	struct parser parser = {
		.import = import,
		.drafts.arena = import->arena,
		.allow_both = import_take_flag(import, "allow_both_pkeys", false),
		.qos = import_take_flag(import, "qos", import->request.qos_policy),
	};
	const char *given = import->request.partitions;
	struct policy_source source;

	import_enforcement(import);
	if (!given && import->request.conf && !import_take(import, "partition_config_file") &&
	    !access(USUAL_FILE, F_OK))
		given = USUAL_FILE;
	if (!import_take_file(import, "partition_config_file", given, IMPORT_IMPORTANT, &source))
		return true;
	import->policy->partitioning.match_node_guids = false;
	return parse_file(&parser, &source);
}
