#include "manager/health/since.h"

#include "base/text.h"

#include <ctype.h>
#include <time.h>

#define DAY (86400 * SECONDS)
#define LONGEST_SPAN (36500 * DAY)
#define DIGITS "0123456789"

enum { EPOCH_DIGITS = 10 };

/* Moves the cursor past a word that is there, and the blanks after it. */
static bool skip_word(const char **cursor, const char *word)
{
	size_t length = strlen(word);

	if (strncasecmp(*cursor, word, length) != 0 || isalpha((unsigned char)(*cursor)[length]))
		return false;
	*cursor += length + strspn(*cursor + length, " ");
	return true;
}

static usec_t read_unit(const char **cursor)
{
	static const struct {
		usec_t span;
		const char *names[6];
	} units[] = {
		{ SECONDS, { "s", "sec", "secs", "second", "seconds" } },
		{ 60 * SECONDS, { "m", "min", "mins", "minute", "minutes" } },
		{ 3600 * SECONDS, { "h", "hr", "hrs", "hour", "hours" } },
		{ DAY, { "d", "day", "days" } },
		{ 7 * DAY, { "w", "week", "weeks" } },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
		for (const char *const *name = units[i].names; *name; name++)
			if (skip_word(cursor, *name))
				return units[i].span;
	return 0;
}

static bool read_span(const char **cursor, usec_t *span)
{
	double sum = 0;

	do {
		size_t length = strspn(*cursor, DIGITS ".");
		SCRATCH char *number = allocated(strndup(*cursor, length));
		char *end;
		double count = strtod(number, &end);

		*cursor += length + strspn(*cursor + length, " ");

		usec_t unit = read_unit(cursor);
		sum += count * unit;
		if (!length || *end || !unit || sum > LONGEST_SPAN)
			return false;
	} while (isdigit((unsigned char)**cursor));
	*span = sum;
	return true;
}

bool span_parse(const char *text, usec_t *span)
{
	struct tm parts = { 0 };
	size_t digits = strspn(text, DIGITS);
	const char *end = digits && digits < 5 && text[digits] == '-' && strlen(text + digits) == 9
				  ? strptime(text + digits + 1, "%T", &parts)
				  : NULL;

	if (!end || *end)
		return read_span(&text, span) && !*text;
	*span = strtol(text, NULL, 10) * DAY +
		((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * SECONDS;
	return true;
}

/* 2h, -2h, "2 hours ago", now, or Slurm's now-2hours. */
static bool parse_age(const char *text, usec_t *age)
{
	*age = 0;
	if (skip_word(&text, "now") && !*text)
		return true;
	text += *text == '-';
	if (span_parse(text, age))
		return true;
	return read_span(&text, age) && skip_word(&text, "ago") && !*text;
}

/* Slurm prints "1 Mar 14:30" and "Ystday 14:30" with SLURM_TIME_FORMAT=relative. */
static const char *read_day(const char *text, struct tm *parts, bool *has_year)
{
	static const char *const forms[] = { "%Y-%m-%d", "%Y/%m/%d", "%a %b %d", "%b %d", "%d %b" };
	bool was_yesterday = skip_word(&text, "yesterday") || skip_word(&text, "ystday");

	*has_year = true;
	if (was_yesterday || skip_word(&text, "today")) {
		parts->tm_mday -= was_yesterday;
		timegm(parts);
		return text;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		struct tm read = *parts;
		const char *rest = strptime(text, forms[i], &read);

		*has_year = forms[i][1] == 'Y';
		if (rest && (!*has_year || strspn(text, DIGITS) == 4)) {
			*parts = read;
			return rest + (*rest == 'T' || *rest == ' ' || *rest == '-');
		}
	}
	return NULL;
}

static const char *read_clock(const char *text, struct tm *parts)
{
	static const char *const forms[] = { "%I:%M:%S %p", "%I:%M %p", "%I %p", "%T", "%R" };

	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		struct tm read = *parts;
		const char *rest = strptime(text, forms[i], &read);

		if (rest) {
			*parts = read;
			return rest;
		}
	}
	return NULL;
}

/* `zone` is NULL for the local one. A month moves on if it lacks the day. */
static bool to_time(struct tm parts, const struct tm *zone, usec_t *time)
{
	int month = parts.tm_mon;

	parts.tm_isdst = -1;
	*time = (zone ? timegm(&parts) - zone->tm_gmtoff : mktime(&parts)) * SECONDS;
	return parts.tm_mon == month;
}

static bool parse_time(const char *text, usec_t now, usec_t *time)
{
	time_t today = now / SECONDS;
	struct tm parts, zone = { 0 };
	bool has_year;

	localtime_r(&today, &parts);
	parts.tm_hour = parts.tm_min = parts.tm_sec = 0;

	const char *after_day = read_day(text, &parts, &has_year);
	char *rest = (char *)(after_day && !*after_day
				      ? after_day
				      : read_clock(after_day ? after_day : text, &parts));
	if (!rest)
		return false;

	double fraction = *rest == '.' ? strtod(rest, &rest) : 0;
	bool has_zone = *rest;
	const char *end = rest + strspn(rest, " ");
	if (has_zone && !skip_word(&end, "utc"))
		end = strptime(end, "%z", &zone);
	if (!end || *end || fraction >= 1 || !to_time(parts, has_zone ? &zone : NULL, time))
		return false;
	if (*time > now && !(after_day && has_year)) {
		*(after_day ? &parts.tm_year : &parts.tm_mday) -= 1;
		to_time(parts, has_zone ? &zone : NULL, time);
	}
	*time += (usec_t)(fraction * SECONDS);
	return true;
}

bool since_parse(const char *given, usec_t now, usec_t *since)
{
	SCRATCH char *copy = xstrdup(given);
	const char *text = text_trim(copy), *digits = text + (*text == '@');

	if (parse_age(text, since)) {
		*since = now - *since;
		return true;
	}
	if (strlen(digits) == EPOCH_DIGITS && strspn(digits, DIGITS) == EPOCH_DIGITS) {
		*since = strtoll(digits, NULL, 10) * SECONDS;
		return true;
	}
	return parse_time(text, now, since);
}

static bool read_time(const char *text, usec_t now, usec_t *time, struct error *error)
{
	return since_parse(text, now, time) || FAIL(error,
						    "\"%.100s\" is no time; write one such as "
						    "10min, 2h, 14:30, \"yesterday 14:30\" or "
						    "2025-03-01T14:30:00",
						    text);
}

bool period_read(const json_t *arguments, usec_t now, struct period *period, struct error *error)
{
	const char *since = json_get_text(arguments, "since"),
		   *until = json_get_text(arguments, "until");

	if (*since && !read_time(since, now, &period->since, error))
		return false;
	/* That is what sacct gives as the end of a job that still runs. */
	if (!*until || !strcasecmp(until, "Unknown") || !strcasecmp(until, "None"))
		return true;
	if (!read_time(until, now, &period->until, error))
		return false;
	/* A time of day that is still to come today was taken for yesterday's. */
	if (period->until < period->since && strchr(until, ':') && !strpbrk(until, "-/") &&
	    isdigit((unsigned char)*until) && period->until + DAY > now)
		period->until += DAY;
	return !*since || period->since <= period->until ||
	       FAIL(error, "\"%.100s\" is after \"%.100s\"; --since must come before --until",
		    since, until);
}
