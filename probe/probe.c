#include "probe/probe.h"

#include "hardware/ask.h"
#include "mad/capture.h"
#include "mad/wire/port_info.h"
#include "probe/questions.h"

/* Longer than a manager waits, so that a broken promise shows as such. */
#define SHORTEST_WAIT SECONDS
#define BUSY_PAUSE (100 * MILLISECONDS)

enum {
	SAMPLES_AT_ONCE = 4,
	SILENCES = 2,
	BUSY_ANSWERS = 8,
	PERFORMANCE_PORT_SELECT = 1,
	CONGESTION_VERSION = 2
};

struct interview {
	struct probe *probe;
	struct recorded_kind *kind; /* NULL once there is none left for it */
	const struct port *end;
	struct question_cursor cursor;
	struct recorded_answer answer;
	unsigned silences, busy_answers;
	struct timer pause;
};

struct probe {
	struct probe_input input;
	recording kinds;
	size_t next_kind, left_out;
	struct timer start;
	struct interview interviews[SAMPLES_AT_ONCE];
};

/* Equal for nodes that should answer alike. */
static uint64_t identity_of(const struct fabric *fabric, const struct node *node,
			    const struct hardware *hardware)
{
	uint64_t parts[] = {
		node->type,
		node->vendor_id,
		node->device_id,
		node->revision,
		node->port_count,
		node->type == NODE_SWITCH &&
			fabric->switches.items[node->switch_index].enhanced_port0,
		hardware->adaptive,
		hash_bytes(hardware->firmware.version, sizeof(hardware->firmware.version)),
		hash_bytes(hardware->firmware.psid, PSID_BYTES),
	};

	return hash_bytes(parts, sizeof(parts));
}

static uint8_t first_cabled_port(const struct fabric *fabric, const struct node *node)
{
	FOR_EACH_PORT (port, fabric, node)
		if (port->peer != NO_INDEX)
			return port->number;
	return 0;
}

static void sort_in(struct probe *probe, struct map *numbers, uint32_t index)
{
	const struct fabric *fabric = probe->input.fabric;
	const struct node *node = fabric_node(fabric, index);
	uint32_t number = node->silent || !ask_port(fabric, node)
				  ? NO_INDEX
				  : map_number(numbers, identity_of(fabric, node,
								    &probe->input.hardware[index]));

	if (number >= RECORDING_MAX_KINDS) {
		probe->left_out++;
		return;
	}
	if (number == probe->kinds.count)
		VEC_PUSH(&probe->kinds, (struct recorded_kind){ node->type, node->port_count,
								first_cabled_port(fabric, node),
								node->device_id, node->vendor_id });
	VEC_PUSH(&probe->kinds.items[number].nodes, node->guid);
}

/* Switches come first, so that hosts cannot crowd them out. The own node comes last of its type,
 * since what it answers does not cross a cable. */
static void find_kinds(struct probe *probe)
{
	const struct fabric *fabric = probe->input.fabric;
	uint32_t own = fabric_port(fabric, fabric->manager_port)->node;
	SCRATCH uint32_t *ranks = NEW_ARRAY(uint32_t, fabric->nodes.count),
			 *order = index_sequence(fabric->nodes.count);
	SCRATCH_MAP(numbers);

	for (uint32_t i = 0; i < fabric->nodes.count; i++)
		ranks[i] = 2 * (fabric_node(fabric, i)->type != NODE_SWITCH) + (i == own);
	index_sort(order, fabric->nodes.count, ranks);
	for (size_t i = 0; i < fabric->nodes.count; i++)
		sort_in(probe, &numbers, order[i]);
}

static mad_done_fn take_answer;

static void ask(void *context)
{
	struct interview *interview = context;
	const struct probe_input *input = &interview->probe->input;
	const struct recorded_answer *question = &interview->answer;
	const struct port *end = interview->end;
	uint8_t selection[] = { [PERFORMANCE_PORT_SELECT] = interview->kind->link_port };
	struct mad_request request =
		ask_once(question->attribute, question->modifier, take_answer, interview);

	request.timeout = MIN(MAX(2 * port_info_response_time(end->info), SHORTEST_WAIT),
			      MAD_LONGEST_RESPONSE);
	request.peer = port_node(input->fabric, end)->guid;
	if (question->class == CLASS_SMP) {
		sm_submit(input->sm, request.peer, end->number, request);
		return;
	}
	request.class = question->class;
	request.class_version = 1;
	request.lid = end->lid;
	if (question->class == UMAD_CLASS_CONG_MGMT) {
		request.class_version = CONGESTION_VERSION;
		request.key = input->cc_key;
	} else if (question->attribute != UMAD_ATTR_CLASS_PORT_INFO) {
		request.data = selection;
		request.data_length = sizeof(selection);
	}
	mad_submit(input->engine, &request);
}

static void take_next_sample(struct interview *interview, struct probe *probe)
{
	const struct fabric *fabric = probe->input.fabric;

	*interview = (struct interview){ probe };
	timer_init(&interview->pause, probe->input.clock, ask, interview);
	if (probe->next_kind == probe->kinds.count)
		return;
	interview->kind = &probe->kinds.items[probe->next_kind++];
	interview->end = ask_port(
		fabric,
		fabric_node(fabric, fabric_find_node(fabric, interview->kind->nodes.items[0])));
}

static void go_on(struct interview *interview)
{
	interview->silences = interview->busy_answers = 0;
	while (interview->kind &&
	       !next_question(&interview->cursor, interview->probe->input.fabric, interview->end,
			      interview->kind, &interview->answer))
		take_next_sample(interview, interview->probe);
	if (interview->kind)
		ask(interview);
}

static void end_if_done(struct probe *probe)
{
	for (size_t i = 0; i < SAMPLES_AT_ONCE; i++)
		if (probe->interviews[i].kind)
			return;
	probe->input.done(probe->input.context);
}

/* Which partitions there are is nobody's business either. */
static void keep_without_keys(struct recorded_answer *answer, const struct mad_result *result)
{
	bool is_smp = answer->class == CLASS_SMP;
	uint8_t mad[MAD_BYTES];

	memcpy(mad, result->mad, sizeof(mad));
	mad_blank_keys(mad, sizeof(mad));
	answer->status = result->status & INT16_MAX;
	if (!is_smp || answer->attribute != UMAD_SM_ATTR_PKEY_TABLE)
		memcpy(answer->data, mad + MAD_DATA_OFFSET,
		       is_smp ? SMP_DATA_BYTES : sizeof(answer->data));
}

static void take_answer(void *context, const struct mad_result *result)
{
	struct interview *interview = context;
	struct recorded_answer *answer = &interview->answer;

	if (result->mad) {
		if (!answer->time_count)
			keep_without_keys(answer, result);
		answer->times[answer->time_count++] = result->took;
	} else if (result->status == UMAD_STATUS_BUSY && ++interview->busy_answers < BUSY_ANSWERS) {
		timer_start(&interview->pause, BUSY_PAUSE);
		return;
	} else {
		interview->silences++;
	}
	/* One time says enough of a slow answer. */
	if (answer->time_count < RECORDED_TIMES && answer->times[0] < MAD_LATE &&
	    interview->silences < SILENCES) {
		ask(interview);
		return;
	}
	VEC_PUSH(&interview->kind->answers, *answer);
	go_on(interview);
	end_if_done(interview->probe);
}

static void begin(void *context)
{
	struct probe *probe = context;

	for (size_t i = 0; i < SAMPLES_AT_ONCE; i++) {
		take_next_sample(&probe->interviews[i], probe);
		go_on(&probe->interviews[i]);
	}
	end_if_done(probe);
}

struct probe *probe_start(const struct probe_input *input)
{
	struct probe *probe = NEW(struct probe);

	probe->input = *input;
	if (input->fabric->manager_port != NO_INDEX)
		find_kinds(probe);
	timer_init(&probe->start, input->clock, begin, probe);
	timer_start(&probe->start, 0);
	return probe;
}

recording probe_finish(struct probe *probe, size_t *left_out)
{
	recording kinds = probe->kinds;

	*left_out = probe->left_out;
	free(probe);
	return kinds;
}
