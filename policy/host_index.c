/* Finding the ports of a selector without trying every port. */
#include "policy/hosts.h"
#include "policy/pattern.h"

#include <inttypes.h>
#include <stdio.h>

struct entry {
	const char *name, *description;
	uint32_t port;
};

struct host_index {
	const struct fabric *fabric;
	VEC(struct entry) entries; /* by name, ignoring case */
	index_vec end_ports;
	struct arena arena;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order = strcasecmp(a->name, b->name);

	return order ? order : COMPARE(a->port, b->port);
}

struct host_index *host_index_create_described(const struct fabric *fabric,
					       const char *const *descriptions)
{
	struct host_index *index = NEW(struct host_index);

	index->fabric = fabric;
	FOR_EACH_ENDPOINT (port, fabric) {
		const struct node *node = port_node(fabric, port);
		struct entry entry = { .port = port_index(fabric, port) };

		VEC_PUSH(&index->end_ports, entry.port);
		/* A mapped name is copied, since it moves when the fabric gains a table. */
		entry.description = descriptions ? descriptions[entry.port]
						 : endpoint_description(fabric, port);
		if (!entry.description)
			continue;
		if (!descriptions)
			entry.description = arena_strdup(&index->arena, entry.description);
		entry.name = arena_strdup(&index->arena,
					  name_in_description(node, entry.description).text);
		VEC_PUSH(&index->entries, entry);
	}
	VEC_SORT(&index->entries, compare_entries);
	return index;
}

struct host_index *host_index_create(const struct fabric *fabric)
{
	return host_index_create_described(fabric, NULL);
}

void host_index_destroy(struct host_index *index)
{
	if (!index)
		return;
	VEC_FREE(&index->entries);
	VEC_FREE(&index->end_ports);
	arena_free(&index->arena);
	free(index);
}

/* The first entry whose name does not sort before `prefix`. */
static size_t lower_bound(const struct host_index *index, const char *prefix)
{
	size_t low = 0, high = index->entries.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcasecmp(index->entries.items[middle].name, prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void select_with_prefix(const struct host_index *index, const struct host_selector *selector,
			       const char *prefix, index_vec *ports)
{
	const char *pattern = selector->pattern;
	size_t length = strlen(prefix);
	bool whole = pattern_is_for_descriptions(pattern);

	for (size_t at = lower_bound(index, prefix); at < index->entries.count; at++) {
		const struct entry *entry = &index->entries.items[at];

		if (strncasecmp(entry->name, prefix, length) != 0)
			break;
		if (selector->port &&
		    selector->port != fabric_port(index->fabric, entry->port)->number)
			continue;
		if (pattern_matches(pattern, whole ? entry->description : entry->name))
			VEC_PUSH(ports, entry->port);
	}
}

static bool few_numbers(const char *ranges, size_t limit)
{
	struct number_range range;
	uint64_t count = 0;

	while (count <= limit && pattern_next_range(&ranges, &range))
		count += range.high - range.low + 1;
	return count && count <= limit;
}

/* Only names that start as the pattern does are tried. A short range counts as part of that start,
 * so a thousand tenants with a few "gpu[...]" each do not all look at every host. */
static void select_pattern(const struct host_index *index, const struct host_selector *selector,
			   index_vec *ports)
{
	const char *pattern = selector->pattern;
	int literal =
		pattern_is_for_descriptions(pattern) ? 0 : (int)pattern_literal_length(pattern);
	const char *ranges = pattern + literal;
	struct number_range range;
	struct name prefix;

	if (!literal || !few_numbers(ranges, index->entries.count / 4)) {
		snprintf(prefix.text, sizeof(prefix.text), "%.*s", literal, pattern);
		select_with_prefix(index, selector, prefix.text, ports);
		return;
	}
	while (pattern_next_range(&ranges, &range))
		for (uint64_t number = range.low; number <= range.high; number++) {
			snprintf(prefix.text, sizeof(prefix.text), "%.*s%0*" PRIu64, literal,
				 pattern, range.width, number);
			select_with_prefix(index, selector, prefix.text, ports);
		}
}

void host_select_guid(const struct fabric *fabric, const struct host_selector *selector,
		      index_vec *ports)
{
	uint64_t guid = fabric_current_guid(fabric, selector->guid);
	uint32_t found = fabric_find_end_port(fabric, guid);

	if (found != NO_INDEX) {
		VEC_PUSH(ports, found);
		return;
	}
	found = fabric_find_node(fabric, guid);
	if (found == NO_INDEX)
		return;

	const struct node *node = fabric_node(fabric, found);
	for (unsigned number = 0; number <= node->port_count; number++) {
		const struct port *port = node_port(fabric, node, number);

		if (port_is_end(fabric, port) && selector_picks(selector, fabric, port))
			VEC_PUSH(ports, port_index(fabric, port));
	}
}

/* The prefixes "gpu1" and "gpu12" both find gpu12. */
static void drop_repeats(index_vec *ports, size_t first)
{
	size_t kept = first;

	if (ports->count == first)
		return;
	index_sort(ports->items + first, ports->count - first, NULL);
	for (size_t at = first; at < ports->count; at++)
		if (at == first || ports->items[at] != ports->items[kept - 1])
			ports->items[kept++] = ports->items[at];
	ports->count = kept;
}

void host_index_select(const struct host_index *index, const struct host_selector *selector,
		       index_vec *ports)
{
	size_t first = ports->count;

	if (selector->kind == SELECT_PATTERN) {
		select_pattern(index, selector, ports);
		drop_repeats(ports, first);
	} else if (selector->kind == SELECT_GUID) {
		host_select_guid(index->fabric, selector, ports);
	} else {
		VEC_FOREACH (port, &index->end_ports)
			if (selector_picks(selector, index->fabric,
					   fabric_port(index->fabric, *port)))
				VEC_PUSH(ports, *port);
	}
}

static int compare_naturally(const void *left, const void *right, void *context)
{
	const struct fabric *fabric = context;
	const struct port *a = fabric_port(fabric, *(const uint32_t *)left);
	const struct port *b = fabric_port(fabric, *(const uint32_t *)right);
	int order = strverscmp(node_description(fabric, port_node(fabric, a)),
			       node_description(fabric, port_node(fabric, b)));

	return order ? order : COMPARE(a->guid, b->guid);
}

/* `ordered` is NULL if only the mask is wanted. */
static bool *resolve(const struct host_set *set, const struct host_index *index, index_vec *ordered)
{
	bool *taken = NEW_ARRAY(bool, index->fabric->ports.count);
	SCRATCH index_vec found = { 0 };

	FOR_EACH_SELECTOR (selector, set) {
		found.count = 0;
		host_index_select(index, selector, &found);
		if (ordered && found.count)
			qsort_r(found.items, found.count, sizeof(uint32_t), compare_naturally,
				(void *)index->fabric);
		VEC_FOREACH (port, &found) {
			if (ordered && !taken[*port])
				VEC_PUSH(ordered, *port);
			taken[*port] = true;
		}
	}
	return taken;
}

void host_set_resolve(const struct host_set *set, const struct host_index *index, index_vec *ports)
{
	free(resolve(set, index, ports));
}

bool *host_set_mask(const struct host_set *set, const struct host_index *index)
{
	return resolve(set, index, NULL);
}
