/* Nodes that lie. The input is a list of ways to tamper with the MADs that a real manager
 * receives while it brings a fabric up, and of MADs that it gets out of the blue. */
#include "tests/fuzz/fuzz.h"

enum { MOST_LIES = 16, MOST_INTRUSIONS = 8 };

static const char policy[] = "routing: {engine: updown}\n"
			     "partitions: [{name: blue, pkey: 0x10, ipoib: {}, full: [h1, h2]}]\n"
			     "partitioning: {enforce: true}\n"
			     "qos: {classes: [{name: bulk, share: 30%, match: [lustre]}]}\n"
			     "congestion: {enabled: true}\n"
			     "health: {interval: 1s, clear-counters: true, drain-budget: 1}\n";

/* Of the answers with this attribute, each `period`th from the `first`th on gets these bytes. */
struct lie {
	uint8_t attribute, first, period, offset;
	struct fuzz_input bytes;
	unsigned seen;
};

struct liar {
	struct transport_listener manager;
	bool in_smps;
	struct lie lies[MOST_LIES];
	unsigned count;
};

static bool applies(struct lie *lie, const struct mad_header *header)
{
	if (lie->attribute != (uint8_t)header->attribute || lie->seen++ < lie->first)
		return false;

	unsigned since = lie->seen - 1 - lie->first;
	return lie->period ? since % lie->period == 0 : since == 0;
}

static void tamper(void *context, const struct mad_message *message)
{
	struct liar *liar = context;
	struct mad_header header = mad_header_read(message->bytes);
	uint8_t mad[MAD_BYTES];

	memcpy(mad, message->bytes, sizeof(mad));
	for (struct lie *lie = liar->lies; lie < liar->lies + liar->count; lie++)
		if (mad_class_is_smp(header.class) == liar->in_smps && applies(lie, &header))
			memcpy(mad + lie->offset, lie->bytes.at,
			       MIN(lie->bytes.left, sizeof(mad) - lie->offset));
	liar->manager.received(liar->manager.context,
			       &(struct mad_message){ message->address, mad, sizeof(mad) });
}

static void read_lies(struct liar *liar, struct fuzz_input *input)
{
	liar->count = fuzz_byte(input) % (MOST_LIES + 1);
	for (struct lie *lie = liar->lies; lie < liar->lies + liar->count; lie++) {
		lie->attribute = fuzz_byte(input);
		lie->first = fuzz_byte(input);
		lie->period = fuzz_byte(input);
		lie->offset = fuzz_byte(input);
		lie->bytes = fuzz_bytes(input, fuzz_byte(input) % (SMP_DATA_BYTES + 1));
	}
}

/* A trap, an SMInfo request, a message from another manager, or whatever else the bytes make. */
static void intrude(struct liar *liar, struct fuzz_input *input)
{
	uint8_t mad[MAD_BYTES] = { 0 };
	struct mad_message message = { { .lid = fuzz_byte(input) }, mad, sizeof(mad) };
	struct fuzz_input bytes = fuzz_bytes(input, fuzz_byte(input) + 1u);

	memcpy(mad, bytes.at, bytes.left);
	message.address.qpn = !mad_class_is_smp(mad_header_read(mad).class);
	liar->manager.received(liar->manager.context, &message);
}

static void pass_presence(void *context, bool present)
{
	struct liar *liar = context;

	liar->manager.presence_changed(liar->manager.context, present);
}

static void run_with_lies(struct fuzz_input input, bool in_smps, usec_t duration)
{
	struct rig *rig = fuzz_rig(policy);
	struct transport *transport = rig->first->options.transport;
	struct liar liar = { transport->listener, in_smps };

	read_lies(&liar, &input);
	transport->listener = (struct transport_listener){ tamper, pass_presence, &liar };
	for (unsigned i = 0; i < MOST_INTRUSIONS && input.left; i++) {
		rig_run(rig, 200 * MILLISECONDS);
		intrude(&liar, &input);
	}
	rig_run(rig, duration);
	fuzz_finish(rig);
}

void fuzz_smps(struct fuzz_input input)
{
	run_with_lies(input, true, 1500 * MILLISECONDS);
}

/* Counters are judged by their differences, which takes several passes. */
void fuzz_gmp_answers(struct fuzz_input input)
{
	run_with_lies(input, false, 4 * SECONDS);
}
