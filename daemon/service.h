/* Telling systemd how the daemon is doing. Without systemd, these do nothing. */
#pragma once

#include "base/clock.h"

/* Its timer runs on the loop, so the watchdog notices when that stops turning. */
struct watchdog {
	struct timer timer;
	usec_t period;
};

void watchdog_start(struct watchdog *watchdog, struct clock *clock);
void watchdog_stop(struct watchdog *watchdog);

/* Sends an assignment of sd_notify(3), such as "READY=1". */
void service_notify(const char *format, ...) PRINTF_LIKE(1, 2);
