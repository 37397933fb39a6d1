#include "manager/mastership/relay.h"

#include "manager/mastership/replica_protocol.h"
#include "manager/mastership/replica_source.h"

#include <sys/queue.h>

enum {
	RELAY_SEND = 0x0012, /* attributes; the method is Get */
	RELAY_READ = 0x0013,

	/* Offsets, in requests and responses alike. The SM_Key and the GUID are replication's. */
	AT_CALL = 40, /* chosen by the standby */
	AT_OFFSET = 48,
	AT_LENGTH = 52, /* of the whole request, or of the whole answer; 0 while there is none */
	AT_DATA = 56,
	PIECE_BYTES = 224 - AT_DATA,

	WINDOW = 16,
	MAX_GUESTS = 2048,
	MAX_GUEST_BYTES = 512 << 20,
};

#define FIRST_PAUSE (1 * MILLISECONDS)
#define LONGEST_PAUSE (100 * MILLISECONDS)
#define GUEST_LIFETIME (10 * SECONDS) /* after its last MAD */

struct relay_guest {
	TAILQ_ENTRY(relay_guest) link;
	uint64_t id;
	enum { ARRIVING, SERVED, ANSWERED } state;
	byte_vec bytes; /* the request, and then the answer */
	bool *has_piece;
	size_t missing;
	usec_t used_at;
};

struct call {
	TAILQ_ENTRY(call) link;
	struct relay *relay;
	uint64_t id, master_node;
	uint16_t master_lid;
	const byte_vec *request;
	byte_vec answer;
	bool delivered;
	size_t next; /* the offset of the next piece to send or read */
	unsigned in_flight;
	usec_t began;
	struct timer poll;
	relay_done_fn *done;
	void *context;
};

struct relay {
	struct manager *manager;
	relay_serve_fn *serve;
	void *context;
	TAILQ_HEAD(, call) calls;
	TAILQ_HEAD(, relay_guest) guests;
	struct timer sweep;
};

static void on_piece(void *context, const struct mad_result *result);

static void submit(struct call *call, uint16_t attribute, size_t offset, mad_done_fn *done)
{
	struct manager *manager = call->relay->manager;
	struct manager_info own = election_own_info(mastership_election(manager));
	uint8_t mad[AT_DATA + PIECE_BYTES] = { 0 };

	put_be64(mad + READ_AT_READER, own.guid);
	put_be64(mad + AT_CALL, call->id);
	put_be32(mad + AT_OFFSET, offset);
	if (attribute == RELAY_SEND) {
		put_be32(mad + AT_LENGTH, call->request->count);
		memcpy(mad + AT_DATA, call->request->items + offset,
		       MIN(call->request->count - offset, PIECE_BYTES));
	}
	call->in_flight++;
	mad_submit(manager->engine, &(struct mad_request){
					    .class = MAD_CLASS_IBFM,
					    .class_version = REPLICATION_VERSION,
					    .method = UMAD_METHOD_GET,
					    .attribute = attribute,
					    .key = own.key,
					    .data = mad + READ_AT_READER,
					    .data_offset = READ_AT_READER,
					    .data_length = sizeof(mad) - READ_AT_READER,
					    .peer = call->master_node,
					    .lid = call->master_lid,
					    .done = done,
					    .context = done ? call : NULL,
					    .tag = offset,
				    });
}

static void end_call(struct call *call, bool well)
{
	mad_cancel(call->relay->manager->engine, call);
	timer_stop(&call->poll);
	TAILQ_REMOVE(&call->relay->calls, call, link);
	/* A read past the end lets the master forget the answer. */
	if (well)
		submit(call, RELAY_READ, call->answer.count, NULL);
	else
		VEC_FREE(&call->answer);
	call->done(call->context, call->answer, call->delivered);
	free(call);
}

static void ask_for_answer(void *context)
{
	struct call *call = context;

	call->delivered = true;
	call->next = PIECE_BYTES;
	submit(call, RELAY_READ, 0, on_piece);
}

static void go_on(struct call *call)
{
	size_t length = call->delivered ? call->answer.count : call->request->count;

	for (; call->in_flight < WINDOW && call->next < length; call->next += PIECE_BYTES)
		submit(call, call->delivered ? RELAY_READ : RELAY_SEND, call->next, on_piece);
	if (call->in_flight)
		return;
	if (call->delivered)
		end_call(call, true);
	else
		ask_for_answer(call);
}

static void on_piece(void *context, const struct mad_result *result)
{
	struct call *call = context;
	size_t length = result->outcome == MAD_ANSWERED ? get_be32(result->mad + AT_LENGTH) : 0;
	usec_t waited = clock_now(call->relay->manager->clock) - call->began;

	call->in_flight--;
	if (result->outcome != MAD_ANSWERED || length > RELAY_MAX_ANSWER_BYTES ||
	    (call->answer.count && length != call->answer.count)) {
		end_call(call, false);
		return;
	}
	if (call->delivered && !length) {
		timer_start(&call->poll, MIN(MAX(waited / 8, FIRST_PAUSE), LONGEST_PAUSE));
		return;
	}
	if (call->delivered) {
		VEC_RESERVE(&call->answer, length + 1);
		call->answer.count = length;
		memcpy(call->answer.items + result->tag, result->mad + AT_DATA,
		       MIN(length - result->tag, PIECE_BYTES));
	}
	go_on(call);
}

static const struct peer *trusted_master(const struct relay *relay)
{
	const struct election *election = mastership_election(relay->manager);
	const struct peer *master = election_master(election);

	return master && election_trusts(election, master) && peer_lid(master) ? master : NULL;
}

bool relay_has_master(const struct relay *relay)
{
	return relay->manager->role == ROLE_STANDBY && trusted_master(relay);
}

void relay_call(struct relay *relay, const byte_vec *request, relay_done_fn *done, void *context)
{
	struct manager *manager = relay->manager;
	const struct peer *master = trusted_master(relay);
	struct call *call = NEW(struct call);

	*call = (struct call){ .relay = relay,
			       .id = random_next(&manager->random) ^ clock_wall(manager->clock),
			       .master_node = master->node_guid,
			       .master_lid = peer_lid(master),
			       .request = request,
			       .began = clock_now(manager->clock),
			       .done = done,
			       .context = context };
	timer_init(&call->poll, manager->clock, ask_for_answer, call);
	TAILQ_INSERT_TAIL(&relay->calls, call, link);
	go_on(call);
}

static void dismiss(struct relay *relay, struct relay_guest *guest)
{
	TAILQ_REMOVE(&relay->guests, guest, link);
	VEC_FREE(&guest->bytes);
	free(guest->has_piece);
	free(guest);
}

static void sweep(void *context)
{
	struct relay *relay = context;

	for (struct relay_guest *guest = TAILQ_FIRST(&relay->guests), *next; guest; guest = next) {
		next = TAILQ_NEXT(guest, link);
		if (guest->state != SERVED &&
		    clock_now(relay->manager->clock) - guest->used_at >= GUEST_LIFETIME)
			dismiss(relay, guest);
	}
	if (!TAILQ_EMPTY(&relay->guests))
		timer_start(&relay->sweep, GUEST_LIFETIME);
}

static struct relay_guest *admit(struct relay *relay, uint64_t id, size_t length)
{
	struct relay_guest *guest;
	size_t count = 0, bytes = length;

	TAILQ_FOREACH (guest, &relay->guests, link) {
		count++;
		bytes += guest->bytes.count;
	}
	if (!length || length > RELAY_MAX_REQUEST_BYTES || count >= MAX_GUESTS ||
	    bytes > MAX_GUEST_BYTES || relay->manager->role != ROLE_MASTER)
		return NULL;
	guest = NEW(struct relay_guest);
	*guest = (struct relay_guest){ .id = id,
				       .has_piece = NEW_ARRAY(bool, howmany(length, PIECE_BYTES)),
				       .missing = howmany(length, PIECE_BYTES) };
	VEC_RESERVE(&guest->bytes, length + 1);
	guest->bytes.count = length;
	TAILQ_INSERT_HEAD(&relay->guests, guest, link);
	timer_start_within(&relay->sweep, GUEST_LIFETIME);
	return guest;
}

static bool take_piece(struct relay_guest *guest, const uint8_t *request)
{
	size_t offset = get_be32(request + AT_OFFSET);

	if (guest->state != ARRIVING)
		return true;
	if (offset >= guest->bytes.count || offset % PIECE_BYTES)
		return false;
	memcpy(guest->bytes.items + offset, request + AT_DATA,
	       MIN(guest->bytes.count - offset, PIECE_BYTES));
	guest->missing -= !guest->has_piece[offset / PIECE_BYTES];
	guest->has_piece[offset / PIECE_BYTES] = true;
	return true;
}

static bool give_piece(struct relay *relay, struct relay_guest *guest, size_t offset, uint8_t *mad)
{
	if (guest->missing)
		return false;
	if (guest->state == ARRIVING) {
		byte_vec request = guest->bytes;

		guest->state = SERVED;
		guest->bytes = (byte_vec){ 0 };
		relay->serve(relay->context, guest, request);
	}
	if (guest->state != ANSWERED)
		return true;
	put_be32(mad + AT_LENGTH, guest->bytes.count);
	if (offset < guest->bytes.count)
		memcpy(mad + AT_DATA, guest->bytes.items + offset,
		       MIN(guest->bytes.count - offset, PIECE_BYTES));
	else
		dismiss(relay, guest);
	return true;
}

void relay_answer(struct relay_guest *guest, byte_vec answer)
{
	guest->state = ANSWERED;
	guest->bytes = answer;
}

static void on_request(void *context, const struct mad_message *request)
{
	struct relay *relay = context;
	struct mad_header header = mad_header_read(request->bytes);
	uint64_t id = get_be64(request->bytes + AT_CALL);
	uint8_t mad[MAD_BYTES] = { 0 };
	struct relay_guest *guest;

	if (header.method != UMAD_METHOD_GET || header.class_version != REPLICATION_VERSION ||
	    !replica_comes_from_standby(relay->manager, request))
		return;
	TAILQ_FOREACH (guest, &relay->guests, link)
		if (guest->id == id)
			break;
	if (!guest && header.attribute == RELAY_SEND)
		guest = admit(relay, id, get_be32(request->bytes + AT_LENGTH));
	if (guest)
		guest->used_at = clock_now(relay->manager->clock);
	memcpy(mad, request->bytes, MAD_HEADER_BYTES);

	bool done = guest &&
		    (header.attribute == RELAY_SEND
			     ? take_piece(guest, request->bytes)
			     : give_piece(relay, guest, get_be32(request->bytes + AT_OFFSET), mad));
	mad_make_response(mad, done ? 0 : UMAD_STATUS_INVALID_ATTR_VALUE);
	mad_send_unanswered(relay->manager->engine,
			    &(struct mad_message){ request->address, mad, sizeof(mad) });
}

static void listen_with(struct relay *relay, mad_handler_fn *handler)
{
	mad_engine_handle(relay->manager->engine, MAD_CLASS_IBFM, RELAY_SEND, handler, relay);
	mad_engine_handle(relay->manager->engine, MAD_CLASS_IBFM, RELAY_READ, handler, relay);
}

struct relay *relay_create(struct manager *manager, relay_serve_fn *serve, void *context)
{
	struct relay *relay = NEW(struct relay);

	*relay = (struct relay){ manager, serve, context };
	TAILQ_INIT(&relay->calls);
	TAILQ_INIT(&relay->guests);
	timer_init(&relay->sweep, manager->clock, sweep, relay);
	listen_with(relay, on_request);
	return relay;
}

void relay_stop(struct relay *relay)
{
	listen_with(relay, NULL);
	timer_stop(&relay->sweep);
	for (struct call *call = TAILQ_FIRST(&relay->calls), *next; call; call = next) {
		next = TAILQ_NEXT(call, link);
		end_call(call, false);
	}
}

void relay_destroy(struct relay *relay)
{
	for (struct relay_guest *guest = TAILQ_FIRST(&relay->guests), *next; guest; guest = next) {
		next = TAILQ_NEXT(guest, link);
		dismiss(relay, guest);
	}
	free(relay);
}
