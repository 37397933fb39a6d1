/* Classes under a running manager: its answers, and what the ports really hold. */
#include "tests/sa/client.h"

#define STORAGE "qos: {classes: [{name: storage, share: 30%, mtu: 1024, match: [nfs-rdma]}]}\n"

enum { NFS = 0x01064e51 };

static unsigned vl_at(const struct rig *rig, const char *node, unsigned in, unsigned out,
		      unsigned sl)
{
	return sma_sl_to_vl(sim_node(rig->sim, rig_node(rig, node)), in, out, sl);
}

TEST(paths_multipaths_and_explanations_agree)
{
	struct rig *rig = rig_up_with("fattree2 4", STORAGE);
	ib_path_rec_t path = path_request(rig, "h1", "h6", 0xffff);
	ib_multipath_rec_t multipath = { .num_path = 1,
					 .sgid_count = 1,
					 .dgid_count = 1,
					 .gids = { gid_of(rig, "h1"), gid_of(rig, "h6") } };
	uint64_t mask = be64toh(IB_MPR_COMPMASK_SGIDCOUNT | IB_MPR_COMPMASK_DGIDCOUNT |
				IB_MPR_COMPMASK_SERVICEID_MSB | IB_MPR_COMPMASK_SERVICEID_LSB);

	path.service_id = htobe64(NFS);
	put_be32(multipath.service_id_56lsb + 3, NFS);
	path = *(const ib_path_rec_t *)record_at(ask_path(rig, "h1", &path, 0x300f), 0);

	const ib_path_rec_t *other = record_at(
		ask(rig, "h1",
		    (struct request){ UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_MULTI_PATH_REC, mask,
				      &multipath, offsetof(ib_multipath_rec_t, gids[2]) }),
		0);

	ck_assert(ib_path_rec_sl(&path) == 1 && ib_path_rec_mtu(&path) == MTU_1024);
	ck_assert(ib_path_rec_sl(other) == 1 && ib_path_rec_mtu(other) == MTU_1024);

	const char *const services[] = { "nfs-rdma", "20049", "tcp:20049", "0x1064E51" };

	for (size_t i = 0; i < ARRAY_LENGTH(services); i++) {
		char *arguments = xasprintf(
			"{'source': 'h1', 'destination': 'h6', 'service': '%s'}", services[i]);

		ck_assert_int_eq(
			json_get_integer(rig_command(rig->first, "qos explain", arguments), "sl"),
			1);
		free(arguments);
	}
	rig_destroy(rig);
}

TEST(tables_follow_the_policy_and_return_after_a_restart)
{
	struct rig *rig = rig_up_with("fattree2 4", STORAGE);

	ck_assert(vl_at(rig, "leaf1", 3, 1, 1) == 1 && vl_at(rig, "leaf1", 3, 1, 2) == 0);
	reconfigure(rig, "qos: {classes: [{name: mpi, sl: 2, priority: true}]}");
	ck_assert(vl_at(rig, "leaf1", 3, 1, 1) == 0 && vl_at(rig, "leaf1", 3, 1, 2) == 1);

	rig_fault(rig, "restart leaf1");
	rig_settle(rig);
	ck_assert(vl_at(rig, "leaf1", 3, 1, 1) == 0 && vl_at(rig, "leaf1", 3, 1, 2) == 1);

	sim_clear_counters(rig->sim);
	reconfigure(rig, "");
	ck_assert_uint_eq(rig_counters(rig)->sets, 0);
	ck_assert_str_eq(json_get_text(rig_command(rig->first, "qos", NULL), "tables"),
			 "untouched");
	REQUIRE_SOUND(rig);
	rig_destroy(rig);
}

TEST(a_narrow_port_is_shown_apart)
{
	struct rig *rig = rig_up_with("fattree2 4", STORAGE);

	rig_fault(rig, "ability h3 vl-code 1");
	rig_settle(rig);

	json_t *report = rig_command(rig->first, "qos", NULL);
	json_t *storage = json_array_get(json_object_get(report, "classes"), 1);
	json_t *groups = json_object_get(report, "ports");

	ck_assert_double_eq_tol(json_get_number(storage, "real_share"), 30, 2);
	ck_assert_uint_eq(json_array_size(groups), 4);
	ck_assert_int_eq(json_get_integer(json_array_get(groups, 3), "vls"), 1);
	ck_assert(rig_can_send(rig, rig_port(rig, "h3"), rig_port(rig, "h6"), 0xffff, 1));
	rig_destroy(rig);
}
