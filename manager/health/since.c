#include "manager/health/since.h"

#include <string.h>
#include <time.h>

static bool parse_age(const char *text, usec_t *age)
{
	static const struct {
		const char *name;
		unsigned seconds;
	} units[] = { { "s", 1 }, { "m", 60 }, { "min", 60 }, { "h", 3600 }, { "d", 86400 } };
	char *unit;
	double count = strtod(text, &unit);

	for (size_t i = 0; unit != text && count >= 0 && count < 1e7 && i < ARRAY_LENGTH(units);
	     i++)
		if (!strcmp(unit, units[i].name)) {
			*age = count * units[i].seconds * SECONDS;
			return true;
		}
	return false;
}

bool since_parse(const char *text, usec_t now, usec_t *since)
{
	static const char *const forms[] = { "%FT%T", "%F %T", "%FT%R", "%F %R", "%F", "%T", "%R" };
	time_t today = now / SECONDS;

	if (parse_age(text, since)) {
		*since = now - *since;
		return true;
	}
	for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
		struct tm parts, zone = { 0 };

		localtime_r(&today, &parts);
		parts.tm_hour = parts.tm_min = parts.tm_sec = 0;

		char *rest = strptime(text, forms[i], &parts);
		double fraction = rest && *rest == '.' ? strtod(rest, &rest) : 0;
		const char *end = rest && *rest ? strptime(rest, "%z", &zone) : rest;

		if (!end || *end)
			continue;

		int month = parts.tm_mon; /* which moves on if it lacks the day */
		parts.tm_isdst = -1;
		*since = (*rest ? timegm(&parts) - zone.tm_gmtoff : mktime(&parts)) * SECONDS +
			 (usec_t)(fraction * SECONDS);
		return parts.tm_mon == month;
	}
	return false;
}
