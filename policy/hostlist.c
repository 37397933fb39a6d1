#include "policy/hostlist.h"

#include "policy/pattern.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"

/* Of the name or range of names that starts here. */
static int item_length(const char *item)
{
	const char *at = item;

	for (bool within = false; *at && (within || !strchr(SEPARATORS, *at)); at++)
		within = *at == '[' || (within && *at != ']');
	return (int)(at - item);
}

static bool check_ranges(const char **cursor, double *count, size_t *longest)
{
	const char *start = *cursor;
	struct number_range range;
	double numbers = 0;
	int digits = 0;

	while (pattern_next_range(cursor, &range)) {
		if (range.low > range.high)
			return false;
		numbers += (double)(range.high - range.low + 1);
		digits = MAX(digits, snprintf(NULL, 0, "%0*" PRIu64, range.width, range.high));
	}
	*count *= numbers;
	*longest += digits;
	return **cursor == ']' && *cursor != start;
}

static bool check_item(const char *item, double *count, struct error *error)
{
	int length = item_length(item), shown = MIN(length, 80);
	size_t longest = 0;

	*count = 1;
	for (const char *at = item; at < item + length; at++) {
		if (*at == '[' ? !check_ranges(&at, count, &longest) : *at == ']')
			return FAIL(
				error,
				"\"%.*s\" has a broken range; write it as in \"gpu[001-128,200]\"",
				shown, item);
		if (iscntrl((unsigned char)*at))
			return FAIL(error, "the host \"%.*s\" goes on with a control character",
				    (int)MIN(at - item, shown), item);
		longest += *at != ']';
	}
	return longest <= HOSTLIST_MAX_NAME ||
	       FAIL(error, "\"%.*s\" is longer than a host's name can be, which is %d characters",
		    shown, item, HOSTLIST_MAX_NAME);
}

bool hostlist_check(const char *list, size_t *count, struct error *error)
{
	*count = 0;
	for (; *(list += strspn(list, SEPARATORS)); list += item_length(list)) {
		double names;

		if (!check_item(list, &names, error))
			return false;
		if ((double)*count + names > HOSTLIST_MAX_NAMES)
			return FAIL(error, "a job has at most %d hosts", HOSTLIST_MAX_NAMES);
		*count += (size_t)names;
	}
	return *count || FAIL(error, "the list of hosts is empty");
}

struct expansion {
	void (*visit)(void *context, const char *name);
	void *context;
	const char *end;
	char name[HOSTLIST_MAX_NAME + 1];
};

/* The name has `length` characters so far. As in Slurm, the last range runs fastest. */
static void expand(struct expansion *expansion, const char *rest, size_t length)
{
	struct number_range range;

	while (rest < expansion->end && *rest != '[')
		expansion->name[length++] = *rest++;
	if (rest == expansion->end) {
		expansion->name[length] = '\0';
		expansion->visit(expansion->context, expansion->name);
		return;
	}
	for (const char *after = strchr(rest, ']') + 1; pattern_next_range(&rest, &range);)
		for (uint64_t number = range.low; number <= range.high; number++)
			expand(expansion, after,
			       length + snprintf(expansion->name + length,
						 sizeof(expansion->name) - length, "%0*" PRIu64,
						 range.width, number));
}

void hostlist_each(const char *list, void (*visit)(void *context, const char *name), void *context)
{
	struct expansion expansion = { visit, context };

	for (; *(list += strspn(list, SEPARATORS)); list = expansion.end) {
		expansion.end = list + item_length(list);
		expand(&expansion, list, 0);
	}
}
