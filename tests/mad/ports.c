#include "mad/umad/ports.h"

#include "base/directory.h"
#include "tests/support/test.h"

#include <stdio.h>

struct fake_port {
	const char *device;
	unsigned number, guid;
	const char *state, *node_type, *link_layer, *capabilities; /* NULL for the usual */
};

static void put(const char *directory, const char *name, const char *text)
{
	char path[200], line[100];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	snprintf(line, sizeof(line), "%s\n", text);
	test_file(path, line);
}

static void add(struct fake_port port)
{
	char device[50], directory[100], gids[110], gid[50];

	snprintf(device, sizeof(device), "sys/%s", port.device);
	snprintf(directory, sizeof(directory), "%s/ports/%u", device, port.number);
	snprintf(gids, sizeof(gids), "%s/gids", directory);
	snprintf(gid, sizeof(gid), "fe80:0000:0000:0000:0000:0000:0000:%04x", port.guid);
	make_directories(test_path(gids), 0700);
	put(device, "node_type", port.node_type ? port.node_type : "1: CA");
	put(directory, "state", port.state ? port.state : "2: INIT");
	put(directory, "link_layer", port.link_layer ? port.link_layer : "InfiniBand");
	put(directory, "cap_mask", port.capabilities ? port.capabilities : "0xa651e848");
	put(gids, "0", gid);
}

/* The chosen port as "mlx5_0:1, SMPs by smi0:2", or else the error. */
static const char *chosen(struct port_choice choice, uint64_t preferred)
{
	static struct error result;
	local_port_vec ports = local_ports_list_in(test_path("sys"));
	const struct local_port *port = local_ports_choose(&ports, &choice, preferred, &result);

	if (port)
		error_set(&result, "%s:%u, SMPs by %s:%u", port->name.device, port->name.number,
			  port->smi.device, port->smi.number);
	VEC_FREE(&ports);
	return result.text;
}

static const struct port_choice any;

TEST(ethernet_ports_are_named_and_passed_over)
{
	REQUIRE_CONTAINS(chosen(any, 0), "no InfiniBand device");
	add((struct fake_port){ "cxgb4_0", 1, .node_type = "4: RNIC", .link_layer = "Ethernet" });
	REQUIRE_CONTAINS(chosen(any, 0), "cxgb4_0 port 1: it is an Ethernet (iWARP) port");
	add((struct fake_port){ "mlx4_0", 1, 0x11, "4: ACTIVE", .link_layer = "Ethernet" });
	add((struct fake_port){ "mlx4_0", 2, 0x12, "1: DOWN" });
	REQUIRE_CONTAINS(chosen(any, 0), "mlx4_0:2,");
	REQUIRE_CONTAINS(chosen((struct port_choice){ .guid = 0x11 }, 0), "Ethernet (RoCE)");
}

TEST(the_first_with_a_link_is_taken_unless_one_is_remembered_or_named)
{
	add((struct fake_port){ "mlx5_1", 1, 0x11, "1: DOWN" });
	add((struct fake_port){ "mlx5_10", 1, 0xa1 });
	add((struct fake_port){ "mlx5_2", 1, 0x21 });
	REQUIRE_CONTAINS(chosen(any, 0), "mlx5_2:1,");
	REQUIRE_CONTAINS(chosen(any, 0x11), "mlx5_1:1,");
	REQUIRE_CONTAINS(chosen(any, 0x99), "mlx5_2:1,");
	REQUIRE_CONTAINS(chosen((struct port_choice){ "mlx5_10" }, 0x11), "mlx5_10:1,");
	REQUIRE_CONTAINS(chosen((struct port_choice){ "mlx5_10", .guid = 0x21 }, 0),
			 "no port matches -C mlx5_10 -g 0x0000000000000021");
}

TEST(a_multi_plane_adapter_sends_smps_by_its_smi_device)
{
	add((struct fake_port){ "mlx5_0", 1, 0x11, .capabilities = "0xa651ec48" });
	REQUIRE_CONTAINS(chosen(any, 0), "rdma dev add");
	add((struct fake_port){ "a_smi", 1, 0x11, "1: DOWN" });
	add((struct fake_port){ "a_smi", 2, 0x11 });
	add((struct fake_port){ "a_smi", 3, 0x11 });
	ck_assert_str_eq(chosen(any, 0), "mlx5_0:1, SMPs by a_smi:2");
	ck_assert_str_eq(chosen((struct port_choice){ "a_smi" }, 0), "mlx5_0:1, SMPs by a_smi:2");
}
