#include "base/clock.h"
#include "base/random.h"
#include "tests/support/test.h"

struct alarm {
	struct timer timer;
	usec_t expected, fired;
};

static void ring(void *context)
{
	struct alarm *alarm = context;

	alarm->fired = clock_now(alarm->timer.clock);
}

TEST_SEEDS(timers_fire_at_their_last_deadline, 4)
{
	struct alarm alarms[100] = { 0 };
	struct random random = { seed };
	struct clock clock;

	clock_init_virtual(&clock);
	for (size_t i = 0; i < ARRAY_LENGTH(alarms); i++)
		timer_init(&alarms[i].timer, &clock, ring, &alarms[i]);
	for (int step = 0; step < 500; step++) {
		struct alarm *alarm = &alarms[random_below(&random, ARRAY_LENGTH(alarms))];
		usec_t delay = random_below(&random, 1000);

		alarm->expected = delay % 4 ? clock_now(&clock) + delay : 0;
		if (alarm->expected)
			timer_start(&alarm->timer, delay);
		else
			timer_stop(&alarm->timer);
	}
	clock_advance(&clock, 1 * SECONDS);
	for (size_t i = 0; i < ARRAY_LENGTH(alarms); i++)
		ck_assert_int_eq(alarms[i].fired, alarms[i].expected);
	clock_free(&clock);
}
