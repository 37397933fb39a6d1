#include "policy/host_names.h"

#include "policy/bindings.h"

#include <ctype.h>

enum { MAX_RANGE_DIGITS = 9 };

bool name_character_is_plain(char character)
{
	return isascii(character) && (isalnum(character) || strchr("-_.", character));
}

/* To scontrol, "all" is every host. */
bool host_name_is_plain(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!name_character_is_plain(*at))
			return false;
	return isalnum((unsigned char)*name) && strcasecmp(name, "all") != 0;
}

struct name adapter_host(const struct fabric *fabric, const struct node *node)
{
	struct name name = node_name(fabric, node);

	return node->type == NODE_CA && !node_is_aggregation(node) &&
			       host_name_is_plain(name.text) &&
			       description_names_a_host(node, node_description(fabric, node))
		       ? name
		       : (struct name){ "" };
}

uint64_t host_key(const char *name)
{
	struct name alone;

	snprintf(alone.text, sizeof(alone.text), "%.*s", (int)strcspn(name, "."), name);
	return hash_of_name(alone.text);
}

static int naturally(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* How many bytes come before the number that ends the name. */
static int stem_length(const char *name)
{
	int length = strlen(name);

	while (length && isdigit(name[length - 1]))
		length--;
	return length;
}

static bool follows(const char *name, const char *next)
{
	int stem = stem_length(name), digits = (int)strlen(name) - stem;
	char expected[sizeof(struct name) + 1];

	if (!stem || !digits || digits > MAX_RANGE_DIGITS)
		return false;
	snprintf(expected, sizeof(expected), "%.*s%0*ld", stem, name, digits,
		 strtol(name + stem, NULL, 10) + 1);
	return !strcmp(expected, next);
}

const char *hostlist_text(text_list *names, struct arena *arena)
{
	SCRATCH char *text = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));

	VEC_SORT(names, naturally);
	for (size_t first = 0, last = 0; first < names->count; first = ++last) {
		const char *name = names->items[first];
		int stem = stem_length(name);

		while (last + 1 < names->count &&
		       (!strcmp(names->items[last], names->items[last + 1]) ||
			follows(names->items[last], names->items[last + 1])))
			last++;
		if (first)
			fputc(',', out);
		if (!strcmp(names->items[last], name))
			fputs(name, out);
		else
			fprintf(out, "%.*s[%s-%s]", stem, name, name + stem,
				names->items[last] + stem);
	}
	fclose(out);
	return arena_strdup(arena, text);
}
