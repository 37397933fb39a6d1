/* Sends requests to whichever SA the port has, and prints the answers for comparing them.
 *
 * Each line of standard input is one request, with numbers as in C and bytes in hexadecimal:
 *
 *	LABEL METHOD ATTRIBUTE MASK [key=N] [modifier=N] [OFFSET=BYTES]... [size=N]
 *[blank=OFFSET+N]...
 *
 * The output has a line with the status, and one for each record, with `blank` bytes as dashes.
 * `size` is that of a record, for replies that do not give it. */
#include <endian.h>
#include <errno.h>
#include <error.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	HEADER_BYTES = offsetof(struct umad_sa_packet, data),
	LONGEST_REPLY = 4 << 20,
	TIMEOUT_MS = 30000,
	RMPP_TYPE_DATA = 1
};

struct request {
	const char *label;
	struct umad_sa_packet packet;
	size_t size;
	bool blank[UMAD_LEN_SA_DATA];
};

static unsigned long long next_number(char **line)
{
	return strtoull(*line, line, 0);
}

static void read_setting(struct request *request, char *word)
{
	const char *name = strsep(&word, "=");

	if (!word)
		error(2, 0, "%s: no value for %s", request->label, name);
	if (!strcmp(name, "key")) {
		memcpy(request->packet.sm_key, &(uint64_t){ htobe64(next_number(&word)) },
		       sizeof(uint64_t));
	} else if (!strcmp(name, "modifier")) {
		request->packet.mad_hdr.attr_mod = htobe32(next_number(&word));
	} else if (!strcmp(name, "size")) {
		request->size = next_number(&word);
	} else if (!strcmp(name, "blank")) {
		size_t at = next_number(&word), end = at + next_number(&word);

		for (; at < end && at < UMAD_LEN_SA_DATA; at++)
			request->blank[at] = true;
	} else {
		for (size_t at = strtoul(name, NULL, 0);
		     word[0] && word[1] && at < UMAD_LEN_SA_DATA; word += 2)
			request->packet.data[at++] =
				strtoul((char[]){ word[0], word[1], 0 }, NULL, 16);
	}
}

static struct request read_request(char *line, uint64_t tid)
{
	struct request request = { .label = strsep(&line, " ") };
	struct umad_hdr *header = &request.packet.mad_hdr;

	if (!line)
		error(2, 0, "a line has only a label: %s", request.label);
	*header = (struct umad_hdr){ UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				     .tid = htobe64(tid) };
	header->method = next_number(&line);
	header->attr_id = htobe16(next_number(&line));
	request.packet.comp_mask = htobe64(next_number(&line));
	if (header->method == UMAD_SA_METHOD_GET_MULTI)
		request.packet.rmpp_hdr = (struct umad_rmpp_hdr){ UMAD_RMPP_VERSION, RMPP_TYPE_DATA,
								  UMAD_RMPP_FLAG_ACTIVE };
	for (char *word; (word = strsep(&line, " \n"));)
		if (*word)
			read_setting(&request, word);
	return request;
}

static void print_reply(const struct request *request, const struct umad_sa_packet *reply,
			size_t length)
{
	const uint8_t *records = (const uint8_t *)reply + HEADER_BYTES;
	size_t stride =
		request->size ? request->size : be16toh(reply->attr_offset) * sizeof(uint64_t);
	size_t count = 0;

	if (!reply->mad_hdr.status && stride)
		count = reply->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE
				? (length - HEADER_BYTES) / stride
				: 1;
	printf("%s method=0x%x attribute=0x%x status=0x%x records=%zu\n", request->label,
	       reply->mad_hdr.method, be16toh(reply->mad_hdr.attr_id),
	       be16toh(reply->mad_hdr.status), count);
	for (size_t record = 0; record < count; record++) {
		printf("%s ", request->label);
		for (size_t at = 0; at < stride; at++)
			if (at < UMAD_LEN_SA_DATA && request->blank[at])
				printf("--");
			else
				printf("%02x", records[record * stride + at]);
		printf("\n");
	}
}

int main(void)
{
	int port = umad_open_port(NULL, 0);
	int agent = umad_register(port, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION,
				  UMAD_RMPP_VERSION, NULL);
	void *umad = umad_alloc(1, umad_size() + LONGEST_REPLY);
	umad_port_t local;
	char line[2048];

	if (port < 0 || agent < 0 || !umad || umad_get_port(NULL, 0, &local) < 0)
		error(2, errno, "cannot open the port");
	for (uint64_t tid = 1; fgets(line, sizeof(line), stdin); tid++) {
		struct request request = read_request(line, tid);
		int length = LONGEST_REPLY;

		memset(umad, 0, umad_size());
		umad_set_addr(umad, local.sm_lid, 1, local.sm_sl, UMAD_QKEY);
		memcpy(umad_get_mad(umad), &request.packet, sizeof(request.packet));
		if (umad_send(port, agent, umad, sizeof(request.packet), TIMEOUT_MS, 0) < 0 ||
		    umad_recv(port, umad, &length, -1) < 0 || umad_status(umad))
			error(1, errno, "%s got no answer", request.label);
		print_reply(&request, umad_get_mad(umad), length);
	}
	umad_release_port(&local);
	umad_free(umad);
	return 0;
}
