/* The stand-in's MAD layer, on virtual time. What it expects was observed on Linux. */
#include "sim/umad/mad_layer.h"

#include "fabric/topology/topology.h"
#include "tests/support/test.h"

#include <errno.h>

enum { SERVER_LID = 1, CLIENT_LID = 2, GET_TABLE = 0x12, SA_HEADER = 56, BIG = SA_HEADER + 60000 };

struct side {
	struct mad_port *port;
	struct mad_file *file;
	unsigned received;
	struct ib_user_mad_hdr header; /* of the last one, like what follows */
	size_t length;
	uint8_t mad[BIG];
};

static struct clock virtual_clock;
static struct sim *sim;
static struct side server, client;

static void keep(void *context, const struct ib_user_mad_hdr *header, const uint8_t *mad,
		 size_t length)
{
	struct side *side = context;

	side->received++;
	side->header = *header;
	side->length = length;
	memcpy(side->mad, mad, length);
}

static int register_sa(struct side *side, uint64_t methods)
{
	return mad_file_register(side->file, &(struct ib_user_mad_reg_req2){
						     .qpn = 1,
						     .mgmt_class = UMAD_CLASS_SUBN_ADM,
						     .mgmt_class_version = 2,
						     .rmpp_version = 1,
						     .method_mask = { methods },
					     });
}

static void open_side(struct side *side, uint32_t node, uint16_t lid, uint64_t methods)
{
	uint32_t port = fabric_node(sim_fabric(sim), node)->first_port + 1;

	sim_end_port(sim, port)->lid = lid;
	sim_port(sim, port)->state = SMA_ACTIVE;
	*side = (struct side){ .port = mad_port_create(sim, port) };
	side->file = mad_file_open(side->port, keep, side);
	ck_assert_int_eq(register_sa(side, methods), 0);
}

/* Two adapters, back to back and Active. */
static void set_up(uint64_t seed)
{
	struct error error;
	struct fabric *pair = topology_read_text(
		"Ca 1 \"server\"\n[1] \"client\"[1]\nCa 1 \"client\"\n[1] \"server\"[1]", "pair",
		&error);

	clock_init_virtual(&virtual_clock);
	sim = sim_create(pair, &virtual_clock, seed);
	fabric_destroy(pair);
	open_side(&server, 0, SERVER_LID, 1 << UMAD_METHOD_GET | 1 << GET_TABLE);
	open_side(&client, 1, CLIENT_LID, 0);
}

static void tear_down(void)
{
	mad_file_close(server.file);
	mad_file_close(client.file);
	mad_port_destroy(server.port);
	mad_port_destroy(client.port);
	sim_destroy(sim);
	clock_free(&virtual_clock);
}

static int ask(uint8_t method, uint32_t tid, unsigned timeout_ms, unsigned retries)
{
	struct ib_user_mad_hdr to = { .timeout_ms = timeout_ms,
				      .retries = retries,
				      .qpn = htobe32(1),
				      .lid = htobe16(SERVER_LID),
				      .sl = 5 };
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &(struct mad_header){ UMAD_CLASS_SUBN_ADM, 2, method, 0,
						    UINT64_C(0xaaaaaaaa) << 32 | tid });

	int result = mad_file_write(client.file, &to, mad, sizeof(mad));
	clock_advance(&virtual_clock, MILLISECONDS);
	return result;
}

/* Answers the server's last request: with RMPP unless the length is that of one MAD. */
static int answer(size_t length, unsigned retries)
{
	struct ib_user_mad_hdr to = server.header;

	to.retries = retries;
	server.mad[offsetof(struct umad_hdr, method)] |= UMAD_METHOD_RESP_MASK;
	server.mad[MAD_HEADER_BYTES + 2] = length != MAD_BYTES;
	for (size_t i = SA_HEADER; i < length; i++)
		server.mad[i] = i % 251;
	return mad_file_write(server.file, &to, server.mad, length);
}

TEST(a_request_is_repeated_and_then_expires_with_its_header)
{
	set_up(1);
	ask(UMAD_METHOD_GET, 7, 100, 2);
	ck_assert_int_eq(ask(UMAD_METHOD_GET, 7, 100, 2), -EINVAL);
	ck_assert_uint_eq(server.header.sl, 5);
	ck_assert_uint_eq((uint32_t)mad_header_read(server.mad).tid, 7);
	ck_assert_uint_ne(mad_header_read(server.mad).tid >> 32, 0xaaaaaaaa);
	clock_advance(&virtual_clock, 290 * MILLISECONDS);
	ck_assert(server.received == 3 && client.received == 0);
	clock_advance(&virtual_clock, 10 * MILLISECONDS);
	ck_assert(client.header.status == ETIMEDOUT && client.length == MAD_HEADER_BYTES);
	answer(MAD_BYTES, 0);
	clock_advance(&virtual_clock, SECONDS);
	REQUIRE(client.received == 1, "a late answer was let in");
	tear_down();
}

TEST(an_answer_needs_a_timeout_and_the_same_kind_of_address)
{
	set_up(1);
	ask(UMAD_METHOD_GET, 1, 0, 0);
	answer(MAD_BYTES, 0);
	ask(UMAD_METHOD_GET, 2, 500, 0);
	server.header.grh_present = true;
	put_be64(server.header.gid, UINT64_C(0xfe80) << 48);
	put_be64(server.header.gid + 8, sma_guid(sim_node(sim, 1), 1, 0));
	ck_assert_int_eq(answer(MAD_BYTES, 0), 0);
	clock_advance(&virtual_clock, MILLISECONDS);
	ck_assert_uint_eq(client.received, 0);
	server.header.grh_present = false;
	answer(MAD_BYTES, 0);
	clock_advance(&virtual_clock, SECONDS);
	ck_assert(client.received == 1 && !client.header.status);
	tear_down();
}

TEST(a_method_has_one_owner_and_without_one_only_get_and_set_are_refused)
{
	set_up(1);
	ck_assert_int_eq(register_sa(&server, 1 << UMAD_METHOD_GET), -EINVAL);
	ck_assert_int_eq(register_sa(&server, 1 << UMAD_METHOD_SET), 1);
	mad_file_unregister(server.file, 0);
	ask(UMAD_METHOD_GET, 1, 100, 0);
	ck_assert_uint_eq(mad_header_read(client.mad).status, UMAD_STATUS_ATTR_NOT_SUPPORTED);
	ask(GET_TABLE, 2, 100, 0);
	clock_advance(&virtual_clock, SECONDS);
	ck_assert(client.received == 2 && client.header.status == ETIMEDOUT);
	tear_down();
}

static const size_t table_lengths[] = { SA_HEADER, SA_HEADER + 8, 255, 257, 456, 13056, BIG };

TEST_SEEDS(a_table_arrives_whole_despite_loss, 2 * ARRAY_LENGTH(table_lengths))
{
	size_t length = table_lengths[seed / 2];

	set_up(seed);
	ask(GET_TABLE, 1, 1000000, 0);
	sim_faults(sim, 0)->loss = sim_faults(sim, 1)->loss = seed % 2 ? 0.02 : 0;
	ck_assert_int_eq(answer(length, 7), 0);
	ck_assert_int_eq(answer(length, 7), -EINVAL);
	clock_advance(&virtual_clock, 60 * SECONDS);
	ck_assert(server.received == 1 && client.received == 1);
	ck_assert_uint_eq(client.length, length);
	ck_assert_mem_eq(client.mad + SA_HEADER, server.mad + SA_HEADER, length - SA_HEADER);
	tear_down();
}

TEST(a_table_for_a_client_that_has_gone_times_out)
{
	set_up(1);
	ask(GET_TABLE, 1, 5000, 0);
	mad_file_unregister(client.file, 0);
	answer(1000, 1);
	clock_advance(&virtual_clock, 3900 * MILLISECONDS);
	ck_assert_uint_eq(server.received, 1);
	clock_advance(&virtual_clock, 200 * MILLISECONDS);
	ck_assert(server.received == 2 && server.header.status == ETIMEDOUT);
	tear_down();
}
