/* Compares a record with a request, in the fields that the component mask names. */
#include "sa/layout.h"

#include "sa/ports.h"
#include "sa/selector.h"

#include <limits.h>

enum { MODIFIER_CAPABILITIES = 31, MODIFIER_CAPABILITIES2 = 30 };

/* A field of at most 32 bits. */
static uint32_t read_bits(const uint8_t *record, unsigned offset, unsigned bits)
{
	unsigned end = offset + bits;
	uint64_t value = 0;

	for (unsigned byte = offset / CHAR_BIT; byte < howmany(end, CHAR_BIT); byte++)
		value = value << CHAR_BIT | record[byte];
	return value >> (roundup(end, CHAR_BIT) - end) & ((UINT64_C(1) << bits) - 1);
}

static bool wide_field_matches(const struct field *field, const struct pattern *pattern,
			       const uint8_t *wanted, const uint8_t *have)
{
	if (field->match == MATCH_TEXT)
		return !strncmp((const char *)wanted, (const char *)have, field->bits / CHAR_BIT);
	if (field->match == MATCH_GID && gid_is_local(pattern->subnet, gid_read(wanted)))
		return gid_read(wanted).guid == gid_read(have).guid;
	return !memcmp(wanted, have, field->bits / CHAR_BIT);
}

static bool field_matches(const struct field *field, unsigned index, unsigned offset,
			  const struct pattern *pattern, const uint8_t *record)
{
	unsigned byte = offset / CHAR_BIT;

	if (field->bits > 32)
		return wide_field_matches(field, pattern, pattern->record + byte, record + byte);

	uint32_t wanted = read_bits(pattern->record, offset, field->bits);
	uint32_t have = read_bits(record, offset, field->bits);
	switch (field->match) {
	case MATCH_LID:
		return port_with_lid(pattern->subnet, wanted) ==
		       port_with_lid(pattern->subnet, have);
	case MATCH_PKEY:
		return same_partition(wanted, have);
	case MATCH_MTU:
	case MATCH_RATE:
	case MATCH_LIFETIME:
		return !(pattern->mask << 1 >> index & 1) ||
		       selector_holds(QUANTITY_MTU + (field->match - MATCH_MTU),
				      pattern->record[byte], have);
	case MATCH_CAPABILITIES:
		return wanted ==
		       (pattern->modifier >> MODIFIER_CAPABILITIES & 1 ? have & wanted : have);
	case MATCH_CAPABILITIES2:
		return wanted ==
		       (pattern->modifier >> MODIFIER_CAPABILITIES2 & 1 ? have & wanted : have);
	default:
		return wanted == have;
	}
}

const struct field *layout_mismatch(const struct layout *layout, const struct pattern *pattern,
				    const uint8_t *record)
{
	unsigned offset = 0;

	for (unsigned i = 0; i < layout->field_count && pattern->mask >> i; i++) {
		const struct field *field = &layout->fields[i];

		if ((pattern->mask >> i & 1) && field->match != MATCH_ALWAYS &&
		    !field_matches(field, i, offset, pattern, record))
			return field;
		offset += field->bits;
	}
	return NULL;
}
