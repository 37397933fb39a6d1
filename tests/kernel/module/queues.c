// SPDX-License-Identifier: GPL-2.0
/* Completion queues and queue pairs, as lists. */
#include "adapter.h"

#define COMPLETION_QUEUE(cq) container_of(cq, struct completion_queue, ib)

struct completion_entry {
	struct list_head link;
	struct ib_wc result;
};

struct group {
	struct list_head link;
	union ib_gid mgid;
};

/* Handlers must not run within post_send, and IPoIB's expects bottom halves to be off. */
static void interrupt(struct work_struct *work)
{
	struct ib_cq *cq = &container_of(work, struct completion_queue, interrupt)->ib;

	local_bh_disable();
	if (cq->comp_handler)
		cq->comp_handler(cq, cq->cq_context);
	local_bh_enable();
}

void queue_complete(struct ib_cq *cq, const struct ib_wc *result)
{
	struct completion_queue *queue = COMPLETION_QUEUE(cq);
	struct completion_entry *entry = kmalloc(sizeof(*entry), GFP_ATOMIC);

	if (WARN_ON(!entry))
		return;
	entry->result = *result;
	list_add_tail(&entry->link, &queue->entries);
	if (queue->armed)
		queue_work(system_highpri_wq, &queue->interrupt);
	queue->armed = false;
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attributes,
		     struct ib_udata *user)
{
	INIT_LIST_HEAD(&COMPLETION_QUEUE(cq)->entries);
	INIT_WORK(&COMPLETION_QUEUE(cq)->interrupt, interrupt);
	cq->cqe = attributes->cqe;
	return 0;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *user)
{
	cancel_work_sync(&COMPLETION_QUEUE(cq)->interrupt);
	free_list(&COMPLETION_QUEUE(cq)->entries);
	return 0;
}

static int poll_cq(struct ib_cq *cq, int room, struct ib_wc *results)
{
	struct completion_entry *entry, *next;
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&ADAPTER(cq->device)->lock, flags);
	list_for_each_entry_safe (entry, next, &COMPLETION_QUEUE(cq)->entries, link) {
		if (count == room)
			break;
		results[count++] = entry->result;
		list_del(&entry->link);
		kfree(entry);
	}
	spin_unlock_irqrestore(&ADAPTER(cq->device)->lock, flags);
	return count;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags wishes)
{
	struct completion_queue *queue = COMPLETION_QUEUE(cq);
	unsigned long flags;

	spin_lock_irqsave(&ADAPTER(cq->device)->lock, flags);
	bool waiting = !list_empty(&queue->entries);
	queue->armed = true;
	spin_unlock_irqrestore(&ADAPTER(cq->device)->lock, flags);
	return waiting && (wishes & IB_CQ_REPORT_MISSED_EVENTS);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attributes, struct ib_udata *user)
{
	struct adapter *adapter = ADAPTER(ib->device);
	struct queue_pair *qp = QUEUE_PAIR(ib);
	enum ib_qp_type type = attributes->qp_type;

	if (user || attributes->srq ||
	    (type != IB_QPT_SMI && type != IB_QPT_GSI && type != IB_QPT_UD))
		return -EOPNOTSUPP;
	INIT_LIST_HEAD(&qp->buffers);
	INIT_LIST_HEAD(&qp->groups);
	qp->signals_all = attributes->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->port = type == IB_QPT_UD ? 1 : attributes->port_num;
	spin_lock_irq(&adapter->lock);
	ib->qp_num = type == IB_QPT_UD ? adapter->next_qp_number++ : type == IB_QPT_GSI;
	list_add_tail(&qp->link, &adapter->qps);
	spin_unlock_irq(&adapter->lock);
	return 0;
}

static void flush_buffers(struct queue_pair *qp)
{
	struct ib_wc result = { .qp = &qp->ib, .opcode = IB_WC_RECV, .status = IB_WC_WR_FLUSH_ERR };
	struct receive_buffer *buffer;

	list_for_each_entry (buffer, &qp->buffers, link) {
		result.wr_id = buffer->request;
		queue_complete(qp->ib.recv_cq, &result);
	}
	free_list(&qp->buffers);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attributes, int mask,
		     struct ib_udata *user)
{
	struct queue_pair *qp = QUEUE_PAIR(ib);

	if ((mask & IB_QP_PKEY_INDEX) && attributes->pkey_index >= VHCA_PKEYS)
		return -EINVAL;
	spin_lock_irq(&ADAPTER(ib->device)->lock);
	if (mask & IB_QP_PORT)
		qp->port = attributes->port_num;
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attributes->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->qkey = attributes->qkey;
	if (mask & IB_QP_STATE)
		qp->state = attributes->qp_state;
	if (qp->state == IB_QPS_ERR)
		flush_buffers(qp);
	else if (qp->state == IB_QPS_RESET)
		free_list(&qp->buffers);
	spin_unlock_irq(&ADAPTER(ib->device)->lock);
	return 0;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attributes, int mask,
		    struct ib_qp_init_attr *initial)
{
	*attributes = (struct ib_qp_attr){ .qp_state = QUEUE_PAIR(ib)->state,
					   .qkey = QUEUE_PAIR(ib)->qkey };
	return 0;
}

static void drop_completions(struct ib_cq *cq, const struct ib_qp *qp)
{
	struct completion_entry *entry, *next;

	list_for_each_entry_safe (entry, next, &COMPLETION_QUEUE(cq)->entries, link) {
		if (entry->result.qp != qp)
			continue;
		list_del(&entry->link);
		kfree(entry);
	}
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *user)
{
	struct queue_pair *qp = QUEUE_PAIR(ib);

	spin_lock_irq(&ADAPTER(ib->device)->lock);
	list_del(&qp->link);
	drop_completions(ib->send_cq, ib);
	drop_completions(ib->recv_cq, ib);
	spin_unlock_irq(&ADAPTER(ib->device)->lock);
	free_list(&qp->buffers);
	free_list(&qp->groups);
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *request,
		     const struct ib_recv_wr **refused)
{
	struct queue_pair *qp = QUEUE_PAIR(ib);
	unsigned long flags;

	for (; request; request = request->next) {
		struct receive_buffer *buffer =
			request->num_sge == 1 ? kmalloc(sizeof(*buffer), GFP_ATOMIC) : NULL;

		if (!buffer) {
			*refused = request;
			return -ENOMEM;
		}
		buffer->request = request->wr_id;
		buffer->memory = *request->sg_list;
		spin_lock_irqsave(&ADAPTER(ib->device)->lock, flags);
		list_add_tail(&buffer->link, &qp->buffers);
		if (qp->state == IB_QPS_ERR)
			flush_buffers(qp);
		spin_unlock_irqrestore(&ADAPTER(ib->device)->lock, flags);
	}
	return 0;
}

static struct group *find_group(const struct queue_pair *qp, const u8 *mgid)
{
	struct group *group;

	list_for_each_entry (group, &qp->groups, link) {
		if (!memcmp(group->mgid.raw, mgid, sizeof(group->mgid)))
			return group;
	}
	return NULL;
}

bool queue_pair_has_joined(const struct queue_pair *qp, const u8 *mgid)
{
	return find_group(qp, mgid);
}

static int attach_mcast(struct ib_qp *ib, union ib_gid *mgid, u16 mlid)
{
	struct group *group = kmalloc(sizeof(*group), GFP_KERNEL);

	if (!group)
		return -ENOMEM;
	group->mgid = *mgid;
	spin_lock_irq(&ADAPTER(ib->device)->lock);
	if (find_group(QUEUE_PAIR(ib), mgid->raw))
		kfree(group);
	else
		list_add(&group->link, &QUEUE_PAIR(ib)->groups);
	spin_unlock_irq(&ADAPTER(ib->device)->lock);
	return 0;
}

static int detach_mcast(struct ib_qp *ib, union ib_gid *mgid, u16 mlid)
{
	spin_lock_irq(&ADAPTER(ib->device)->lock);
	struct group *group = find_group(QUEUE_PAIR(ib), mgid->raw);
	int result = group ? 0 : -EINVAL;

	if (group)
		list_del(&group->link);
	spin_unlock_irq(&ADAPTER(ib->device)->lock);
	kfree(group);
	return result;
}

const struct ib_device_ops queue_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.post_send = traffic_send,
	.post_recv = post_recv,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_cq, completion_queue, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, queue_pair, ib),
};
