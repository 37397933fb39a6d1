/* RMPP, segment by segment, so that a lossy fabric has the effect that it has on hardware.
 *
 * Every segment repeats the headers of its class. The receiver acknowledges the first, the last and
 * the end of each window, and each acknowledgement opens the next window. A sender that hears
 * nothing goes back to the last segment that was acknowledged. */
#include "sim/umad/mad_private.h"

enum { RMPP_DATA = 1, RMPP_ACK = 2 }; /* any other type ends the transfer */
enum { FLAG_ACTIVE = 1, FLAG_FIRST = 2, FLAG_LAST = 4 };
enum {
	VERSION_AT = 24,
	TYPE_AT = 25,
	FLAGS_AT = 26,
	STATUS_AT = 27,
	NUMBER_AT = 28,
	LENGTH_AT = 32
};
enum { CLASS_DEVICE_ADMINISTRATION = 0x10, CLASS_BOOT_INFORMATION = 0x12 };
enum { SA_DATA_AT = 56, VENDOR_DATA_AT = 40, PAYLOAD_BYTES = MAD_BYTES - RMPP_HEADER_END };

/* As in Linux. */
enum { WINDOW = 64, ACK_TIMEOUT_MS = 2000 };
#define RECEIVE_TIMEOUT (40 * SECONDS)
#define LINGER_TIME (10 * SECONDS)

/* A message on its way in. It lingers once complete, to acknowledge repeated segments. */
struct rmpp_receipt {
	LIST_ENTRY(rmpp_receipt) link;
	struct timer timer;
	struct ib_user_mad_hdr from;
	struct mad_header header;
	uint32_t received, last_acknowledged, window_end;
	bool complete;
	VEC(uint8_t) bytes;
};

bool class_has_rmpp(uint8_t class)
{
	return class == UMAD_CLASS_SUBN_ADM || class == UMAD_CLASS_DEVICE_MGMT ||
	       class == CLASS_DEVICE_ADMINISTRATION || class == CLASS_BOOT_INFORMATION ||
	       class_is_vendor_with_oui(class);
}

bool rmpp_is_active(const uint8_t *mad)
{
	return class_has_rmpp(mad_header_read(mad).class) && (mad[FLAGS_AT] & FLAG_ACTIVE);
}

static size_t data_offset(const uint8_t *mad)
{
	uint8_t class = mad_header_read(mad).class;

	return class == UMAD_CLASS_SUBN_ADM	 ? SA_DATA_AT
	       : class_is_vendor_with_oui(class) ? VENDOR_DATA_AT
						 : MAD_DATA_OFFSET;
}

static void write_header(uint8_t *mad, uint8_t type, uint8_t flags, uint32_t number,
			 uint32_t length)
{
	mad[VERSION_AT] = UMAD_RMPP_VERSION;
	mad[TYPE_AT] = type;
	mad[FLAGS_AT] = FLAG_ACTIVE | flags;
	mad[STATUS_AT] = 0;
	put_be32(mad + NUMBER_AT, number);
	put_be32(mad + LENGTH_AT, length);
}

static size_t data_bytes(const struct mad_send *send)
{
	return send->length - MIN(send->length, data_offset(send->mad));
}

static int send_segment(const struct mad_send *send, uint32_t number)
{
	size_t offset = data_offset(send->mad), room = MAD_BYTES - offset;
	size_t start = (number - 1) * room, padding = send->segments * room - data_bytes(send);
	bool first = number == 1, last = number == send->segments;
	uint8_t mad[MAD_BYTES] = { 0 };

	memcpy(mad, send->mad, offset);
	memcpy(mad + offset, send->mad + offset + start, last ? room - padding : room);
	write_header(mad, RMPP_DATA, (first ? FLAG_FIRST : 0) | (last ? FLAG_LAST : 0), number,
		     first  ? (size_t)send->segments * PAYLOAD_BYTES - padding
		     : last ? PAYLOAD_BYTES - padding
			    : 0);
	return traffic_transmit(send->agent, &send->header, mad);
}

static int send_window(struct mad_send *send)
{
	uint32_t timeout = send->header.timeout_ms;
	int result = 0;

	while (!result && send->last_sent < MIN(send->window_end, send->segments))
		result = send_segment(send, ++send->last_sent);
	timer_start(&send->timer, (timeout && timeout < ACK_TIMEOUT_MS ? timeout : ACK_TIMEOUT_MS) *
					  MILLISECONDS);
	return result;
}

int rmpp_start(struct mad_send *send)
{
	send->segments = MAX(1, howmany(data_bytes(send), MAD_BYTES - data_offset(send->mad)));
	send->window_end = 1;
	return send_window(send);
}

void rmpp_resend(struct mad_send *send)
{
	send->last_sent = send->last_acknowledged;
	send_window(send);
}

static void take_acknowledgement(struct mad_send *send, const uint8_t *mad)
{
	uint32_t number = get_be32(mad + NUMBER_AT), window_end = get_be32(mad + LENGTH_AT);

	if (window_end < number || number > MIN(send->segments, send->window_end)) {
		send_finish(send);
		return;
	}
	if (window_end < send->window_end || number < send->last_acknowledged ||
	    send->last_acknowledged == send->segments)
		return;
	if (number > send->last_acknowledged)
		send->retries_left = send->header.retries;
	send->last_acknowledged = number;
	send->last_sent = MAX(send->last_sent, number);
	send->window_end = window_end;
	if (number < send->segments)
		send_window(send);
	else if (send->header.timeout_ms)
		timer_start(&send->timer, send->header.timeout_ms * MILLISECONDS);
	else
		send_finish(send);
}

static void acknowledge(struct mad_agent *agent, struct rmpp_receipt *receipt,
			const uint8_t *segment)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	memcpy(mad, segment, data_offset(segment));
	mad[offsetof(struct umad_hdr, method)] ^= UMAD_METHOD_RESP_MASK;
	receipt->last_acknowledged = receipt->received;
	write_header(mad, RMPP_ACK, 0, receipt->received, receipt->window_end);
	traffic_transmit(agent, &receipt->from, mad);
}

static void forget_receipt(void *context)
{
	struct rmpp_receipt *receipt = context;

	timer_stop(&receipt->timer);
	LIST_REMOVE(receipt, link);
	VEC_FREE(&receipt->bytes);
	free(receipt);
}

void rmpp_forget_receipts(struct mad_agent *agent)
{
	for (struct rmpp_receipt *receipt = LIST_FIRST(&agent->receipts), *next; receipt;
	     receipt = next) {
		next = LIST_NEXT(receipt, link);
		forget_receipt(receipt);
	}
}

/* Starts one for a first segment. NULL for any other that belongs to none. */
static struct rmpp_receipt *receipt_for(struct mad_agent *agent, const struct ib_user_mad_hdr *from,
					const uint8_t *mad)
{
	struct mad_header header = mad_header_read(mad);
	struct rmpp_receipt *receipt;

	LIST_FOREACH (receipt, &agent->receipts, link)
		if (receipt->header.tid == header.tid && receipt->header.class == header.class &&
		    receipt->header.method == header.method && receipt->from.lid == from->lid &&
		    receipt->from.qpn == from->qpn)
			return receipt;
	if (get_be32(mad + NUMBER_AT) != 1 || !(mad[FLAGS_AT] & FLAG_FIRST))
		return NULL;
	receipt = NEW(struct rmpp_receipt);
	receipt->from = *from;
	receipt->header = header;
	receipt->window_end = 1;
	timer_init(&receipt->timer, sim_clock(agent->file->port->sim), forget_receipt, receipt);
	timer_start(&receipt->timer, RECEIVE_TIMEOUT);
	LIST_INSERT_HEAD(&agent->receipts, receipt, link);
	return receipt;
}

/* The message keeps the headers of its first segment. */
static void append_segment(struct rmpp_receipt *receipt, const uint8_t *mad)
{
	size_t start = receipt->received++ ? data_offset(mad) : 0, end = MAD_BYTES;
	uint32_t payload = get_be32(mad + LENGTH_AT);

	receipt->complete = mad[FLAGS_AT] & FLAG_LAST;
	if (receipt->complete && payload <= PAYLOAD_BYTES)
		end = MAX(RMPP_HEADER_END + payload, data_offset(mad));
	VEC_RESERVE(&receipt->bytes, receipt->bytes.count + MAD_BYTES);
	memcpy(receipt->bytes.items + receipt->bytes.count, mad + start, end - start);
	receipt->bytes.count += end - start;
}

static void take_segment(struct mad_agent *agent, struct rmpp_receipt *receipt, const uint8_t *mad)
{
	uint32_t number = get_be32(mad + NUMBER_AT);

	if (receipt->complete || number <= receipt->last_acknowledged) {
		acknowledge(agent, receipt, mad);
		return;
	}
	if (number != receipt->received + 1 ||
	    receipt->bytes.count > MESSAGE_MAX_BYTES - FIRST_FRAME_BYTES)
		return;
	append_segment(receipt, mad);
	if (receipt->complete) {
		acknowledge(agent, receipt, mad);
		traffic_accept(agent, &receipt->from, receipt->bytes.items, receipt->bytes.count);
		VEC_FREE(&receipt->bytes);
		timer_start(&receipt->timer, LINGER_TIME);
	} else if (number == receipt->window_end) {
		receipt->window_end += WINDOW;
		acknowledge(agent, receipt, mad);
	}
}

void rmpp_receive(struct mad_agent *agent, const struct ib_user_mad_hdr *from, const uint8_t *mad)
{
	if (mad[VERSION_AT] != UMAD_RMPP_VERSION)
		return;
	if (mad[TYPE_AT] == RMPP_DATA) {
		struct rmpp_receipt *receipt = receipt_for(agent, from, mad);

		if (receipt)
			take_segment(agent, receipt, mad);
		return;
	}

	struct mad_send *send = send_find(agent, from, mad);
	if (!send || !send->segments)
		return;
	if (mad[TYPE_AT] == RMPP_ACK)
		take_acknowledgement(send, mad);
	else
		send_finish(send);
}
