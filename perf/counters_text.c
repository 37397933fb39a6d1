/* A node's error counters as they are stored: words of the form PORT:WHAT=NUMBER,NUMBER...
 *
 *	6:symbol_errors=TOTAL,LAST[,PERIOD,BUCKET...]	a counter, and its last hour
 *	6:downs_seen=PERIOD,BUCKET...
 *	6:times=ERRED,INHERITED_AT,INHERITED		in seconds
 *	6:unread=0					never read; all other ports were
 *
 * A counter that is not named is zero. A word that is not known is passed over. */
#include "perf/counters.h"

#include <inttypes.h>

enum { HOURLY_NUMBERS = 1 + HOUR_BUCKETS, MOST_NUMBERS = 2 + HOURLY_NUMBERS };

static void write_hourly(FILE *out, const struct hourly *hourly)
{
	fprintf(out, "%u", hourly->newest);
	for (int i = 0; i < HOUR_BUCKETS; i++)
		fprintf(out, ",%u", hourly->buckets[i]);
}

static void write_port(FILE *out, const struct port_counters *port, unsigned number)
{
	const struct port_errors *errors = port->errors;

	FOR_EACH_COUNTER (i, ERROR_COUNTERS) {
		if (!port->totals[i])
			continue;
		fprintf(out, " %u:%s=%" PRIu64 ",%" PRIu64, number, counter_key(i), port->totals[i],
			port->last[i]);
		if (errors && errors->risen[i].newest) {
			fputc(',', out);
			write_hourly(out, &errors->risen[i]);
		}
	}
	if (errors && errors->downs_seen.newest) {
		fprintf(out, " %u:downs_seen=", number);
		write_hourly(out, &errors->downs_seen);
	}
	if (errors && (errors->erred_at || errors->inherited))
		fprintf(out, " %u:times=%" PRId64 ",%" PRId64 ",%u", number,
			errors->erred_at / SECONDS, errors->inherited_at / SECONDS,
			errors->inherited);
	if (!port->known)
		fprintf(out, " %u:unread=0", number);
}

char *node_counters_text(const struct node_counters *node)
{
	char *text;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));

	fprintf(out, "%u", node->port_count);
	for (unsigned i = 0; i < node->port_count; i++)
		write_port(out, &node->ports[i], i + 1);
	fclose(out);
	return text;
}

static struct hourly hourly_from(const uint64_t *numbers)
{
	struct hourly hourly = { .newest = numbers[0] };

	for (int i = 0; i < HOUR_BUCKETS; i++)
		hourly.buckets[i] = numbers[1 + i];
	return hourly;
}

static void take_word(struct port_counters *port, const char *what, const uint64_t *numbers)
{
	FOR_EACH_COUNTER (i, ERROR_COUNTERS) {
		if (strcmp(what, counter_key(i)) != 0)
			continue;
		port->totals[i] = numbers[0];
		port->last[i] = numbers[1];
		if (numbers[2])
			port_counters_errors(port)->risen[i] = hourly_from(numbers + 2);
	}
	if (!strcmp(what, "downs_seen"))
		port_counters_errors(port)->downs_seen = hourly_from(numbers);
	if (!strcmp(what, "unread"))
		port->known = 0;
	if (!strcmp(what, "times")) {
		port_counters_errors(port)->erred_at = (uint32_t)numbers[0] * SECONDS;
		port->errors->inherited_at = (uint32_t)numbers[1] * SECONDS;
		port->errors->inherited = numbers[2];
	}
}

static bool parse_word(struct node_counters *node, char *word)
{
	uint64_t numbers[MOST_NUMBERS] = { 0 };
	unsigned long number = strtoul(word, &word, 10);

	if (*word++ != ':' || !number || number > node->port_count)
		return false;

	const char *what = strsep(&word, "=");
	for (int i = 0; word && i < MOST_NUMBERS; i++)
		numbers[i] = strtoull(strsep(&word, ","), NULL, 10);
	take_word(&node->ports[number - 1], what, numbers);
	return true;
}

bool node_counters_parse(struct node_counters *node, const char *text, bool is_recent)
{
	SCRATCH char *copy = xstrdup(text);
	char *rest = copy;

	if (strtoul(strsep(&rest, " "), NULL, 10) != node->port_count)
		return false;
	/* FEC may never have been read, so its first reading is only ever a start. */
	for (unsigned i = 0; i < node->port_count; i++)
		node->ports[i].known = is_recent ? ERROR_COUNTERS & PORT_COUNTERS : 0;
	while (rest)
		if (!parse_word(node, strsep(&rest, " ")))
			return false;
	return true;
}
