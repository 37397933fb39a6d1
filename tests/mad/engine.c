#include "mad/engine.h"
#include "tests/support/test.h"

/* A port that keeps what is sent, for the test to answer or not. */
struct bench {
	struct transport transport;
	struct clock clock;
	struct mad_engine *engine;
	VEC(struct sent_mad { uint8_t bytes[MAD_BYTES]; }) sent;
	unsigned outcomes[MAD_UNREACHABLE + 1];
	uint8_t attempts;
	bool may_set;
};

static int keep_sent(struct transport *transport, const struct mad_message *message,
		     UNUSED usec_t timeout)
{
	struct bench *bench = CONTAINER_OF(transport, struct bench, transport);
	struct sent_mad mad;

	memcpy(mad.bytes, message->bytes, MAD_BYTES);
	VEC_PUSH(&bench->sent, mad);
	return 0;
}

static struct bench *bench_create(void)
{
	static const struct transport_ops ops = { .send = keep_sent };
	struct bench *bench = NEW(struct bench);

	bench->transport.ops = &ops;
	clock_init_virtual(&bench->clock);
	bench->engine = mad_engine_create(&bench->transport, &bench->clock);
	return bench;
}

static void bench_destroy(struct bench *bench)
{
	mad_engine_destroy(bench->engine);
	clock_free(&bench->clock);
	VEC_FREE(&bench->sent);
	free(bench);
}

static void count_outcome(void *context, const struct mad_result *result)
{
	struct bench *bench = context;

	bench->outcomes[result->outcome]++;
	bench->attempts = result->attempts;
}

static void submit(struct bench *bench, uint8_t method, uint64_t peer)
{
	mad_submit(bench->engine,
		   &(struct mad_request){ .class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
					  .class_version = 1,
					  .method = method,
					  .attribute = UMAD_SM_ATTR_NODE_INFO,
					  .modifier = peer,
					  .peer = peer,
					  .route = &(struct directed_route){ 1, { 1 } },
					  .done = count_outcome,
					  .context = bench });
}

static void answer_with(struct bench *bench, size_t index, uint16_t status, size_t length)
{
	struct sent_mad mad = bench->sent.items[index];

	mad_make_response(mad.bytes, status);
	put_be32(mad.bytes + 8, 0x1234); /* the kernel's half of the TID */
	bench->transport.listener.received(
		bench->transport.listener.context,
		&(struct mad_message){ .bytes = mad.bytes, .length = length });
}

static void answer(struct bench *bench, size_t index)
{
	answer_with(bench, index, 0, MAD_BYTES);
}

TEST(a_silent_peer_holds_two_places_and_delays_no_other)
{
	struct bench *bench = bench_create();

	for (int i = 0; i < 20; i++)
		submit(bench, UMAD_METHOD_GET, 1);
	submit(bench, UMAD_METHOD_GET, 2);
	ck_assert_uint_eq(bench->sent.count, 3);
	ck_assert_uint_eq(mad_header_read(bench->sent.items[2].bytes).modifier, 2);
	answer(bench, 0);
	ck_assert_uint_eq(bench->sent.count, 4);
	bench_destroy(bench);
}

TEST(retries_back_off_and_end_in_a_timeout)
{
	struct bench *bench = bench_create();

	submit(bench, UMAD_METHOD_GET, 1);
	clock_advance(&bench->clock, 499 * MILLISECONDS);
	ck_assert_uint_eq(bench->sent.count, 2);
	clock_advance(&bench->clock, 900 * MILLISECONDS);
	ck_assert_uint_eq(bench->outcomes[MAD_TIMED_OUT], 0);
	clock_advance(&bench->clock, 1 * MILLISECONDS);
	ck_assert_uint_eq(bench->outcomes[MAD_TIMED_OUT], 1);
	ck_assert_uint_eq(bench->attempts, 4);
	bench_destroy(bench);
}

TEST(a_late_answer_counts_and_duplicate_and_malformed_ones_are_dropped)
{
	struct bench *bench = bench_create();

	submit(bench, UMAD_METHOD_GET, 1);
	clock_advance(&bench->clock, 250 * MILLISECONDS);
	answer_with(bench, 1, 0, 100);
	ck_assert_uint_eq(bench->outcomes[MAD_ANSWERED], 0);
	answer(bench, 0);
	ck_assert_uint_eq(bench->outcomes[MAD_ANSWERED], 1);
	answer(bench, 0);
	answer(bench, 1);
	ck_assert_uint_eq(bench->outcomes[MAD_ANSWERED], 1);
	ck_assert_uint_eq(mad_engine_counters(bench->engine)->unmatched, 2);
	ck_assert_uint_eq(mad_engine_counters(bench->engine)->malformed, 1);
	bench_destroy(bench);
}

TEST(a_busy_node_is_asked_again_later)
{
	struct bench *bench = bench_create();

	submit(bench, UMAD_METHOD_GET, 1);
	answer_with(bench, 0, UMAD_STATUS_BUSY, MAD_BYTES);
	ck_assert_uint_eq(bench->sent.count, 1);
	clock_advance(&bench->clock, 100 * MILLISECONDS);
	answer_with(bench, 1, UMAD_STATUS_INVALID_ATTR_VALUE, MAD_BYTES);
	ck_assert_uint_eq(bench->outcomes[MAD_REFUSED], 1);
	bench_destroy(bench);
}

static bool may_set(void *context)
{
	return ((struct bench *)context)->may_set;
}

TEST(mastership_gates_every_set)
{
	struct bench *bench = bench_create();

	submit(bench, UMAD_METHOD_SET, 1);
	clock_advance(&bench->clock, 0);
	ck_assert_uint_eq(bench->outcomes[MAD_UNREACHABLE], 1);

	mad_engine_allow_sets(bench->engine, true);
	mad_engine_guard_sets(bench->engine, may_set, bench);
	submit(bench, UMAD_METHOD_SET, 1);
	clock_advance(&bench->clock, 10 * SECONDS);
	ck_assert_uint_eq(bench->sent.count, 0);
	bench->may_set = true;
	mad_engine_resume_sets(bench->engine);
	ck_assert_uint_eq(bench->sent.count, 1);

	/* Its retry falls after the end of mastership. */
	mad_engine_allow_sets(bench->engine, false);
	clock_advance(&bench->clock, 10 * SECONDS);
	ck_assert_uint_eq(bench->sent.count, 1);
	ck_assert_uint_eq(bench->outcomes[MAD_UNREACHABLE], 2);
	bench_destroy(bench);
}

TEST(the_window_grows_to_its_limit_and_no_further)
{
	struct bench *bench = bench_create();

	for (uint64_t peer = 0; peer < 3000; peer++)
		submit(bench, UMAD_METHOD_GET, peer);
	ck_assert_uint_lt(bench->sent.count, 16);
	for (size_t index = 0; index < 2000; index++)
		answer(bench, index);
	ck_assert_uint_eq(bench->sent.count, 2000 + 64);
	mad_cancel(bench->engine, bench);
	clock_advance(&bench->clock, 10 * SECONDS);
	ck_assert_uint_eq(bench->outcomes[MAD_TIMED_OUT], 0);
	bench_destroy(bench);
}
