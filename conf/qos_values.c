#include "conf/qos_values.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

bool conf_parse_pair(const char *text, char separator, uint64_t *first, uint64_t *second)
{
	char halves[2][32], between;
	int end = 0;

	return sscanf(text, " %31[0-9a-fA-FxX] %c %31[0-9a-fA-FxX] %n", halves[0], &between,
		      halves[1], &end) == 3 &&
	       !text[end] && between == separator && text_to_u64(halves[0], first) &&
	       text_to_u64(halves[1], second);
}

static bool read_range(struct conf_reader *reader, const struct conf_field *field,
		       const struct conf_node *node, struct qos_range *range)
{
	uint64_t most = field->max ? field->max : UINT64_MAX;

	if (!conf_parse_pair(node->text, '-', &range->first, &range->last)) {
		if (!conf_read_number(reader, node, field->min, most, &range->first))
			return false;
		range->last = range->first;
	}
	if (range->first > range->last)
		return CONF_FAIL(reader, node, "the range %.80s runs backwards; swap its ends",
				 node->text);
	if (range->first < field->min || range->last > most)
		return CONF_FAIL(reader, node,
				 "%.80s is out of range; keep within %" PRIu64 " to %" PRIu64,
				 node->text, field->min, most);
	return true;
}

static bool read_pkeys(struct conf_reader *reader, const struct conf_node *node,
		       struct qos_range *range)
{
	const struct partition_policy *named =
		partition_by_name(&reader->policy->partitions, node->text);

	if (named || !strcasecmp(node->text, "default")) {
		range->first = range->last = named ? named->pkey : PKEY_DEFAULT;
		range->name = arena_strdup(reader->arena, node->text);
		return true;
	}
	if (*node->text && !isdigit((unsigned char)*node->text))
		return CONF_FAIL(
			reader, node,
			"there is no partition \"%.80s\"; list it under partitions, or give "
			"its P_Key",
			node->text);
	if (!read_range(reader, &(struct conf_field){ .max = UINT16_MAX }, node, range))
		return false;
	if ((range->first ^ range->last) & PKEY_FULL_MEMBER)
		return CONF_FAIL(reader, node,
				 "%.80s crosses the membership bit; keep within 0x1-0x7fff",
				 node->text);
	range->first &= ~PKEY_FULL_MEMBER;
	range->last &= ~PKEY_FULL_MEMBER;
	return true;
}

static bool read_ranges(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	struct qos_ranges *ranges = value;

	ranges->count = conf_item_count(node);
	if (!ranges->count || ranges->count > QOS_MAX_RANGES)
		return CONF_FAIL(reader, node, "this list has %zu items; give 1 to %d",
				 ranges->count, QOS_MAX_RANGES);

	struct qos_range *next = ranges->items =
		ARENA_NEW(reader->arena, struct qos_range, ranges->count);
	FOR_EACH_ITEM (item, node)
		if (field->type == &conf_pkey_ranges ? !read_pkeys(reader, item, next++)
						     : !read_range(reader, field, item, next++))
			return false;
	return true;
}

static struct conf_node *range_node(struct arena *arena, const struct qos_range *range,
				    bool decimal)
{
	if (range->name)
		return conf_scalar(arena, "%s", range->name);
	if (range->first == range->last)
		return decimal ? conf_integer(arena, range->first)
			       : conf_scalar(arena, "0x%" PRIx64, range->first);
	return conf_scalar(arena, decimal ? "%" PRIu64 "-%" PRIu64 : "0x%" PRIx64 "-0x%" PRIx64,
			   range->first, range->last);
}

static struct conf_node *write_ranges(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	const struct qos_ranges *ranges = value;
	struct conf_node *list = conf_collection(writer->arena, CONF_LIST);

	VEC_FOREACH (range, ranges)
		conf_append(list, NULL,
			    range_node(writer->arena, range, field->type == &conf_ranges));
	return list->count > 1 ? list : list->first;
}

const struct conf_type conf_ranges = { "RANGES", read_ranges, write_ranges };
const struct conf_type conf_hex_ranges = { "RANGES", read_ranges, write_ranges };
const struct conf_type conf_pkey_ranges = { "PARTITIONS", read_ranges, write_ranges };
