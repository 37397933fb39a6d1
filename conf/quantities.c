/* Amounts with units, which people write in place of InfiniBand's codes. */
#include "conf/schema.h"

#include <math.h>

#define LIFETIME_UNIT_USEC 4.096

struct unit {
	const char *name;
	double factor;
	bool printed;
};

struct quantity {
	const char *example;
	struct unit units[12]; /* those that are printed go from large to small */
};

static const struct quantity durations = {
	"a duration, such as 200ms, 10s, 5min or 1h",
	{ { "d", 86400e6, true },
	  { "h", 3600e6, true },
	  { "min", 60e6, true },
	  { "s", 1e6, true },
	  { "ms", 1e3, true },
	  { "us", 1, true },
	  { "m", 60e6 },
	  { "sec", 1e6 } },
};
static const struct quantity seconds = {
	"whole seconds, such as 60s or 5min",
	{ { "h", 3600, true }, { "min", 60, true }, { "s", 1, true }, { "m", 60 }, { "sec", 1 } },
};
static const struct quantity percents = { "a percentage, such as 30%", { { "%", 100, true } } };
static const struct quantity rates = {
	"a rate, such as 100Gb/s",
	{ { "Gb/s", 1e3, true }, { "Gbps", 1e3 }, { "Gbit/s", 1e3 }, { "Gb", 1e3 }, { "G", 1e3 } },
};
static const struct quantity mtus = {
	"256, 512, 1024, 2048 or 4096",
	{ { "", 1 }, { "B", 1 }, { "K", 0x1p10 }, { "KB", 0x1p10 }, { "KiB", 0x1p10 } },
};

static bool read_amount(struct conf_reader *reader, const struct quantity *quantity,
			const struct conf_node *node, double *amount)
{
	if (!conf_expect_scalar(reader, node, quantity->example))
		return false;

	char *end;
	*amount = strtod(node->text, &end);
	if (end == node->text || end != node->text + strspn(node->text, "0123456789."))
		return CONF_FAIL(reader, node, "cannot read \"%.80s\"; give %s", node->text,
				 quantity->example);
	end += strspn(end, " ");
	for (const struct unit *unit = quantity->units; unit->name; unit++)
		if (!strcasecmp(end, unit->name) || (!*end && *amount == 0)) {
			*amount *= unit->factor;
			return *amount < 0x1p53 ||
			       CONF_FAIL(reader, node, "%.80s is too large; give %s", node->text,
					 quantity->example);
		}
	return CONF_FAIL(reader, node, "\"%.80s\" has %s unit; give %s", node->text,
			 *end ? "the wrong" : "no", quantity->example);
}

static struct conf_node *write_amount(struct arena *arena, const struct quantity *quantity,
				      double amount)
{
	const struct unit *unit = quantity->units;

	while (unit[1].printed &&
	       (fmod(amount, unit->factor) != 0 || (amount == 0 && strcmp(unit->name, "s") != 0)))
		unit++;
	return conf_scalar(arena, "%.16g%s", amount / unit->factor, unit->name);
}

static bool read_quantity(struct conf_reader *reader, const struct conf_field *field,
			  const struct conf_node *node, void *value)
{
	const struct quantity *quantity = field->type->detail;
	double amount;

	if (!read_amount(reader, quantity, node, &amount))
		return false;

	uint64_t number = llround(amount);
	if (field_allows(field, number))
		return field_store(field, value, number);
	return CONF_FAIL(
		reader, node, "%.80s is out of range; give at %s %s", node->text,
		number < field->min ? "least" : "most",
		write_amount(reader->arena, quantity,
			     (double)(number < field->min ? field->min : field_highest(field)))
			->text);
}

static struct conf_node *write_quantity(struct conf_writer *writer, const struct conf_field *field,
					const void *value)
{
	uint64_t number = get_sized(value, field->size);

	if (!field_allows(field, number) || number > INT64_MAX)
		return NULL;
	return write_amount(writer->arena, field->type->detail, (double)number);
}

const struct conf_type conf_duration = { "DURATION", read_quantity, write_quantity, &durations };
const struct conf_type conf_seconds = { "DURATION", read_quantity, write_quantity, &seconds };
const struct conf_type conf_percent = { "PERCENT", read_quantity, write_quantity, &percents };

static struct conf_node *lifetime_node(struct arena *arena, uint64_t exponent)
{
	double usec = ldexp(LIFETIME_UNIT_USEC, (int)exponent);

	if (usec >= 1e6)
		return conf_scalar(arena, "%.*fs", usec < 1e7, usec / 1e6);
	return conf_scalar(arena, "%.0f%s", usec >= 1e3 ? usec / 1e3 : usec,
			   usec >= 1e3 ? "ms" : "us");
}

static bool read_lifetime(struct conf_reader *reader, const struct conf_field *field,
			  const struct conf_node *node, void *value)
{
	uint64_t longest = field->max ? field->max : LONGEST_LIFETIME;
	double usec;

	if (!read_amount(reader, &durations, node, &usec))
		return false;

	uint64_t exponent = lround(log2(fmax(usec / LIFETIME_UNIT_USEC, 1)));
	if (usec > 0 && exponent >= field->min && exponent <= longest)
		return field_store(field, value, exponent);
	return CONF_FAIL(reader, node, "%.80s is out of range; give %s to %s", node->text,
			 lifetime_node(reader->arena, field->min)->text,
			 lifetime_node(reader->arena, longest)->text);
}

static struct conf_node *write_lifetime(struct conf_writer *writer, const struct conf_field *field,
					const void *value)
{
	uint64_t exponent = get_sized(value, field->size);

	if (exponent < field->min || exponent > (field->max ? field->max : LONGEST_LIFETIME))
		return NULL;
	return lifetime_node(writer->arena, exponent);
}

const struct conf_type conf_lifetime = { "LIFETIME", read_lifetime, write_lifetime };

static bool read_rate(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	double mbps;

	if (!read_amount(reader, &rates, node, &mbps))
		return false;

	uint32_t nearest = rate_code_mbps(
		rate_code_at_most((uint32_t)fmin(mbps, UINT32_MAX), RATE_CODE_HIGHEST));
	if (nearest && nearest == mbps)
		return field_store(field, value, nearest);
	return CONF_FAIL(reader, node,
			 "%.80s is not a rate that InfiniBand has; give one such as %gGb/s",
			 node->text, nearest / 1e3);
}

static struct conf_node *write_rate(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	uint64_t mbps = get_sized(value, field->size);

	return mbps ? write_amount(writer->arena, &rates, (double)mbps) : NULL;
}

const struct conf_type conf_rate = { "RATE", read_rate, write_rate };

static bool read_mtu(struct conf_reader *reader, const struct conf_field *field,
		     const struct conf_node *node, void *value)
{
	double bytes;

	if (!read_amount(reader, &mtus, node, &bytes))
		return false;
	if (mtu_from_bytes(bytes))
		return field_store(field, value, mtu_from_bytes(bytes));
	return CONF_FAIL(reader, node, "%.80s is not an MTU in bytes; give %s", node->text,
			 mtus.example);
}

static struct conf_node *write_mtu(struct conf_writer *writer, const struct conf_field *field,
				   const void *value)
{
	uint64_t code = get_sized(value, field->size);

	return code >= MTU_256 && code <= MTU_4096 ? conf_integer(writer->arena, mtu_bytes(code))
						   : NULL;
}

const struct conf_type conf_mtu = { "MTU", read_mtu, write_mtu };
