/* The reconciler with a kind of table whose blocks are one byte, in a node that the test plays. */
#include "mad/reconciler.h"
#include "tests/support/test.h"

enum { BLOCKS = 4 };

struct node {
	struct table table;
	uint8_t wanted[BLOCKS], held[BLOCKS];
	bool silent, forgetful;
	unsigned gets, sets, drifts;
	struct mad_request request; /* on its way, while `answer` runs */
	uint8_t sent[SMP_DATA_BYTES];
	struct timer answer;
};

static struct clock clock_;
static struct reconciler reconciler;
static usec_t audit_period;

static unsigned encode(void *record, unsigned block, struct mad_request *request, uint8_t *data)
{
	request->modifier = block;
	data[0] = ((struct node *)record)->wanted[block];
	return 1;
}

static void answer(void *record)
{
	struct node *node = record;
	struct mad_request request = node->request;
	uint8_t sent = node->sent[0], *held = &node->held[request.modifier];

	if (request.data && !node->silent && !node->forgetful)
		*held = sent;
	request.done(request.context,
		     &(struct mad_result){ .outcome = node->silent ? MAD_TIMED_OUT : MAD_ANSWERED,
					   .tag = request.tag,
					   .sent = &sent,
					   .mad = node->silent ? NULL : held,
					   .data = held });
}

static void submit(void *record, struct mad_request *request)
{
	struct node *node = record;

	ck_assert(!timer_running(&node->answer));
	node->request = *request;
	node->gets += !request->data;
	node->sets += request->data != NULL;
	if (request->data)
		memcpy(node->sent, request->data, request->data_length);
	timer_start(&node->answer, 1 * MILLISECONDS);
}

static usec_t failed(UNUSED void *record, UNUSED unsigned block,
		     UNUSED const struct mad_result *result)
{
	return 1 * SECONDS;
}

static void drifted(void *record, UNUSED unsigned block, UNUSED const uint8_t *data)
{
	((struct node *)record)->drifts++;
}

static void begin(void)
{
	static const struct table_kind kind = { 1,	1,	8 * SECONDS,	   encode,
						submit, failed, .drifted = drifted };

	clock_init_virtual(&clock_);
	audit_period = 0;
	reconciler = (struct reconciler){ &kind, NULL, &clock_, &audit_period };
	reconciler_init(&reconciler);
}

static void end(void)
{
	reconciler_free(&reconciler);
	clock_free(&clock_);
}

/* All of its blocks are to hold 7. */
static struct node *add_node(unsigned tasks)
{
	struct node *node = table_get(&reconciler, reconciler.tables.count, sizeof(*node));

	timer_init(&node->answer, &clock_, answer, node);
	memset(node->wanted, 7, BLOCKS);
	table_resize(&node->table, BLOCKS, BLOCK_UNKNOWN);
	for (unsigned block = 0; block < BLOCKS; block++)
		table_request(&node->table, block, tasks);
	table_start(&node->table);
	return node;
}

TEST(only_what_differs_is_written)
{
	begin();

	struct node *node = add_node(TASK_MEND);
	node->held[2] = 7;
	clock_advance(&clock_, 1 * SECONDS);
	ck_assert(node->gets == BLOCKS && node->sets == BLOCKS - 1);
	ck_assert_mem_eq(node->held, node->wanted, BLOCKS);
	end();
}

TEST(a_block_that_is_wanted_otherwise_under_its_set_is_written_again)
{
	begin();

	struct node *node = add_node(TASK_WRITE);
	ck_assert_int_eq(table_state(&node->table, 0), BLOCK_UNKNOWN);
	node->wanted[0] = 9;
	table_request(&node->table, 0, TASK_WRITE);
	clock_advance(&clock_, 1 * SECONDS);
	ck_assert(node->held[0] == 9 && node->sets == BLOCKS + 1);
	end();
}

TEST(a_silent_node_backs_off_and_is_not_waited_for)
{
	begin();

	struct node *silent = add_node(TASK_WRITE), *other = add_node(TASK_WRITE);
	silent->silent = true;
	clock_advance(&clock_, 10 * MILLISECONDS);
	ck_assert(reconciler_is_idle(&reconciler) && other->sets == BLOCKS);
	clock_advance(&clock_, 32 * SECONDS);
	ck_assert_uint_eq(silent->sets, 7); /* at 0, 1, 3, 7, 15, 23 and 31 s */
	ck_assert_int_eq(table_state(&silent->table, 0), BLOCK_UNKNOWN);

	silent->silent = false;
	clock_advance(&clock_, 8 * SECONDS);
	ck_assert_mem_eq(silent->held, silent->wanted, BLOCKS);
	ck_assert_uint_eq(silent->table.failures, 0);
	end();
}

TEST(the_audit_reads_each_block_once_a_period_and_bears_with_what_is_not_kept)
{
	begin();

	struct node *node = add_node(TASK_WRITE | TASK_CONFIRM);
	node->forgetful = true;
	clock_advance(&clock_, 100 * SECONDS);
	ck_assert(node->sets == BLOCKS && node->gets == BLOCKS);

	audit_period = 4 * SECONDS;
	clock_advance(&clock_, 8500 * MILLISECONDS);
	ck_assert(node->gets == 3 * BLOCKS && !node->drifts);
	node->held[1] = 3;
	clock_advance(&clock_, audit_period);
	ck_assert_uint_eq(node->drifts, 1);
	end();
}
