// SPDX-License-Identifier: GPL-2.0
/* The adapter as ib_core sees it. Queries are answered from what the bridge last told. */
#include "adapter.h"

enum { PLENTY = 1 << 16, FIRST_DATAGRAM_QP = 0x40 };

struct protection_domain {
	struct ib_pd ib;
};

static struct port *port_of(struct ib_device *device, u32 number)
{
	return &ADAPTER(device)->ports[number - 1];
}

static int query_device(struct ib_device *device, struct ib_device_attr *attributes,
			struct ib_udata *user)
{
	*attributes = (struct ib_device_attr){
		.sys_image_guid = device->node_guid,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.max_pkeys = VHCA_PKEYS,
		.max_send_sge = 2,
		.max_recv_sge = 1,
		.max_qp = PLENTY,
		.max_qp_wr = PLENTY,
		.max_cq = PLENTY,
		.max_cqe = PLENTY,
		.max_pd = PLENTY,
		.max_ah = PLENTY,
		.max_mcast_grp = PLENTY,
	};
	return 0;
}

static int query_port(struct ib_device *device, u32 number, struct ib_port_attr *attributes)
{
	const struct vhca_port *port = &port_of(device, number)->state;

	*attributes = (struct ib_port_attr){
		.state = port->state,
		.phys_state = port->physical,
		.port_cap_flags = port->capabilities,
		.lid = port->lid,
		.lmc = port->lmc,
		.sm_lid = port->sm_lid,
		.sm_sl = port->sm_sl,
		.subnet_timeout = port->subnet_timeout,
		.max_mtu = IB_MTU_4096,
		.active_mtu = port->mtu,
		.max_msg_sz = VHCA_PAYLOAD_BYTES,
		.gid_tbl_len = 1,
		.pkey_tbl_len = VHCA_PKEYS,
		.max_vl_num = 1,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_QDR,
	};
	return 0;
}

static int get_port_immutable(struct ib_device *device, u32 number, struct ib_port_immutable *port)
{
	*port = (struct ib_port_immutable){
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB |
				  (ADAPTER(device)->needs_grh ? RDMA_CORE_CAP_IB_GRH_REQUIRED : 0),
		.gid_tbl_len = 1,
		.pkey_tbl_len = VHCA_PKEYS,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int query_gid(struct ib_device *device, u32 number, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(port_of(device, number)->state.prefix);
	gid->global.interface_id = cpu_to_be64(port_of(device, number)->state.guid);
	return 0;
}

static int query_pkey(struct ib_device *device, u32 number, u16 index, u16 *pkey)
{
	if (index >= VHCA_PKEYS)
		return -EINVAL;
	*pkey = port_of(device, number)->pkeys[index];
	return 0;
}

static int modify_port(struct ib_device *device, u32 number, int mask,
		       struct ib_port_modify *change)
{
	struct adapter *adapter = ADAPTER(device);
	struct message *message = message_create(VHCA_CAPABILITIES, number, 0);
	u32 *capabilities = &port_of(device, number)->state.capabilities;

	if (!message)
		return -ENOMEM;
	message->header.capabilities.set = change->set_port_cap_mask;
	message->header.capabilities.clear = change->clr_port_cap_mask;
	spin_lock_irq(&adapter->lock);
	*capabilities = (*capabilities | change->set_port_cap_mask) & ~change->clr_port_cap_mask;
	channel_send(adapter, message);
	spin_unlock_irq(&adapter->lock);
	return 0;
}

static bool may_be_for_agents(const struct ib_mad_hdr *header)
{
	switch (header->mgmt_class) {
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
	case IB_MGMT_CLASS_PERF_MGMT:
	case IB_MGMT_CLASS_CONG_MGMT:
		return header->method == IB_MGMT_METHOD_GET ||
		       header->method == IB_MGMT_METHOD_SET ||
		       header->method == IB_MGMT_METHOD_TRAP_REPRESS;
	default:
		return false;
	}
}

static int process_mad(struct ib_device *device, int flags, u32 number, const struct ib_wc *arrival,
		       const struct ib_grh *grh, const struct ib_mad *request,
		       struct ib_mad *response, size_t *size, u16 *pkey_index)
{
	u16 slid = arrival ? ib_lid_cpu16(arrival->slid) : 0;

	if (!may_be_for_agents(&request->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;
	switch (channel_call(ADAPTER(device), number, slid, request, response)) {
	case VHCA_ANSWERED:
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	case VHCA_CONSUMED:
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	default:
		return IB_MAD_RESULT_SUCCESS;
	}
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *attributes, struct ib_udata *user)
{
	*ADDRESS(ah) = *attributes->ah_attr;
	ADDRESS(ah)->grh.sgid_attr = NULL;
	return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *address)
{
	*address = *ADDRESS(ah);
	return 0;
}

static int destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

static int keep_no_domain(struct ib_pd *pd, struct ib_udata *user)
{
	return 0;
}

/* Nothing registers memory, but ib_core attaches no client to a device without these three. */
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
				 struct ib_udata *user)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int dereg_mr(struct ib_mr *mr, struct ib_udata *user)
{
	return -EOPNOTSUPP;
}

/* Without this, ib_core will not move a device to another network namespace. */
static void disassociate_ucontext(struct ib_ucontext *context)
{
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.modify_port = modify_port,
	.process_mad = process_mad,
	.create_ah = create_ah,
	.query_ah = query_ah,
	.destroy_ah = destroy_ah,
	.alloc_pd = keep_no_domain,
	.dealloc_pd = keep_no_domain,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	.disassociate_ucontext = disassociate_ucontext,
	INIT_RDMA_OBJ_SIZE(ib_ah, address_handle, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, protection_domain, ib),
};

/* Registering asks the agents questions, so it cannot run within the bridge's own write. */
static void register_adapter(struct work_struct *work)
{
	struct adapter *adapter = container_of(work, struct adapter, registration);
	int result = ib_register_device(&adapter->ib, adapter->name, NULL);

	WARN(result, "cannot register %s: %d\n", adapter->name, result);
	WRITE_ONCE(adapter->registered, !result);
}

int device_plug(struct adapter *adapter, const struct message *message, struct device *parent)
{
	const struct vhca_plug *plug = &message->header.plug;
	struct ib_device *device = &adapter->ib;

	if (adapter->plugged || message->header.length >= sizeof(adapter->name) ||
	    plug->port_count > VHCA_PORTS)
		return -EINVAL;
	adapter->plugged = true;
	adapter->needs_grh = plug->needs_grh;
	adapter->next_qp_number = FIRST_DATAGRAM_QP;
	memcpy(adapter->name, message->payload, message->header.length);
	device->node_guid = cpu_to_be64(plug->guid);
	device->node_type = RDMA_NODE_IB_CA;
	device->phys_port_cnt = plug->port_count;
	device->num_comp_vectors = 1;
	device->dev.parent = parent;
	ib_set_device_ops(device, &device_ops);
	ib_set_device_ops(device, &queue_ops);
	INIT_WORK(&adapter->registration, register_adapter);
	queue_work(system_unbound_wq, &adapter->registration);
	return 0;
}

static void announce_if(bool happened, struct adapter *adapter, u32 port, enum ib_event_type type)
{
	struct ib_event event = { .device = &adapter->ib, .element.port_num = port, .event = type };

	if (happened && READ_ONCE(adapter->registered))
		ib_dispatch_event(&event);
}

int device_update_port(struct adapter *adapter, const struct message *message)
{
	const struct vhca_port *new = &message->header.state;
	u32 number = message->header.port;
	struct port *port = port_of(&adapter->ib, number);

	if (message->header.length != sizeof(port->pkeys))
		return -EINVAL;

	spin_lock_irq(&adapter->lock);
	struct vhca_port old = port->state;
	port->state = *new;
	/* Once the adapter is plugged in, the mask is the host's to change. */
	if (adapter->plugged)
		port->state.capabilities = old.capabilities;
	memcpy(port->pkeys, message->payload, sizeof(port->pkeys));
	spin_unlock_irq(&adapter->lock);

	bool was_active = old.state == IB_PORT_ACTIVE, is_active = new->state == IB_PORT_ACTIVE;
	announce_if(new->events &VHCA_NEW_GID, adapter, number, IB_EVENT_GID_CHANGE);
	announce_if(new->events &VHCA_NEW_LID, adapter, number, IB_EVENT_LID_CHANGE);
	announce_if(new->events &VHCA_NEW_SM, adapter, number, IB_EVENT_SM_CHANGE);
	announce_if(new->events &VHCA_NEW_PKEYS, adapter, number, IB_EVENT_PKEY_CHANGE);
	announce_if(is_active && !was_active, adapter, number, IB_EVENT_PORT_ACTIVE);
	announce_if(was_active && !is_active, adapter, number, IB_EVENT_PORT_ERR);
	announce_if(new->events &VHCA_REREGISTER, adapter, number, IB_EVENT_CLIENT_REREGISTER);
	return 0;
}
