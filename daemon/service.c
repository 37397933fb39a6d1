#include "daemon/service.h"

#include "config.h"

#include <stdio.h>

#if HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#else
#define sd_notify(unset, text) ((void)(text))
#define sd_watchdog_enabled(unset, period) 0
#endif

enum { BEATS_PER_DEADLINE = 4 };

void service_notify(const char *format, ...)
{
	char text[256];

	FORMAT_ARGUMENTS(text, format);
	sd_notify(0, text);
}

static void beat(void *context)
{
	struct watchdog *watchdog = context;

	service_notify("WATCHDOG=1");
	timer_start(&watchdog->timer, watchdog->period);
}

void watchdog_start(struct watchdog *watchdog, struct clock *clock)
{
	uint64_t deadline = 0;

	timer_init(&watchdog->timer, clock, beat, watchdog);
	if (sd_watchdog_enabled(0, &deadline) <= 0)
		return;
	watchdog->period = (usec_t)deadline / BEATS_PER_DEADLINE;
	beat(watchdog);
}

void watchdog_stop(struct watchdog *watchdog)
{
	timer_stop(&watchdog->timer);
}
