/* What hosts and operators ask of a manager whose fabric is up. */
#include "commands/commands.h"
#include "control/protocol.h"
#include "manager/api/request.h"
#include "tests/fuzz/fuzz.h"

#include <infiniband/umad_sa.h>

enum { MOST_REQUESTS = 24, LONGEST_SA_REQUEST = 1023 };

static const char policy[] = "routing: {engine: updown}\n"
			     "groups: {pair: [h1, h2]}\n"
			     "partitions: [{name: blue, pkey: 0x10, ipoib: {}, full: [pair]}]\n"
			     "qos: {classes: [{name: bulk, share: 30%, match: [lustre]}]}\n";

/* Each request is a byte for the sender, two for the length, and the MAD from its method on. */
static void send_to_sa(struct rig *rig, struct fuzz_input *input)
{
	static const char *const senders[] = { "h0", "h1", "h2" };
	uint8_t mad[LONGEST_SA_REQUEST + MAD_BYTES] = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM,
							UMAD_SA_CLASS_VERSION };
	size_t method_at = offsetof(struct umad_hdr, method);
	uint16_t lid = rig_lid(rig, senders[fuzz_byte(input) % ARRAY_LENGTH(senders)]);
	size_t length = fuzz_byte(input) << 8;
	struct fuzz_input bytes =
		fuzz_bytes(input, (length | fuzz_byte(input)) & LONGEST_SA_REQUEST);
	const struct transport_listener *manager = &rig->first->options.transport->listener;

	memcpy(mad + method_at, bytes.at, bytes.left);
	length = MAX(method_at + bytes.left, MAD_BYTES);

	/* On the heap and no longer than it is, so that a read past its end is noticed. */
	uint8_t *exact = xmemdup(mad, length);
	manager->received(manager->context,
			  &(struct mad_message){ { .lid = lid, .qpn = 1 }, exact, length });
	free(exact);
}

void fuzz_sa(struct fuzz_input input)
{
	struct rig *rig = fuzz_rig(policy);

	rig_wait_up(rig->first);
	for (unsigned i = 0; i < MOST_REQUESTS && input.left; i++) {
		send_to_sa(rig, &input);
		rig_run(rig, 20 * MILLISECONDS);
	}
	/* Whatever they have registered is read back from the records. */
	rig_restart(rig->first);
	rig_wait_up(rig->first);
	rig_destroy(rig);
}

void fuzz_control(struct fuzz_input input)
{
	struct rig *rig = NULL;

	for (unsigned i = 0; i < MOST_REQUESTS && input.left; i++) {
		struct fuzz_input line = fuzz_until(&input, '\n');
		struct error error;
		json_t *request = control_parse_request((const char *)line.at, line.left, &error);

		if (request && !rig) {
			rig = fuzz_rig(policy);
			rig_wait_up(rig->first);
		}
		if (request)
			fuzz_command(rig, json_get_text(request, "command"),
				     json_object_get(request, "arguments"));
		json_decref(request);
	}
	if (rig)
		fuzz_finish(rig);
}

/* A packed request, with a line's end for each NUL. Whatever UFM's routes let through must suit the
 * command's row, since its clients could make nothing of that refusal. */
void fuzz_api(struct fuzz_input input)
{
	SCRATCH byte_vec bytes = { xmemdup(input.at, input.left), input.left, input.left };
	struct api_request request;
	struct error error;

	VEC_FOREACH (byte, &bytes)
		*byte = *byte == '\n' ? 0 : *byte;
	if (!api_request_unpack(&bytes, &request))
		return;

	struct api_call call = api_translate(&request, all_commands);
	SCRATCH char *text = json_dumps(call.command ? call.arguments : call.answer, 0);
	REQUIRE(text && (call.command || call.code), "there is neither a call nor an answer");
	if (call.command &&
	    !command_check_arguments(call.command, call.arguments, CALLER_ADMIN, &error))
		REQUIRE(!call.is_ufms || !call.command->change, "%s", error.text);
	api_call_free(&call);
}
