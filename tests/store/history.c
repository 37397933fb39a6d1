#include "store/history.h"

#include "control/command.h"
#include "tests/support/test.h"

struct reader {
	struct history_search search;
	struct history *history;
	json_t *all;
	size_t pages;
	bool is_done;
};

static void take_page(struct history_search *search, json_t *events)
{
	struct reader *reader = CONTAINER_OF(search, struct reader, search);

	ck_assert_uint_le(json_array_size(events), HISTORY_PAGE);
	json_array_extend(reader->all, events);
	json_decref(events);
	reader->pages++;
	reader->is_done = !search->next;
	if (search->next)
		history_search(reader->history, search);
}

static void add(struct history *history, int from, int to, bool is_fault)
{
	for (int n = from; n < to; n++) {
		json_auto_t *event = json_pack("[i]", n);

		history_add(history, n, is_fault, event);
	}
}

TEST(a_flood_of_commands_pushes_no_fault_out_and_all_come_in_pages)
{
	struct clock clock;
	struct inline_workers workers;

	clock_init_virtual(&clock);
	inline_workers_init(&workers, &clock, MILLISECONDS);

	struct history *history = history_open(NULL, &clock, &workers.workers);
	struct reader reader = { { .until = 3500, .limit = 2495, .done = take_page },
				 history,
				 json_array() };

	add(history, 0, 2500, true);
	for (int half = 0; half < 2; half++) {
		add(history, 2500 + half * 50600, 2500 + (half + 1) * 50600, false);
		clock_advance(&clock, SECONDS);
	}
	history_search(history, &reader.search);
	clock_advance(&clock, SECONDS);
	ck_assert(reader.is_done);
	ck_assert_uint_eq(reader.pages, 3);
	ck_assert_uint_eq(json_array_size(reader.all), 2495);
	FOR_EACH_JSON (event, reader.all)
		REQUIRE(json_integer_value(json_array_get(event, 0)) == (json_int_t)at_event + 5,
			"out of order");
	json_decref(reader.all);
	history_close(history);
	clock_free(&clock);
}

TEST(pages_add_up_to_one_result)
{
	char first[] = "{\"a\":[1,[2]]}\n", middle[] = "{\"a\":[\"]\"]}\n", last[] = "{\"a\":[]}\n";

	page_trim(first, true, false);
	page_trim(middle, false, false);
	page_trim(last, false, true);

	SCRATCH char *whole = xasprintf("%s%s%s", first, middle, last);
	ck_assert_str_eq(whole, "{\"a\":[1,[2],\"]\"]}\n");
}
