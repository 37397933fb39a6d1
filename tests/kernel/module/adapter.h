/* SPDX-License-Identifier: GPL-2.0 */
/* Virtual InfiniBand adapters, for tests only.
 *
 * This is the least that a driver must be for ib_umad, the SA client, IPoIB and rdma_cm to run on
 * it: QP0, QP1 and unreliable datagrams. What firmware and cables do is left to the bridge in user
 * space. channel.c talks to the bridge, device.c to ib_core, queues.c keeps the queues, and
 * traffic.c moves packets through them. */
#pragma once

#include "protocol.h"

#include <rdma/ib_mad.h>
#include <rdma/ib_verbs.h>

struct message {
	struct list_head link;
	struct vhca_header header;
	u8 payload[];
};

struct port {
	struct vhca_port state;
	u16 pkeys[VHCA_PKEYS];
};

struct adapter {
	struct ib_device ib;
	struct work_struct registration;
	char name[VHCA_NAME_BYTES];
	wait_queue_head_t readable;

	spinlock_t lock; /* guards what follows, and every queue of the adapter */
	struct port ports[VHCA_PORTS];
	struct list_head outbox, calls, qps;
	u32 outbox_length, next_call, next_qp_number;
	bool needs_grh, plugged, registered, unplugged;
};

struct completion_queue {
	struct ib_cq ib;
	struct list_head entries;
	struct work_struct interrupt;
	bool armed;
};

struct receive_buffer {
	struct list_head link;
	u64 request;
	struct ib_sge memory;
};

struct queue_pair {
	struct ib_qp ib;
	struct list_head link, buffers, groups;
	enum ib_qp_state state;
	u32 qkey, port;
	u16 pkey_index;
	bool signals_all;
};

struct address_handle {
	struct ib_ah ib;
	struct rdma_ah_attr address;
};

#define ADAPTER(device) container_of(device, struct adapter, ib)
#define QUEUE_PAIR(qp) container_of(qp, struct queue_pair, ib)
#define ADDRESS(ah) (&container_of(ah, struct address_handle, ib)->address)

/* For lists whose items begin with their link. */
static inline void free_list(struct list_head *list)
{
	struct list_head *item, *next;

	list_for_each_safe (item, next, list) {
		kfree(item);
	}
	INIT_LIST_HEAD(list);
}

/* Those marked "locked" need the adapter's lock. */

struct message *message_create(enum vhca_kind kind, u32 port, u32 length);
void channel_send(struct adapter *adapter, struct message *message); /* locked */
/* Sleeps until the node's agents have dealt with a MAD. */
enum vhca_verdict channel_call(struct adapter *adapter, u32 port, u16 slid,
			       const struct ib_mad *request, struct ib_mad *response);

int device_plug(struct adapter *adapter, const struct message *message, struct device *parent);
int device_update_port(struct adapter *adapter, const struct message *message);

extern const struct ib_device_ops queue_ops;
void queue_complete(struct ib_cq *cq, const struct ib_wc *result);	 /* locked */
bool queue_pair_has_joined(const struct queue_pair *qp, const u8 *mgid); /* locked */

int traffic_send(struct ib_qp *qp, const struct ib_send_wr *request,
		 const struct ib_send_wr **refused);
void traffic_receive(struct adapter *adapter, const struct message *message);
