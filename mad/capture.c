#include "mad/capture.h"

#include "base/log.h"
#include "base/vec.h"
#include "mad/wire/ib.h"
#include "mad/wire/packet.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pcap.h>
#include <sys/stat.h>

enum {
	MAX_BACKLOG_BYTES = 16 << 20,
	MAX_SEGMENTS = 256, /* of one table from the SA; the loop has no time for more */
	SA_DATA = offsetof(ib_sa_mad_t, data),
	SA_SEGMENT_BYTES = MAD_BYTES - SA_DATA,
	SA_HEADER_BYTES = SA_DATA - offsetof(ib_sa_mad_t, sm_key), /* counted in every segment */
	MANAGEMENT_VL = 15,
	MAX_RECORD_BYTES = ERF_BYTES + LRH_BYTES + GRH_BYTES + BTH_BYTES + DETH_BYTES + MAD_BYTES +
			   ICRC_BYTES + VCRC_BYTES,
};

#define WRITE_DELAY (100 * MILLISECONDS)

struct record {
	struct pcap_pkthdr header;
	uint8_t bytes[MAX_RECORD_BYTES];
};

typedef VEC(struct record) record_vec;

struct capture {
	struct clock *clock;
	struct workers *workers;
	struct timer timer;
	record_vec waiting;
	uint64_t dropped;
	bool busy, stopped;

	/* The worker's, while busy. */
	struct job job;
	record_vec writing;
	char *path;
	size_t file_bytes, written;
	pcap_t *pcap;
	pcap_dumper_t *dumper;
	bool failed;
	struct error error;
};

static bool set_aside(const char *path, struct error *error)
{
	struct stat status;

	if (lstat(path, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return FAIL(error, "cannot capture to %s: it is not a regular file", path);

	SCRATCH char *older = xasprintf("%s.1", path);

	return !status.st_size || !rename(path, older) ||
	       FAIL(error, "cannot rename %s to %s: %s", path, older, strerror(errno));
}

static bool start_file(struct capture *capture, struct error *error)
{
	if (capture->dumper)
		pcap_dump_close(capture->dumper);
	capture->dumper = NULL;
	capture->written = sizeof(struct pcap_file_header);
	if (!set_aside(capture->path, error))
		return false;

	int descriptor = open(capture->path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (descriptor < 0)
		return FAIL(error, "cannot create %s: %s", capture->path, strerror(errno));
	capture->dumper = pcap_dump_fopen(capture->pcap, allocated(fdopen(descriptor, "w")));
	return capture->dumper ||
	       FAIL(error, "cannot write %s: %s", capture->path, pcap_geterr(capture->pcap));
}

static bool flush_file(struct capture *capture)
{
	return (!pcap_dump_flush(capture->dumper) && !ferror(pcap_dump_file(capture->dumper))) ||
	       FAIL(&capture->error, "cannot write %s: %s", capture->path, strerror(errno));
}

static bool write_records(struct capture *capture, const record_vec *records)
{
	VEC_FOREACH (record, records) {
		size_t bytes = sizeof(record->header) + record->header.caplen;

		if (capture->written + bytes > capture->file_bytes &&
		    !(flush_file(capture) && start_file(capture, &capture->error)))
			return false;
		pcap_dump((u_char *)capture->dumper, &record->header, record->bytes);
		capture->written += bytes;
	}
	return flush_file(capture);
}

static void run_write(struct job *job)
{
	struct capture *capture = CONTAINER_OF(job, struct capture, job);

	capture->failed = !write_records(capture, &capture->writing);
	VEC_FREE(&capture->writing);
}

/* The fabric matters more than its capture, so a full disk only ends that. */
static void finish_write(struct job *job)
{
	struct capture *capture = CONTAINER_OF(job, struct capture, job);

	capture->busy = false;
	if (capture->dropped)
		log_warning("the capture lacks %" PRIu64 " MADs: the disk was too slow",
			    capture->dropped);
	capture->dropped = 0;
	if (capture->failed) {
		log_warning("the capture has ended: %s", capture->error.text);
		capture_stop(capture);
	} else if (capture->waiting.count && !capture->stopped) {
		timer_start_within(&capture->timer, WRITE_DELAY);
	}
}

static void submit_write(void *context)
{
	struct capture *capture = context;

	capture->writing = capture->waiting;
	capture->waiting = (record_vec){ 0 };
	capture->busy = true;
	workers_submit(capture->workers, &capture->job);
}

struct capture *capture_open(const char *path, size_t file_bytes, struct clock *clock,
			     struct workers *workers, struct error *error)
{
	struct capture *capture = NEW(struct capture);

	*capture = (struct capture){
		.clock = clock,
		.workers = workers,
		.job = { run_write, finish_write },
		.path = xstrdup(path),
		.file_bytes = file_bytes,
		.pcap = allocated(pcap_open_dead(DLT_ERF, MAX_RECORD_BYTES)),
	};
	timer_init(&capture->timer, clock, submit_write, capture);
	if (start_file(capture, error))
		return capture;
	capture->failed = true;
	capture_close(capture);
	return NULL;
}

void capture_stop(struct capture *capture)
{
	capture->stopped = true;
	timer_stop(&capture->timer);
}

void capture_close(struct capture *capture)
{
	capture_stop(capture);
	if (!capture->failed && !write_records(capture, &capture->waiting))
		log_warning("the capture is incomplete: %s", capture->error.text);
	if (capture->dumper)
		pcap_dump_close(capture->dumper);
	pcap_close(capture->pcap);
	VEC_FREE(&capture->waiting);
	free(capture->path);
	free(capture);
}

static void write_grh(uint8_t *grh, const struct capture_port *local, const struct mad_address *far,
		      bool outgoing)
{
	uint8_t *own = grh + (outgoing ? GRH_SOURCE : GRH_DESTINATION);

	put_be32(grh, 6u << 28 | (uint32_t)far->traffic_class << 20 | far->flow_label);
	put_be16(grh + GRH_LENGTH, BTH_BYTES + DETH_BYTES + MAD_BYTES + ICRC_BYTES);
	grh[GRH_NEXT] = GRH_NEXT_BTH;
	grh[GRH_HOP_LIMIT] = far->hop_limit;
	put_be64(own, local->prefix);
	put_be64(own + sizeof(local->prefix), local->guid);
	memcpy(grh + (outgoing ? GRH_DESTINATION : GRH_SOURCE), far->gid, GID_BYTES);
}

/* The kernel shows no headers, so they are made up from the address. Returns the length. */
static size_t write_packet(uint8_t *lrh, const struct capture_port *local,
			   const struct mad_address *far, const uint8_t *mad, bool outgoing)
{
	bool smp = mad_class_is_smp(mad_header_read(mad).class);
	uint8_t *bth = lrh + LRH_BYTES + (far->has_grh ? GRH_BYTES : 0), *deth = bth + BTH_BYTES;
	size_t length = deth + DETH_BYTES + MAD_BYTES + ICRC_BYTES - lrh;
	uint16_t own_lid = far->lid == LID_PERMISSIVE ? LID_PERMISSIVE : local->lid;
	uint32_t own_qpn = !smp;

	lrh[0] = smp ? MANAGEMENT_VL << 4 : 0;
	lrh[1] = far->sl << 4 | (far->has_grh ? LRH_NEXT_GRH : LRH_NEXT_BTH);
	put_be16(lrh + LRH_DLID, outgoing ? far->lid : own_lid);
	put_be16(lrh + LRH_WORDS, length / 4);
	put_be16(lrh + LRH_SLID, outgoing ? own_lid : far->lid);
	if (far->has_grh)
		write_grh(lrh + LRH_BYTES, local, far, outgoing);
	bth[0] = BTH_UD_SEND;
	put_be16(bth + BTH_PKEY, PKEY_FULL_MEMBER | PKEY_DEFAULT);
	put_be32(bth + BTH_QPN, outgoing ? far->qpn : own_qpn);
	put_be32(deth, smp ? 0 : QP1_QKEY);
	put_be32(deth + DETH_QPN, outgoing ? own_qpn : far->qpn);
	memcpy(deth + DETH_BYTES, mad, MAD_BYTES);
	return length + VCRC_BYTES;
}

static void add_record(struct capture *capture, const struct capture_port *local,
		       const struct mad_address *far, const uint8_t *mad, bool outgoing)
{
	usec_t now = clock_wall(capture->clock);
	struct record record = { .header.ts = { now / SECONDS, now % SECONDS } };
	uint64_t erf_time = htole64((uint64_t)(now / SECONDS) << 32 |
				    ((uint64_t)(now % SECONDS) << 32) / SECONDS);
	size_t length = write_packet(record.bytes + ERF_BYTES, local, far, mad, outgoing);

	memcpy(record.bytes, &erf_time, sizeof(erf_time));
	record.bytes[ERF_TYPE] = ERF_TYPE_INFINIBAND;
	record.bytes[ERF_FLAGS] = ERF_VARYING_LENGTH | outgoing; /* the low bits are an interface */
	put_be16(record.bytes + ERF_RECORD_LENGTH, ERF_BYTES + length);
	put_be16(record.bytes + ERF_WIRE_LENGTH, length);
	record.header.caplen = record.header.len = ERF_BYTES + length;
	VEC_PUSH(&capture->waiting, record);
}

/* Numbers a segment of a table of `length` bytes as the kernel will. Returns its part of that. */
static size_t mark_segment(uint8_t *mad, size_t length, size_t index)
{
	size_t data = length - SA_DATA, count = MAX(howmany(data, SA_SEGMENT_BYTES), 1);
	size_t bytes = MIN(data - index * SA_SEGMENT_BYTES, SA_SEGMENT_BYTES);
	bool first = !index, last = index + 1 == count;

	mad[offsetof(ib_sa_mad_t, rmpp_version)] = UMAD_RMPP_VERSION;
	mad[offsetof(ib_sa_mad_t, rmpp_type)] = IB_RMPP_TYPE_DATA;
	mad[offsetof(ib_sa_mad_t, rmpp_flags)] = IB_RMPP_FLAG_ACTIVE |
						 (first ? IB_RMPP_FLAG_FIRST : 0) |
						 (last ? IB_RMPP_FLAG_LAST : 0);
	put_be32(mad + offsetof(ib_sa_mad_t, seg_num), index + 1);
	put_be32(mad + offsetof(ib_sa_mad_t, paylen_newwin), first  ? data + count * SA_HEADER_BYTES
							     : last ? bytes + SA_HEADER_BYTES
								    : 0);
	return bytes;
}

static bool is_table(const struct mad_message *message)
{
	return message->length >= SA_DATA &&
	       mad_header_read(message->bytes).class == UMAD_CLASS_SUBN_ADM &&
	       message->bytes[offsetof(ib_sa_mad_t, rmpp_flags)] & IB_RMPP_FLAG_ACTIVE;
}

void capture_add(struct capture *capture, const struct capture_port *local,
		 const struct mad_message *message, bool outgoing)
{
	if (capture->stopped)
		return;
	if (capture->waiting.count * sizeof(struct record) > MAX_BACKLOG_BYTES) {
		capture->dropped++;
		return;
	}

	/* The spare room pads a short MAD, and lets a key that is cut in two be blanked. */
	size_t length = MIN(message->length, SA_DATA + MAX_SEGMENTS * SA_SEGMENT_BYTES);
	SCRATCH uint8_t *copy = memcpy(xcalloc(length + MAD_BYTES, 1), message->bytes, length);

	mad_blank_keys(copy, length + MAD_BYTES);
	if (!is_table(message))
		add_record(capture, local, &message->address, copy, outgoing);
	else
		for (size_t index = 0; !index || SA_DATA + index * SA_SEGMENT_BYTES < length;
		     index++) {
			uint8_t segment[MAD_BYTES] = { 0 };

			memcpy(segment, copy, SA_DATA);
			memcpy(segment + SA_DATA, copy + SA_DATA + index * SA_SEGMENT_BYTES,
			       mark_segment(segment, message->length, index));
			add_record(capture, local, &message->address, segment, outgoing);
		}
	if (!capture->busy)
		timer_start_within(&capture->timer, WRITE_DELAY);
}
