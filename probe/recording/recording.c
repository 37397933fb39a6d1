#include "probe/recording/recording.h"

#include "base/text.h"
#include "fabric/fabric.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>

enum { FORMAT = 1 };

#define LONGEST_TIME (60 * SECONDS)

void recording_free(recording *kinds)
{
	VEC_FOREACH (kind, kinds) {
		VEC_FREE(&kind->nodes);
		VEC_FREE(&kind->answers);
	}
	VEC_FREE(kinds);
}

const struct recorded_answer *recorded(const struct recorded_kind *kind, uint8_t class,
				       uint16_t attribute, uint32_t modifier)
{
	VEC_FOREACH (answer, &kind->answers)
		if (answer->class == class && answer->attribute == attribute &&
		    answer->modifier == modifier)
			return answer;
	return NULL;
}

const uint8_t *recorded_data(const struct recorded_kind *kind, uint8_t class, uint16_t attribute,
			     uint32_t modifier)
{
	const struct recorded_answer *answer = recorded(kind, class, attribute, modifier);

	return answer && answer->time_count && !answer->status ? answer->data : NULL;
}

usec_t recorded_time(const struct recorded_answer *answer)
{
	const usec_t *times = answer->times;

	if (answer->time_count < RECORDED_TIMES)
		return times[0];
	return MAX(MIN(times[0], times[1]), MIN(MAX(times[0], times[1]), times[2]));
}

const uint8_t *recorded_link_info(const struct recorded_kind *kind, uint32_t bits)
{
	unsigned port = kind->type == NODE_SWITCH ? kind->link_port : 0;

	return kind->link_port ? recorded_smp(kind, UMAD_SM_ATTR_PORT_INFO, bits | port) : NULL;
}

enum recorded_congestion recorded_congestion(const struct recorded_kind *kind)
{
	const struct recorded_answer *class =
		recorded(kind, UMAD_CLASS_CONG_MGMT, UMAD_ATTR_CLASS_PORT_INFO, 0);

	if (!class)
		return RECORDED_CC_UNASKED;
	if (recorded_data(kind, UMAD_CLASS_CONG_MGMT, ATTRIBUTE_CONGESTION_INFO, 0))
		return RECORDED_CC_WHOLE;
	return !class->time_count ? RECORDED_CC_SILENT
	       : class->status	  ? RECORDED_CC_REFUSED
				  : RECORDED_CC_PART;
}

static size_t data_bytes(const struct recorded_answer *answer)
{
	return mad_class_is_smp(answer->class) ? SMP_DATA_BYTES : sizeof(answer->data);
}

static json_t *hex_json(const uint8_t *bytes, size_t length)
{
	SCRATCH char *text = xcalloc(BASE16_ENCODE_LENGTH(length) + 1, 1);

	base16_encode_update(text, length, bytes);
	return json_string(text);
}

/* libarchive does not check gzip's own sum. */
static json_t *digest_json(const json_t *kinds)
{
	SCRATCH char *text = allocated(json_dumps(kinds, JSON_COMPACT | JSON_SORT_KEYS));
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx context;

	sha256_init(&context);
	sha256_update(&context, strlen(text), (const uint8_t *)text);
	sha256_digest(&context, sizeof(digest), digest);
	return hex_json(digest, sizeof(digest));
}

static json_t *answer_json(const struct recorded_answer *answer)
{
	json_t *times = json_array();

	for (unsigned i = 0; i < answer->time_count; i++)
		json_array_append_new(times, json_integer(answer->times[i]));
	return json_pack("{ss si si sI so si so}", "name", answer->name, "class", answer->class,
			 "attribute", answer->attribute, "modifier", (json_int_t)answer->modifier,
			 "microseconds", times, "status", answer->status, "data",
			 hex_json(answer->data, data_bytes(answer)));
}

static json_t *kind_json(const struct recorded_kind *kind)
{
	json_t *nodes = json_array(), *answers = json_array();

	VEC_FOREACH (guid, &kind->nodes)
		json_array_append_new(nodes, json_guid(*guid));
	VEC_FOREACH (answer, &kind->answers)
		json_array_append_new(answers, answer_json(answer));
	return json_pack("{si si si si si so so}", "node_type", kind->type, "vendor_id",
			 kind->vendor_id, "device_id", kind->device_id, "port_count",
			 kind->port_count, "link_port", kind->link_port, "nodes", nodes, "answers",
			 answers);
}

char *recording_write(const recording *kinds)
{
	json_t *list = json_array();

	VEC_FOREACH (kind, kinds)
		json_array_append_new(list, kind_json(kind));

	json_auto_t *whole = json_pack("{si so so}", "format", FORMAT, "sha256", digest_json(list),
				       "kinds", list);
	return allocated(json_dumps(whole, JSON_INDENT(1)));
}

static bool is_within(const json_t *value, json_int_t least, json_int_t most)
{
	return json_is_integer(value) && json_integer_value(value) >= least &&
	       json_integer_value(value) <= most;
}

static bool has_number(const json_t *object, const char *key, json_int_t least, json_int_t most,
		       struct error *error)
{
	return is_within(json_object_get(object, key), least, most) ||
	       FAIL(error, "\"%s\" must be a number from %lld to %lld", key, least, most);
}

static bool has_list(const json_t *object, const char *key, size_t most, struct error *error)
{
	const json_t *list = json_object_get(object, key);

	return (json_is_array(list) && json_array_size(list) <= most) ||
	       FAIL(error, "\"%s\" must be a list of at most %zu", key, most);
}

static bool read_data(struct recorded_answer *answer, const char *text, struct error *error)
{
	size_t digits = BASE16_ENCODE_LENGTH(data_bytes(answer)), length = sizeof(answer->data);
	struct base16_decode_ctx context;

	base16_decode_init(&context);
	return (strlen(text) == digits &&
		base16_decode_update(&context, &length, answer->data, digits, text) &&
		length == data_bytes(answer)) ||
	       FAIL(error, "\"data\" must be %zu hexadecimal digits", digits);
}

static bool read_answer(struct recorded_answer *answer, const json_t *object, struct error *error)
{
	if (!has_number(object, "class", 0, UINT8_MAX, error) ||
	    !has_number(object, "attribute", 0, UINT16_MAX, error) ||
	    !has_number(object, "modifier", 0, UINT32_MAX, error) ||
	    !has_number(object, "status", 0, INT16_MAX, error) ||
	    !has_list(object, "microseconds", RECORDED_TIMES, error))
		return false;
	*answer = (struct recorded_answer){ .class = json_get_integer(object, "class"),
					    .attribute = json_get_integer(object, "attribute"),
					    .modifier = json_get_integer(object, "modifier"),
					    .status = json_get_integer(object, "status") };
	text_printable(answer->name, sizeof(answer->name), json_get_text(object, "name"));
	FOR_EACH_JSON (time, json_object_get(object, "microseconds")) {
		if (!is_within(time, 0, LONGEST_TIME))
			return FAIL(error, "\"microseconds\" must be numbers from 0 to %lld",
				    (long long)LONGEST_TIME);
		answer->times[answer->time_count++] = json_integer_value(time);
	}
	return read_data(answer, json_get_text(object, "data"), error);
}

static bool read_kind(struct recorded_kind *kind, const json_t *object, struct error *error)
{
	if (!has_number(object, "node_type", NODE_CA, NODE_ROUTER, error) ||
	    !has_number(object, "vendor_id", 0, 0xffffff, error) ||
	    !has_number(object, "device_id", 0, UINT16_MAX, error) ||
	    !has_number(object, "port_count", 1, MAX_PORTS, error) ||
	    !has_number(object, "link_port", 0, json_get_integer(object, "port_count"), error) ||
	    !has_list(object, "nodes", INT32_MAX, error) ||
	    !has_list(object, "answers", RECORDING_MAX_ANSWERS, error))
		return false;
	kind->type = json_get_integer(object, "node_type");
	kind->vendor_id = json_get_integer(object, "vendor_id");
	kind->device_id = json_get_integer(object, "device_id");
	kind->port_count = json_get_integer(object, "port_count");
	kind->link_port = json_get_integer(object, "link_port");
	FOR_EACH_JSON (node, json_object_get(object, "nodes")) {
		uint64_t guid;

		if (!json_is_string(node) || !text_to_u64(json_string_value(node), &guid))
			return FAIL(error, "node %zu is no GUID", kind->nodes.count + 1);
		VEC_PUSH(&kind->nodes, guid);
	}
	FOR_EACH_JSON (each, json_object_get(object, "answers")) {
		struct recorded_answer answer;

		if (!read_answer(&answer, each, error))
			return FAIL(error, "answer %zu: %s", kind->answers.count + 1, error->text);
		VEC_PUSH(&kind->answers, answer);
	}
	return true;
}

bool recording_read(recording *kinds, const char *text, struct error *error)
{
	json_error_t problem;
	json_auto_t *whole = json_loads(text, JSON_REJECT_DUPLICATES, &problem);

	if (!whole)
		return FAIL(error, "line %d: %s", problem.line, problem.text);
	if (json_get_integer(whole, "format") != FORMAT)
		return FAIL(error, "it is not of format %d, the one that this version reads",
			    FORMAT);
	if (!has_list(whole, "kinds", RECORDING_MAX_KINDS, error))
		return false;

	const json_t *list = json_object_get(whole, "kinds"),
		     *sum = json_object_get(whole, "sha256");
	json_auto_t *digest = digest_json(list);
	if (!json_is_null(sum) && !json_equal(sum, digest))
		return FAIL(error,
			    "it is damaged, since its \"sha256\" does not fit; after an edit "
			    "of your own, set that to null");
	FOR_EACH_JSON (object, list) {
		VEC_PUSH(kinds, (struct recorded_kind){ 0 });
		if (!read_kind(&kinds->items[kinds->count - 1], object, error))
			return FAIL(error, "kind %zu: %s", kinds->count, error->text);
	}
	return true;
}
