/* From the text that people write to GUIDs and selectors. */
#include "base/text.h"
#include "policy/hosts.h"
#include "policy/pattern.h"

#include <inttypes.h>

enum { GUID_DIGITS = 16, SHORTEST_DECIMAL_GUID = 12 };

static const char decimal_digits[] = "0123456789", hex_digits[] = "0123456789abcdefABCDEF";

static bool consists_of(const char *text, const char *characters)
{
	return !text[strspn(text, characters)];
}

bool guid_parse(const char *text, uint64_t *guid)
{
	char digits[GUID_DIGITS + 1];
	size_t length = strlen(text), used = 0;

	if (!strncasecmp(text, "0x", 2))
		return text_to_u64(text, guid);
	/* Tools that rewrite YAML turn 0x... into decimal. Sixteen digits could be either. */
	if (consists_of(text, decimal_digits) && *text != '0')
		return length >= SHORTEST_DECIMAL_GUID && length != GUID_DIGITS &&
		       text_to_u64(text, guid);
	for (; *text && used < GUID_DIGITS; text++)
		if (*text != ':')
			digits[used++] = *text;
	digits[used] = '\0';
	if (*text || used != GUID_DIGITS || !consists_of(digits, hex_digits))
		return false;
	*guid = strtoull(digits, NULL, 16);
	return true;
}

static bool parse_guid_range(const char *text, struct host_selector *selector)
{
	char *dash;

	selector->kind = SELECT_GUID_RANGE;
	selector->guid = strtoull(text, &dash, 16);
	return *dash == '-' && guid_parse(dash + 1, &selector->last_guid) &&
	       selector->guid <= selector->last_guid;
}

static void split_off_port(struct arena *arena, struct host_selector *selector)
{
	const char *text = selector->text, *colon = strrchr(text, ':');
	uint64_t port;

	selector->pattern = text;
	if (!colon || !text_to_u64(colon + 1, &port) || !port || port > MAX_PORTS)
		return;
	selector->port = port;
	selector->pattern = arena_printf(arena, "%.*s", (int)(colon - text), text);
}

bool host_selector_parse(struct arena *arena, const char *text, struct host_selector *selector,
			 struct error *error)
{
	static const char *const words[] = {
		[SELECT_ALL] = "all",
		[SELECT_HOSTS] = "all-hosts",
		[SELECT_SWITCHES] = "all-switches",
		[SELECT_ROUTERS] = "all-routers",
		[SELECT_SELF] = "self",
	};

	*selector = (struct host_selector){ .kind = SELECT_GUID, .text = text };
	if (guid_parse(text, &selector->guid))
		return selector->guid || FAIL(error, "0 is not a GUID; `ibstat` shows a port's");
	if (!strncasecmp(text, "0x", 2) && parse_guid_range(text, selector))
		return true;
	if (!strncasecmp(text, "0x", 2) ||
	    (strlen(text) == GUID_DIGITS && consists_of(text, decimal_digits)))
		return FAIL(
			error,
			"\"%.80s\" is not a clear GUID; write 0x and up to 16 hexadecimal digits",
			text);
	selector->kind = SELECT_PATTERN;
	for (size_t kind = SELECT_ALL; kind < ARRAY_LENGTH(words); kind++)
		if (!strcasecmp(text, words[kind]))
			selector->kind = kind;
	split_off_port(arena, selector);
	return pattern_check(selector->pattern, error);
}

struct host_selector host_selector_of_guid(struct arena *arena, uint64_t guid)
{
	return (struct host_selector){ .kind = SELECT_GUID,
				       .guid = guid,
				       .text = arena_printf(arena, "0x%016" PRIx64, guid) };
}
