/* Scalars: flags, numbers, quantities with units, choices and text. */
#include "base/text.h"
#include "conf/files.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#define LIFETIME_UNIT_USEC 4.096
enum { LONGEST_LIFETIME = 31 };

static uint64_t load(const struct conf_field *field, const void *value)
{
	switch (field->size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)value;
	case sizeof(uint16_t):
		return *(const uint16_t *)value;
	case sizeof(uint32_t):
		return *(const uint32_t *)value;
	default:
		return *(const uint64_t *)value;
	}
}

static bool store(const struct conf_field *field, void *value, uint64_t number)
{
	if (field->size == sizeof(uint8_t))
		*(uint8_t *)value = number;
	else if (field->size == sizeof(uint16_t))
		*(uint16_t *)value = number;
	else if (field->size == sizeof(uint32_t))
		*(uint32_t *)value = number;
	else
		*(uint64_t *)value = number;
	return true;
}

static uint64_t highest(const struct conf_field *field)
{
	return field->max ? field->max : UINT64_MAX >> (64 - 8 * field->size);
}

static bool in_range(const struct conf_field *field, uint64_t number)
{
	return number >= field->min && number <= highest(field);
}

static bool read_flag(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	if (!conf_expect_scalar(reader, node, "true or false"))
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
		if (!strcasecmp(node->text, words[i]))
			return store(field, value, i % 2);
	return CONF_FAIL(reader, node, "\"%.80s\" is not a switch; write true or false",
			 node->text);
}

static struct conf_node *write_flag(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	uint64_t number = load(field, value);

	return number > 1 ? NULL : conf_scalar(writer->arena, number ? "true" : "false");
}

const struct conf_type conf_flag = { "true|false", read_flag, write_flag };

bool conf_read_number(struct conf_reader *reader, const struct conf_node *node, uint64_t min,
		      uint64_t max, uint64_t *number)
{
	const char *text = node->text;

	if (!conf_expect_scalar(reader, node, "a number"))
		return false;
	if (!text_to_u64(text, number))
		return CONF_FAIL(
			reader, node,
			"\"%.80s\" is not a whole number of up to 64 bits; write one as 16 or 0x10",
			text);
	/* YAML 1.1 reads 010 as eight, YAML 1.2 as ten, and its writer may have meant sixteen. */
	if (text[0] == '0' && isdigit((unsigned char)text[1]) && *number > 7)
		return CONF_FAIL(reader, node,
				 "%.80s could be octal, decimal or hexadecimal; drop the leading "
				 "zero, or start with 0x",
				 text);
	if (*number >= min && *number <= max)
		return true;
	if (!strncasecmp(text, "0x", 2))
		return CONF_FAIL(reader, node,
				 "%.80s is out of range; give 0x%" PRIx64 " to 0x%" PRIx64, text,
				 min, max);
	return CONF_FAIL(reader, node, "%.80s is out of range; give %" PRIu64 " to %" PRIu64, text,
			 min, max);
}

static bool read_number(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	uint64_t number;

	return conf_read_number(reader, node, field->min, highest(field), &number) &&
	       store(field, value, number);
}

static struct conf_node *write_number(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	uint64_t number = load(field, value);

	return in_range(field, number) ? conf_scalar(writer->arena, "%" PRIu64, number) : NULL;
}

static struct conf_node *write_hex(struct conf_writer *writer, const struct conf_field *field,
				   const void *value)
{
	uint64_t number = load(field, value);

	return in_range(field, number) ? conf_scalar(writer->arena, "0x%" PRIx64, number) : NULL;
}

const struct conf_type conf_number = { "NUMBER", read_number, write_number };
const struct conf_type conf_hex = { "NUMBER", read_number, write_hex };

static bool read_choice(struct conf_reader *reader, const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "one word"))
		return false;
	for (size_t i = 0; field->choices[i]; i++)
		if (!strcasecmp(node->text, field->choices[i]))
			return store(field, value, i);
	return CONF_FAIL(reader, node, "\"%.80s\" is not a choice for %s; %s", node->text,
			 field->key, conf_suggest(node->text, field->choices).text);
}

static struct conf_node *write_choice(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	for (size_t i = 0; field->choices[i]; i++)
		if (i == load(field, value))
			return conf_scalar(writer->arena, "%s", field->choices[i]);
	return NULL;
}

const struct conf_type conf_choice = { "WORD", read_choice, write_choice };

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
static const struct quantity sizes = {
	"a size, such as 512B, 64KiB or 10MB",
	{ { "GiB", 0x1p30, true },
	  { "MiB", 0x1p20, true },
	  { "KiB", 0x1p10, true },
	  { "B", 1, true },
	  { "GB", 1e9 },
	  { "MB", 1e6 },
	  { "kB", 1e3 } },
};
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
	if (in_range(field, number))
		return store(field, value, number);
	return CONF_FAIL(reader, node, "%.80s is out of range; give at %s %s", node->text,
			 number < field->min ? "least" : "most",
			 write_amount(reader->arena, quantity,
				      (double)(number < field->min ? field->min : highest(field)))
				 ->text);
}

static struct conf_node *write_quantity(struct conf_writer *writer, const struct conf_field *field,
					const void *value)
{
	uint64_t number = load(field, value);

	if (!in_range(field, number) || number > INT64_MAX)
		return NULL;
	return write_amount(writer->arena, field->type->detail, (double)number);
}

const struct conf_type conf_duration = { "DURATION", read_quantity, write_quantity, &durations };
const struct conf_type conf_seconds = { "DURATION", read_quantity, write_quantity, &seconds };
const struct conf_type conf_percent = { "PERCENT", read_quantity, write_quantity, &percents };
const struct conf_type conf_size = { "SIZE", read_quantity, write_quantity, &sizes };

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
		return store(field, value, exponent);
	return CONF_FAIL(reader, node, "%.80s is out of range; give %s to %s", node->text,
			 lifetime_node(reader->arena, field->min)->text,
			 lifetime_node(reader->arena, longest)->text);
}

static struct conf_node *write_lifetime(struct conf_writer *writer, const struct conf_field *field,
					const void *value)
{
	uint64_t exponent = load(field, value);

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
		return store(field, value, nearest);
	return CONF_FAIL(reader, node,
			 "%.80s is not a rate that InfiniBand has; give one such as %gGb/s",
			 node->text, nearest / 1e3);
}

static struct conf_node *write_rate(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	uint64_t mbps = load(field, value);

	return mbps ? write_amount(writer->arena, &rates, (double)mbps) : NULL;
}

const struct conf_type conf_rate = { "RATE", read_rate, write_rate };

static bool read_mtu(struct conf_reader *reader, const struct conf_field *field,
		     const struct conf_node *node, void *value)
{
	double bytes;

	if (!read_amount(reader, &mtus, node, &bytes))
		return false;
	for (unsigned code = MTU_256; code <= MTU_4096; code++)
		if (bytes == mtu_bytes(code))
			return store(field, value, code);
	return CONF_FAIL(reader, node, "%.80s is not an MTU in bytes; give %s", node->text,
			 mtus.example);
}

static struct conf_node *write_mtu(struct conf_writer *writer, const struct conf_field *field,
				   const void *value)
{
	uint64_t code = load(field, value);

	return code >= MTU_256 && code <= MTU_4096
		       ? conf_scalar(writer->arena, "%u", mtu_bytes(code))
		       : NULL;
}

const struct conf_type conf_mtu = { "MTU", read_mtu, write_mtu };

static bool read_real(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	char *end;
	double number = strtod(node->text, &end);

	if (!conf_expect_scalar(reader, node, "a number"))
		return false;
	if (*end || end == node->text || !isfinite(number))
		return CONF_FAIL(reader, node,
				 "\"%.80s\" is not a number; write one as 0.5 or 1e-12",
				 node->text);
	if (number < (double)field->min || number > (double)highest(field))
		return CONF_FAIL(reader, node, "%.80s is out of range; give %" PRIu64 " to %g",
				 node->text, field->min, (double)highest(field));
	*(double *)value = number;
	return true;
}

static struct conf_node *write_real(struct conf_writer *writer, const struct conf_field *field,
				    const void *value)
{
	double number = *(const double *)value;

	return number >= (double)field->min ? conf_scalar(writer->arena, "%.15g", number) : NULL;
}

const struct conf_type conf_real = { "NUMBER", read_real, write_real };

static bool read_text(struct conf_reader *reader, UNUSED const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "some text"))
		return false;
	if (strlen(node->text) >= PATH_MAX)
		return CONF_FAIL(reader, node, "this text is too long; keep it under %d bytes",
				 PATH_MAX);
	*(const char **)value = arena_strdup(reader->arena, node->text);
	return true;
}

static struct conf_node *write_text(struct conf_writer *writer,
				    UNUSED const struct conf_field *field, const void *value)
{
	const char *text = *(const char *const *)value;

	return text ? conf_scalar(writer->arena, "%s", text) : NULL;
}

const struct conf_type conf_text = { "TEXT", read_text, write_text };

static bool read_path(struct conf_reader *reader, const struct conf_field *field,
		      const struct conf_node *node, void *value)
{
	if (!conf_expect_scalar(reader, node, "the name of a file") ||
	    !read_text(reader, field, node, value))
		return false;
	*(const char **)value = conf_files_locate(reader->files, node->place.file, node->text);
	return true;
}

const struct conf_type conf_path = { "FILE", read_path, write_text };
