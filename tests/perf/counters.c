#include "perf/counters.h"

#include "base/bytes.h"
#include "tests/support/test.h"

static void read_one(struct port_counters *port, enum counter counter, uint64_t value, usec_t now)
{
	struct reading reading = { .present = 1 << counter };

	reading.values[counter] = value;
	port_counters_update(port, &reading, now, now);
}

TEST(totals_survive_clearing_and_wrapping)
{
	struct port_counters port = { 0 };

	read_one(&port, SYMBOL_ERRORS, 60000, SECONDS);
	read_one(&port, SYMBOL_ERRORS, 7, 2 * SECONDS);
	ck_assert_uint_eq(port.totals[SYMBOL_ERRORS], 60007);
	ck_assert_uint_eq(port.errors->inherited, 60000);
	ck_assert_uint_eq(port_counters_recent(&port, PHYSICAL_COUNTERS, 2 * SECONDS), 7);

	read_one(&port, TRANSMIT_WORDS, UINT32_MAX - 9, 3 * SECONDS);
	read_one(&port, TRANSMIT_WORDS, 40, 5 * SECONDS);
	ck_assert_uint_eq(port.totals[TRANSMIT_WORDS], UINT32_MAX + UINT64_C(41));
	ck_assert_float_eq(port.history[0].transmit, 50.0f * WORD_BYTES / 2);
	free(port.errors);
}

TEST(a_counter_that_was_stuck_and_fell_was_cleared)
{
	struct port_counters port = { 0 };

	read_one(&port, TRANSMIT_WORDS, UINT32_MAX, SECONDS);
	ck_assert_uint_eq(port.saturated, 1 << TRANSMIT_WORDS);
	read_one(&port, TRANSMIT_WORDS, 5, 2 * SECONDS);
	ck_assert_uint_eq(port.totals[TRANSMIT_WORDS], UINT32_MAX + UINT64_C(5));
	ck_assert_uint_eq(port.saturated, 0);
}

/* Offsets as in the specification's PortCountersExtended. */
TEST(extended_errors_are_wide_and_never_stuck)
{
	uint8_t data[192] = { 0 };
	struct reading reading = { 0 };

	put_be64(data + 8, UINT64_C(1) << 40);
	put_be64(data + 72, 65535);
	put_be64(data + 168, UINT64_C(1) << 33);
	reading_add_extended(&reading, data, PORT_COUNTERS);
	ck_assert_uint_eq(reading.values[TRANSMIT_WORDS], UINT64_C(1) << 40);
	ck_assert_uint_eq(reading.values[SYMBOL_ERRORS], 65535);
	ck_assert_uint_eq(reading.values[TRANSMIT_WAIT], UINT64_C(1) << 33);
	ck_assert_uint_eq(reading_nearly_full(&reading), 0);
}

TEST(an_hourly_count_forgets)
{
	struct hourly hourly = { 0 };

	hourly_add(&hourly, SECONDS, 5);
	hourly_add(&hourly, HOUR / 2, 3);
	ck_assert_uint_eq(hourly_sum(&hourly, HOUR - SECONDS), 8);
	ck_assert_uint_eq(hourly_sum(&hourly, HOUR + SECONDS), 3);
	ck_assert_uint_eq(hourly_sum(&hourly, 100 * HOUR), 0);
}
