/* Congestion control: one switch for most sites, and every setting for those who want it. */
#include "conf/qos_values.h"
#include "conf/sections.h"

#include <math.h>

enum { THRESHOLD_MAX = 15, USUAL_TABLE_ENTRIES = 128 };

#define TIMER_TICK_USEC 1.024

/* SHIFT:MULTIPLIER, or a number of packet times. */
static bool read_delay(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	uint64_t shift = 0, multiplier;

	if (!conf_expect_scalar(reader, node, "a delay, as in 2.5 or \"1:5\""))
		return false;
	if (!conf_parse_pair(node->text, ':', &shift, &multiplier)) {
		char *end;
		double delay = strtod(node->text, &end);

		if (*end || end == node->text || !isfinite(delay) || delay < 0)
			return CONF_FAIL(
				reader, node,
				"\"%.80s\" is not a delay; write packet times as in 2.5, or "
				"SHIFT:MULTIPLIER as in \"1:5\"",
				node->text);
		for (; delay != floor(delay) && shift < CCT_SHIFT_MAX; shift++)
			delay *= 2;
		if (delay != floor(delay))
			return CONF_FAIL(reader, node,
					 "an adapter cannot hold %.80s; give whole eighths",
					 node->text);
		multiplier = (uint64_t)fmin(delay, UINT32_MAX);
	}
	if (shift > CCT_SHIFT_MAX || multiplier > CCT_MULTIPLIER_MAX)
		return CONF_FAIL(
			reader, node,
			"%.80s is out of range; keep the shift within %d and the multiplier "
			"within %d",
			node->text, CCT_SHIFT_MAX, CCT_MULTIPLIER_MAX);
	*(uint16_t *)value = cct_entry(shift, multiplier);
	return true;
}

static struct conf_node *write_delay(struct conf_writer *writer,
				     UNUSED const struct conf_field *field, const void *value)
{
	uint16_t entry = *(const uint16_t *)value;

	return conf_scalar(writer->arena, "%u:%u", cct_shift(entry), entry & CCT_MULTIPLIER_MAX);
}

static bool read_table(struct conf_reader *reader, const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	if (node->kind != CONF_LIST || !node->count)
		return CONF_FAIL(reader, node,
				 "a table is a list of delays; write one as in [0, 0.5, 1]");
	if (node->count > CCT_MAX_ENTRIES)
		return CONF_FAIL(reader, node, "this table has %zu entries; the limit is %d",
				 node->count, CCT_MAX_ENTRIES);

	uint16_t *entries = ARENA_NEW(reader->arena, uint16_t, node->count);
	unsigned index = 0;

	CONF_FOREACH (item, node) {
		if (!read_delay(reader, field, item, &entries[index]))
			return false;
		if (index && cct_delay(entries[index]) < cct_delay(entries[index - 1]))
			return CONF_FAIL(
				reader, item,
				"the table falls at index %u, from a delay of %g to %g, so "
				"congestion would speed senders up; make it rise",
				index, cct_delay(entries[index - 1]), cct_delay(entries[index]));
		index++;
	}
	if (cct_delay(entries[0]))
		conf_warn(reader, node->place,
			  "the first delay is not 0, so senders never reach their full rate");
	if (index > USUAL_TABLE_ENTRIES)
		conf_warn(reader, node->place,
			  "this table has %u entries, and many adapters hold %d; those are left as "
			  "they are",
			  index, USUAL_TABLE_ENTRIES);
	*(struct cc_table *)value = (struct cc_table){ entries, index, node->place.line };
	return true;
}

static struct conf_node *write_table(struct conf_writer *writer, const struct conf_field *field,
				     const void *value)
{
	const struct cc_table *table = value;
	struct conf_node *list = conf_collection(writer->arena, CONF_LIST);

	for (unsigned i = 0; i < table->count; i++)
		conf_append(list, NULL, write_delay(writer, field, &table->entries[i]));
	return table->count ? list : NULL;
}

/* Ticks are longer than microseconds, so they survive being printed as those. */
static const struct conf_field timer_field = { .type = &conf_duration,
					       .size = sizeof(usec_t),
					       .max = (uint64_t)(UINT16_MAX * TIMER_TICK_USEC +
								 0.25) };

static bool read_timer(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	usec_t usec;

	if (!conf_duration.read(reader, &timer_field, node, &usec))
		return false;
	*(uint16_t *)value = lround((double)usec / TIMER_TICK_USEC);
	return true;
}

static struct conf_node *write_timer(struct conf_writer *writer,
				     UNUSED const struct conf_field *field, const void *value)
{
	usec_t usec = lround(*(const uint16_t *)value * TIMER_TICK_USEC);

	return conf_duration.write(writer, &timer_field, &usec);
}

static const struct conf_field port_numbers = { .type = &conf_ranges,
						.max = CC_PORT_MASK_BYTES * 8 - 1 };

static bool read_ports(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	struct cc_ports *ports = value;
	struct qos_ranges ranges = { 0 };

	ports->kind = strcasecmp(node->text, "hosts") ? CC_PORTS_LISTED : CC_PORTS_HOST_FACING;
	if (ports->kind == CC_PORTS_LISTED && strcasecmp(node->text, "none") != 0 &&
	    !conf_ranges.read(reader, &port_numbers, node, &ranges))
		return false;
	VEC_FOREACH (range, &ranges)
		for (unsigned port = range->first; port <= range->last; port++)
			cc_mask_add(ports->mask, port);
	return true;
}

static struct conf_node *write_ports(struct conf_writer *writer,
				     UNUSED const struct conf_field *field, const void *value)
{
	const struct cc_ports *ports = value;
	struct qos_range runs[CC_PORT_MASK_BYTES * 8 / 2];
	struct qos_ranges ranges = { runs };

	if (ports->kind != CC_PORTS_LISTED)
		return ports->kind ? conf_scalar(writer->arena, "hosts") : NULL;
	for (unsigned port = 0; port <= port_numbers.max; port++) {
		if (!cc_mask_has(ports->mask, port))
			continue;
		if (!port || !cc_mask_has(ports->mask, port - 1))
			runs[ranges.count++] = (struct qos_range){ port };
		runs[ranges.count - 1].last = port;
	}
	return ranges.count ? conf_ranges.write(writer, &port_numbers, &ranges)
			    : conf_scalar(writer->arena, "none");
}

static const struct conf_type delay_type = { "DELAY", read_delay, write_delay };
static const struct conf_type table_type = { "[DELAY, ...]", read_table, write_table };
static const struct conf_type timer_type = { "DURATION", read_timer, write_timer };
static const struct conf_type ports_type = { "hosts|none|RANGES", read_ports, write_ports };

#define SWITCH(member) CONF_AT(struct cc_switch_policy, member)

static const struct conf_field switch_fields[] = {
	{ "threshold", &conf_optional, SWITCH(threshold), .item = &conf_number,
	  .max = THRESHOLD_MAX,
	  .doc = "How short a queue counts as congested, from 1 (only a long one) to 15. 0 marks "
		 "nothing." },
	{ "marking-rate", &conf_optional, SWITCH(marking_rate), .item = &conf_number,
	  .doc = "The mean number of packets between two marks." },
	{ "packet-size", &conf_optional, SWITCH(packet_size), .item = &conf_number,
	  .max = UINT8_MAX,
	  .doc = "Packets smaller than this many times 64 bytes are not marked." },
	{ "victim-ports", &ports_type, SWITCH(victim_ports),
	  .doc = "Ports that mark even while they lack credits: those that face hosts, unless the "
		 "profile is manual." },
	{ "starved-ports", &ports_type, SWITCH(starved_ports),
	  .doc = "Ports that hold credits back from a congesting host that has no congestion "
		 "control." },
	{ "starvation-threshold", &conf_optional, SWITCH(starvation_threshold),
	  .item = &conf_number, .max = THRESHOLD_MAX,
	  .doc = "When they do so, on the scale of threshold." },
	{ "starvation-delay", &conf_optional, SWITCH(starvation_delay), .item = &delay_type,
	  .doc = "For how long, as an entry of a table." },
	{ 0 },
};

#define SENDER(member) CONF_AT(struct cc_sender_policy, member)

enum { SELECTING_ROWS = 4 };

/* An override takes every row; `senders`, those after the selecting ones. */
static const struct conf_field sender_fields[] = {
	{ "hosts", &conf_hosts, SENDER(hosts), .doc = "The senders that it applies to." },
	{ "class", &conf_list, CONF_LIST_AT(struct cc_sender_policy, classes), .item = &conf_text,
	  .doc = "The traffic classes that it applies to." },
	{ "sl", &conf_ranges, SENDER(sls), .max = SERVICE_LEVELS - 1,
	  .doc = "Further service levels that it applies to." },
	{ "enabled", &conf_optional, SENDER(enabled), .item = &conf_flag,
	  .doc = "With false, this traffic ignores marks." },
	{ "timer", &conf_optional, SENDER(timer), .item = &timer_type,
	  .doc = "How often a sender steps back towards its full rate; up to 67ms." },
	{ "increase", &conf_optional, SENDER(increase), .item = &conf_number, .max = UINT8_MAX,
	  .doc = "How many entries of the table each mark moves it on." },
	{ "minimum-index", &conf_optional, SENDER(minimum_index), .item = &conf_number,
	  .max = UINT8_MAX, .doc = "The entry that it never steps back beyond: a standing limit." },
	{ "log-threshold", &conf_optional, SENDER(trigger_threshold), .item = &conf_number,
	  .max = UINT8_MAX, .doc = "The entry at which the adapter notes the flow in its log." },
	{ "per-sl", &conf_optional, SENDER(per_sl), .item = &conf_flag,
	  .doc = "Slows all of a port's traffic on the SL, not just the marked queue pair." },
	{ "table", &table_type, SENDER(table),
	  .doc = "A literal table that never falls, of up to 1024 delays. Each is the wait after a "
		 "packet in packet times, as in 2.5, or SHIFT:MULTIPLIER, as in \"1:5\"." },
	{ 0 },
};

static bool check_override(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct cc_sender_policy *override = object;
	unsigned levels = 0;

	if (conf_member(node, "hosts") && !override->hosts.count)
		return CONF_FAIL(reader, conf_at(node, "hosts"), "this names no host; name some");
	VEC_FOREACH (name, &override->classes) {
		const struct qos_class *class = qos_class_named(&reader->policy->qos, *name);

		if (!class && strcasecmp(*name, "default") != 0)
			return CONF_FAIL(reader, conf_at(node, "class"),
					 "there is no class \"%.80s\"; list it under qos", *name);
		levels |= 1 << (class ? class->sl : 0);
	}
	for (unsigned sl = 0; override->sls.count && sl < SERVICE_LEVELS; sl++)
		levels |= (unsigned)qos_ranges_hold(override->sls, sl) << sl;
	if (levels && (override->table.count || override->per_sl.given))
		return CONF_FAIL(
			reader, conf_at(node, override->table.count ? "table" : "per-sl"),
			"a port has one such setting for all classes; give it in an override "
			"without class and sl");
	override->other_levels = levels ? ~levels : 0;
	return true;
}

static const struct conf_section switch_section = { .fields = switch_fields };
static const struct conf_section sender_section = { .fields = sender_fields + SELECTING_ROWS };
static const struct conf_section override_section = { sender_fields, .check = check_override };

#define AT(member) CONF_AT(struct congestion_policy, member)

static const struct conf_field fields[] = {
	{ "enabled", &conf_optional, AT(enabled), .item = &conf_flag,
	  .doc = "With true, every node that has congestion control is set up; with false, it is "
		 "switched off everywhere. Without this key, nothing is touched." },
	{ "hosts", &conf_hosts, AT(hosts),
	  .doc = "Only these senders take part, as for a trial. All switches mark." },
	{ "profile", &conf_choice, AT(profile),
	  .choices = (const char *const[]){ "balanced", "gentle", "firm", "manual", NULL },
	  .doc = "What is derived. balanced holds 64 senders to one receiver; gentle marks later "
		 "and less; firm holds 256 and recovers more slowly; manual derives nothing." },
	{ "fan-in", &conf_number, AT(fan_in), .min = 2, .max = CC_MAX_FAN_IN,
	  .doc = "The most senders to one receiver that table and timer are made for." },
	{ "switches", &conf_struct, AT(switches), .section = &switch_section,
	  .doc = "Settings in place of the derived ones, for every switch." },
	{ "senders", &conf_struct, AT(senders), .section = &sender_section,
	  .doc = "The same, for every sender and service level." },
	{ "overrides", &conf_list, CONF_LIST_AT(struct congestion_policy, overrides),
	  .item = &conf_struct, .section = &override_section,
	  .doc = "The same, for some hosts or classes. Where several apply, the later one wins." },
	{ 0 },
};

static bool check_congestion(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct congestion_policy *policy = object;

	if (conf_member(node, "hosts") && !policy->hosts.count)
		return CONF_FAIL(reader, conf_at(node, "hosts"),
				 "this names no host; name some, or write enabled: false");
	if (policy->overrides.count > CC_MAX_OVERRIDES)
		return CONF_FAIL(reader, conf_at(node, "overrides"),
				 "there are %zu overrides; the limit is %d",
				 policy->overrides.count, CC_MAX_OVERRIDES);
	if (!policy->enabled.given && node->count > (conf_member(node, "profile") != NULL))
		conf_warn(reader, node->place,
			  "these settings reach no node; add enabled: true to use them");
	return true;
}

const struct conf_section congestion_section = { .fields = fields, .check = check_congestion };
