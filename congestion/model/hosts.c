/* Hosts: making packets, answering marks, and slowing down when told to. */
#include "congestion/model/internal.h"

#include "fabric/names.h"
#include "policy/qos.h"

enum {
	DATA_INPUT = 0,
	NOTICE_INPUT = 1,
	NOTICE_BYTES = 16 + PACKET_OVERHEAD_BYTES,
	BACKLOG_PACKETS = 16, /* that a steady flow makes up for after a delay */
};

/* Opens every link from one host to another, and lowers *mtu to the path's. */
static bool open_path(struct model *model, uint32_t from, uint32_t to, uint8_t sl, uint8_t *mtu,
		      struct error *error)
{
	const struct fabric *fabric = model->subnet->fabric;
	const struct port *source = fabric_port(fabric, from), *target = fabric_port(fabric, to);
	struct path path;

	if (!tables_walk(fabric, model->subnet->tables, from, target->lid, &path) || !path.count ||
	    !qos_path_carries(fabric, &path, sl))
		return FAIL(error, "there is no path on SL %u from %s to %s", sl,
			    port_label(fabric, source).text, port_label(fabric, target).text);
	for (unsigned i = 0; i < path.count; i++) {
		const struct port *port = link_open(model, path.egress[i])->port;

		if (port->mtu)
			*mtu = MIN(*mtu, port->mtu);
	}
	return true;
}

static bool open_host(struct model *model, struct link *link, struct error *error)
{
	struct host *host = ARENA_NEW(&model->arena, struct host, 1);

	link->host = host;
	host->link = link;
	host->wake_at = NOT_DUE;
	host->timer_phase = random_fraction(&model->random);
	VEC_PUSH(&model->hosts, host);
	if (!model->plan || !cc_takes_part(model->plan, link->port))
		return true;

	struct cc_sender *settings = ARENA_NEW(&model->arena, struct cc_sender, 1);

	host->settings = settings;
	return cc_plan_sender(model->plan, link->port, model->options->table_blocks, settings,
			      error);
}

bool stream_open(struct model *model, const struct flow *flow, struct stream *stream,
		 struct error *error)
{
	const struct fabric *fabric = model->subnet->fabric;
	uint8_t mtu = MTU_4096;

	if (!open_path(model, flow->source, flow->destination, flow->sl, &mtu, error) ||
	    !open_path(model, flow->destination, flow->source, flow->sl, &mtu, error))
		return false;

	struct link *link = model->links[flow->source];

	if (!link->host && !open_host(model, link, error))
		return false;

	struct host *host = link->host;
	bool per_sl =
		host->settings && get_be16(host->settings->setting + CC_SENDER_PORT_CONTROL) & 1;

	*stream = (struct stream){
		.flow = flow,
		.host = host,
		.throttle = per_sl ? &host->by_sl[flow->sl]
				   : ARENA_NEW(&model->arena, struct throttle, 1),
		.data_due = flow->start + random_below(&model->random, MICROSECONDS),
		.packet_bytes = mtu_bytes(mtu) + PACKET_OVERHEAD_BYTES,
		.lid = fabric_port(fabric, flow->destination)->lid,
		.return_lid = link->port->lid,
		.vl = link_vl(link, flow->sl),
	};
	host->lanes |= 1 << stream->vl;
	VEC_PUSH(&host->streams, stream);
	return true;
}

static struct packet *new_packet(struct model *model, struct stream *stream, unsigned bytes,
				 uint16_t lid)
{
	struct packet *packet = model->spare_packets;

	if (packet)
		model->spare_packets = packet->next;
	else
		packet = ARENA_NEW(&model->arena, struct packet, 1);
	*packet = (struct packet){
		.stream = stream,
		.bytes = bytes,
		.lid = lid,
		.credits = howmany(bytes, CREDIT_BYTES),
	};
	return packet;
}

static picos_t next_packet_time(const struct model *model, const struct stream *stream)
{
	if (stream->flow->stop && model->now >= stream->flow->stop)
		return NOT_DUE;
	return MAX(stream->data_due, stream->throttle->next_packet);
}

void host_stage(struct model *model, struct host *host)
{
	picos_t earliest = NOT_DUE;
	unsigned at = host->turn;

	for (size_t left = host->streams.count; left && host->staged != host->lanes; left--) {
		struct stream *stream = host->streams.items[at];
		picos_t due = next_packet_time(model, stream);

		at = at + 1 == host->streams.count ? 0 : at + 1;
		if (host->staged >> stream->vl & 1)
			continue;
		if (due > model->now) {
			earliest = MIN(earliest, due);
			continue;
		}
		link_enqueue(host->link, DATA_INPUT,
			     new_packet(model, stream, stream->packet_bytes, stream->lid));
		host->staged |= 1 << stream->vl;
		host->turn = at;
	}
	if (host->staged != host->lanes && earliest < host->wake_at) {
		host->wake_at = earliest;
		model_schedule(model, (struct deadline){ earliest, host->link, .is_wake = true });
	}
}

/* Catches up with the timer's ticks since the last call, and then takes `notices` into account.
 * Returns the delay that the table now asks for. */
static double update_throttle(const struct model *model, const struct stream *stream,
			      unsigned notices)
{
	const struct cc_sender *settings = stream->host->settings;
	struct throttle *throttle = stream->throttle;

	if (!settings)
		return 0;

	const uint8_t *entry = settings->setting + cc_entry_offset(stream->flow->sl);
	picos_t period = get_be16(entry + CC_ENTRY_TIMER) * NANOSECONDS * CC_TIMER_NANOSECONDS;
	int64_t ticks =
		period ? (int64_t)((double)model->now / (double)period + stream->host->timer_phase)
		       : 0;
	int64_t index = MAX(throttle->index - (ticks - throttle->ticks), entry[CC_ENTRY_MINIMUM]);

	throttle->ticks = ticks;
	throttle->index = MIN(index + notices * entry[CC_ENTRY_INCREASE], settings->entries - 1);
	return cct_delay(settings->table[throttle->index]);
}

void host_sent(struct model *model, struct packet *packet)
{
	struct stream *stream = packet->stream;
	double on_wire = packet->bytes * stream->host->link->picos_per_byte;
	picos_t interval = (picos_t)(on_wire / (stream->flow->load ? stream->flow->load : 1));

	stream->host->staged &= ~(1u << stream->vl);
	stream->throttle->next_packet =
		model->now + (picos_t)(on_wire * (1 + update_throttle(model, stream, 0)));
	stream->data_due =
		MAX(stream->data_due + interval, model->now - BACKLOG_PACKETS * interval);
	packet->sequence = stream->sent++;
	model->result->sent++;
}

static void count_delivery(struct model *model, const struct packet *packet)
{
	struct model_result *result = model->result;
	struct stream *stream = packet->stream;
	picos_t duration = model->options->duration;

	result->delivered++;
	result->marked += packet->marked;
	result->out_of_order += packet->sequence != stream->received++;
	result->role_gbps[stream->flow->role][model->now * MODEL_SAMPLES / duration] +=
		packet->bytes;
	if (model->now >= duration / 2)
		stream->settled_bytes += packet->bytes;
}

void host_receive(struct model *model, struct packet *packet)
{
	struct stream *stream = packet->stream;

	if (packet->is_notice)
		update_throttle(model, stream, 1);
	else
		count_delivery(model, packet);
	if (packet->marked) {
		struct packet *notice = new_packet(model, stream, NOTICE_BYTES, stream->return_lid);
		struct link *back = model->links[stream->flow->destination];

		notice->is_notice = true;
		link_enqueue(back, NOTICE_INPUT, notice);
		link_kick(model, back);
	}
	packet->next = model->spare_packets;
	model->spare_packets = packet;
}
