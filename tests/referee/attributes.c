/* Prints whatever a subnet manager can set, for every switch and port, so that two managers' work
 * can be compared. It reads and decodes with libibmad alone. A line has, between tabs: the field,
 * the kind of port, the place, and the value.
 *
 * Managers are free in their choice of LIDs, so a LID is printed as the node that has it. */
#include <infiniband/ibnetdisc.h>
#include <infiniband/mad.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { PKEYS_IN_BLOCK = 32, GUIDS_IN_BLOCK = 8, VLARB_BLOCK = 32, PORTS_IN_MASK = 16 };
enum { PKEY_BASE = 0x7fff };

static struct ibmad_port *mad;
static ibnd_fabric_t *fabric;
static unsigned top_lid;

struct place {
	ibnd_node_t *node;
	ib_portid_t route;
	int port;
	const char *kind;
};

static void begin_line(const struct place *at, const char *attribute, const char *field, int index)
{
	printf("%s%s%s\t%s\t%s port %d", attribute, *field ? "." : "", field, at->kind,
	       at->node->nodedesc, at->port);
	if (index >= 0)
		printf(" [%d]", index);
	putchar('\t');
}

/* A refusal is a value like any other. */
static int get(struct place *at, const char *name, unsigned attribute, unsigned modifier,
	       uint8_t *data)
{
	int status = 0;

	memset(data, 0, IB_SMP_DATA_SIZE);
	if (smp_query_status_via(data, &at->route, attribute, modifier, 0, &status, mad))
		return 1;
	if (!status)
		IBPANIC("\"%s\" does not answer for %s", at->node->nodedesc, name);
	begin_line(at, name, "Status", (int)modifier);
	printf("%#x\n", status);
	return 0;
}

static void print_bytes(const uint8_t *data, int size)
{
	for (int i = 0; i < size; i++)
		printf("%02x", data[i]);
	putchar('\n');
}

static void print_value(enum MAD_FIELDS field, uint64_t value)
{
	int is_lid = field == IB_PORT_LID_F || field == IB_PORT_SMLID_F;
	ibnd_port_t *owner = is_lid && value ? ibnd_find_port_lid(fabric, (uint16_t)value) : NULL;

	if (owner)
		printf("the LID of %s\n", owner->node->nodedesc);
	else if (field == IB_SW_LINEAR_FDB_TOP_F && value == top_lid)
		puts("the highest LID");
	else
		printf(value < 256 ? "%" PRIu64 "\n" : "%#" PRIx64 "\n", value);
}

/* Clears them, so that what libibmad has no name for is left. */
static void take_fields(const struct place *at, const char *attribute, uint8_t *data,
			enum MAD_FIELDS first, enum MAD_FIELDS end)
{
	for (enum MAD_FIELDS field = first; field < end; field++) {
		int wide = field == IB_PORT_MKEY_F || field == IB_PORT_GID_PREFIX_F;

		begin_line(at, attribute, mad_field_name(field), -1);
		print_value(field,
			    wide ? mad_get_field64(data, 0, field) : mad_get_field(data, 0, field));
		mad_encode_field(data, field, &(uint64_t){ 0 });
	}
}

static void print_rest(const struct place *at, const char *attribute, const uint8_t *data)
{
	begin_line(at, attribute, "OtherBits", -1);
	print_bytes(data, IB_SMP_DATA_SIZE);
}

/* The first `size` bytes of a block. */
static void print_block(struct place *at, const char *name, unsigned attribute, unsigned modifier,
			int index, int size)
{
	uint8_t data[IB_SMP_DATA_SIZE];

	if (!get(at, name, attribute, modifier, data))
		return;
	begin_line(at, name, "", index);
	print_bytes(data, size < IB_SMP_DATA_SIZE ? size : IB_SMP_DATA_SIZE);
}

static void print_arbitration(struct place *at, const char *name, unsigned first_block, int entries)
{
	for (int block = 0; block * VLARB_BLOCK < entries; block++)
		print_block(at, name, IB_ATTR_VL_ARBITRATION,
			    (first_block + block) << 16 | at->port, block,
			    2 * (entries - block * VLARB_BLOCK));
}

/* Which keys a port has, and which is first, matter more than where the others are. */
static void print_pkeys(struct place *at, int capacity)
{
	unsigned port = at->node->type == IB_NODE_SWITCH ? at->port : 0;
	uint8_t data[IB_SMP_DATA_SIZE];

	for (int index = 0; index < capacity; index++) {
		int slot = index % PKEYS_IN_BLOCK;

		if (!slot && !get(at, "P_KeyTable", IB_ATTR_PKEY_TBL,
				  port << 16 | index / PKEYS_IN_BLOCK, data))
			return;

		int key = data[2 * slot] << 8 | data[2 * slot + 1];
		if (!index) {
			begin_line(at, "P_KeyTable", "First", -1);
			printf("%#x\n", key);
		}
		if (!(key & PKEY_BASE))
			continue;
		begin_line(at, "P_KeyTable", "Membership", key & PKEY_BASE);
		puts(key & ~PKEY_BASE ? "full" : "limited");
		begin_line(at, "P_KeyTable", "Index", key & PKEY_BASE);
		printf("%d\n", index);
	}
}

static void print_tables(struct place *at, uint8_t *info)
{
	ibnd_node_t *node = at->node;
	int is_switch = node->type == IB_NODE_SWITCH, is_external = is_switch && at->port;
	int pkeys = is_external ? mad_get_field(node->switchinfo, 0, IB_SW_PARTITION_ENFORCE_CAP_F)
				: mad_get_field(node->info, 0, IB_NODE_PARTITION_CAP_F);
	int guids = is_external ? 0 : mad_get_field(info, 0, IB_PORT_GUID_CAP_F);

	print_pkeys(at, pkeys);
	for (int block = 0; block * GUIDS_IN_BLOCK < guids; block++)
		print_block(at, "GUIDInfo", IB_ATTR_GUID_INFO, block, block,
			    8 * (guids - block * GUIDS_IN_BLOCK));
	for (int input = 0; input <= (is_switch ? node->numports : 0); input++)
		print_block(at, "SLtoVLMappingTable", IB_ATTR_SLVL_TABLE,
			    is_switch ? input << 8 | at->port : 0, input, 8);
	print_arbitration(at, "VLArbitrationTable.Low", 1,
			  mad_get_field(info, 0, IB_PORT_VL_ARBITRATION_LOW_CAP_F));
	print_arbitration(at, "VLArbitrationTable.High", 3,
			  mad_get_field(info, 0, IB_PORT_VL_ARBITRATION_HIGH_CAP_F));
}

static void print_port(struct place *at)
{
	uint8_t info[IB_SMP_DATA_SIZE];

	if (!get(at, "PortInfo", IB_ATTR_PORT_INFO, at->port, info))
		return;
	print_tables(at, info);
	take_fields(at, "PortInfo", info, IB_PORT_FIRST_F, IB_PORT_LAST_F);
	take_fields(at, "PortInfo", info, IB_PORT_CAPMASK2_F, IB_PORT_LINK_SPEED_EXT_LAST_F);
	print_rest(at, "PortInfo", info);
}

static void print_switch(ibnd_node_t *node)
{
	struct place at = { node, node->path_portid, 0, "switch" };
	uint8_t info[IB_SMP_DATA_SIZE];

	if (get(&at, "SwitchInfo", IB_ATTR_SWITCH_INFO, 0, info)) {
		take_fields(&at, "SwitchInfo", info, IB_SW_FIRST_F, IB_SW_LAST_F);
		print_rest(&at, "SwitchInfo", info);
	}
	for (int position = 0; position * PORTS_IN_MASK <= node->numports; position++)
		print_block(&at, "MulticastForwardingTable", IB_ATTR_MULTICASTFORWTBL,
			    (unsigned)position << 28, position, IB_SMP_DATA_SIZE);
	for (; at.port <= node->numports; at.port++) {
		ibnd_port_t *far = node->ports[at.port] ? node->ports[at.port]->remoteport : NULL;

		at.kind = !at.port			      ? "port 0"
			  : !far			      ? "unused"
			  : far->node->type == IB_NODE_SWITCH ? "to switch"
							      : "to host";
		print_port(&at);
	}
}

/* An adapter answers for the port by which it is reached. */
static void print_host_port(ibnd_port_t *port)
{
	struct place at = { port->node, port->node->path_portid, port->portnum, "host" };

	if (port->node != fabric->from_node) {
		at.route = port->remoteport->node->path_portid;
		at.route.drpath.p[++at.route.drpath.cnt] = port->remoteport->portnum;
	}
	print_port(&at);
}

static void raise_top_lid(const ibnd_node_t *node)
{
	for (int number = 0; number <= node->numports; number++) {
		const ibnd_port_t *port = node->ports[number];
		unsigned last = port ? port->base_lid + (1U << port->lmc) - 1 : 0;

		top_lid = last > top_lid ? last : top_lid;
	}
}

int main(void)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS };

	fabric = ibnd_discover_fabric(NULL, 0, NULL, &(struct ibnd_config){ .max_smps = 2 });
	if (!fabric || !(mad = mad_rpc_open_port(NULL, 0, classes, 2)))
		IBPANIC("cannot reach the fabric");
	for (ibnd_node_t *node = fabric->nodes; node; node = node->next)
		raise_top_lid(node);
	for (ibnd_node_t *node = fabric->nodes; node; node = node->next) {
		if (node->type == IB_NODE_SWITCH)
			print_switch(node);
		else
			for (int port = 1; port <= node->numports; port++)
				if (node->ports[port] && node->ports[port]->remoteport)
					print_host_port(node->ports[port]);
	}
	mad_rpc_close_port(mad);
	return 0;
}
