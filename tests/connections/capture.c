#include "mad/capture.h"

#include "tests/support/test.h"

#include <infiniband/umad_sa.h>
#include <pcap.h>
#include <sys/stat.h>

enum { SECRET = 0xa5, MAD_IN_RECORD = 16 + 8 + 12 + 8 };

/* The offsets are the specification's, not taken from the headers that the code uses. */
static const struct secret_place {
	uint8_t class;
	uint16_t attribute;
	size_t offset, bytes;
} places[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_SM_ATTR_NODE_INFO, 24, 8 },
	{ UMAD_CLASS_SUBN_LID_ROUTED, UMAD_SM_ATTR_PORT_INFO, 64, 8 },
	{ UMAD_CLASS_SUBN_LID_ROUTED, UMAD_SM_ATTR_SM_INFO, 72, 8 },
	{ UMAD_CLASS_SUBN_LID_ROUTED, UMAD_ATTR_NOTICE, 64 + 24, 8 },
	{ UMAD_CLASS_CONG_MGMT, 0x14, 24, 8 },
	{ UMAD_CLASS_CONG_MGMT, 0x12, 64, 8 },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_PATH_REC, 36, 8 },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_PORT_INFO_REC, 56 + 72 + 4, 8 },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_SM_INFO_REC, 56 + 12, 8 },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_ATTR_SERVICE_REC, 56 + 32, 16 },
	{ UMAD_CLASS_SUBN_ADM, UMAD_ATTR_NOTICE, 56 + 24, 8 },
	{ MAD_CLASS_IBFM, 1, 100, 100 },
};

TEST_SEEDS(keys_are_blanked, ARRAY_LENGTH(places))
{
	const struct secret_place *place = &places[seed];
	bool sa = place->class == UMAD_CLASS_SUBN_ADM;
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(
		mad, &(struct mad_header){ .class = place->class, .attribute = place->attribute });
	put_be16(mad + 44, sa ? 72 / 8 : 0);
	put_be16(mad + (sa ? 56 : 64) + 4, 256); /* a notice's trap number */
	memset(mad + place->offset, SECRET, place->bytes);
	mad[place->offset + place->bytes] = 1;

	mad_blank_keys(mad, sizeof(mad));
	ck_assert_ptr_null(memchr(mad, SECRET, sizeof(mad)));
	ck_assert_int_eq(mad[place->offset + place->bytes], place->class != MAD_CLASS_IBFM);
}

/* Requires consecutive transaction IDs, and returns the next. */
static uint64_t read_back(const char *path, uint64_t *first)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = pcap_open_offline(path, why);
	struct pcap_pkthdr *header;
	const u_char *record;
	uint64_t next = 0;

	REQUIRE(pcap, "%s", why);
	while (pcap_next_ex(pcap, &header, &record) == 1) {
		uint64_t tid = mad_header_read(record + MAD_IN_RECORD).tid;

		if (!next)
			*first = tid;
		REQUIRE(!next || tid == next, "a MAD is missing");
		next = tid + 1;
	}
	pcap_close(pcap);
	return next;
}

TEST(the_latest_mads_are_kept_in_two_bounded_files)
{
	enum { LIMIT = 10000, MADS = 200 };
	const char *path = test_path("mads.pcap"), *older = test_path("mads.pcap.1");
	uint8_t mad[MAD_BYTES] = { 0 };
	struct inline_workers pool;
	struct clock clock;
	struct error error;
	struct stat status;
	uint64_t first = 0, first_of_older = 0;

	clock_init_virtual(&clock);
	inline_workers_init(&pool, &clock, MILLISECONDS);

	struct capture *capture = capture_open(path, LIMIT, &clock, &pool.workers, &error);
	REQUIRE(capture, "%s", error.text);
	for (uint64_t tid = 0; tid < MADS; tid++) {
		mad_header_write(mad,
				 &(struct mad_header){ .class = UMAD_CLASS_PERF_MGMT, .tid = tid });
		capture_add(capture, &(struct capture_port){ 1 },
			    &(struct mad_message){ .bytes = mad, .length = sizeof(mad) }, true);
		clock_advance(&clock, 7 * MILLISECONDS);
	}
	capture_stop(capture);
	inline_workers_drain(&pool);
	capture_close(capture);
	clock_free(&clock);

	ck_assert_uint_eq(read_back(path, &first), MADS);
	ck_assert_uint_eq(read_back(older, &first_of_older), first);
	ck_assert(!stat(older, &status));
	ck_assert_int_le(status.st_size, LIMIT);
	ck_assert_int_eq(status.st_mode & ACCESSPERMS, 0600);
}
