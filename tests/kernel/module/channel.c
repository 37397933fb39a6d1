// SPDX-License-Identifier: GPL-2.0
#include "adapter.h"

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

enum { OUTBOX_LIMIT = 4096, CALL_SECONDS = 30 };

struct call {
	struct list_head link;
	u32 number;
	enum vhca_verdict verdict;
	struct ib_mad *response;
	struct completion done;
};

static struct miscdevice control_device;

struct message *message_create(enum vhca_kind kind, u32 port, u32 length)
{
	struct message *message = kzalloc(sizeof(*message) + length, GFP_ATOMIC);

	if (message)
		message->header =
			(struct vhca_header){ .kind = kind, .port = port, .length = length };
	return message;
}

void channel_send(struct adapter *adapter, struct message *message)
{
	if (message->header.kind == VHCA_PACKET && adapter->outbox_length >= OUTBOX_LIMIT) {
		kfree(message);
		return;
	}
	list_add_tail(&message->link, &adapter->outbox);
	adapter->outbox_length++;
	wake_up(&adapter->readable);
}

enum vhca_verdict channel_call(struct adapter *adapter, u32 port, u16 slid,
			       const struct ib_mad *request, struct ib_mad *response)
{
	struct message *message = message_create(VHCA_MAD, port, sizeof(*request));
	struct call call = { .verdict = VHCA_CONSUMED, .response = response };

	if (!message)
		return VHCA_CONSUMED;
	memcpy(message->payload, request, sizeof(*request));
	init_completion(&call.done);

	spin_lock_irq(&adapter->lock);
	call.number = adapter->next_call++;
	message->header.mad = (struct vhca_mad){ .call = call.number, .slid = slid };
	list_add(&call.link, &adapter->calls);
	channel_send(adapter, message);
	if (adapter->unplugged)
		complete(&call.done);
	spin_unlock_irq(&adapter->lock);

	wait_for_completion_timeout(&call.done, CALL_SECONDS * HZ);
	spin_lock_irq(&adapter->lock);
	list_del(&call.link);
	spin_unlock_irq(&adapter->lock);
	return call.verdict;
}

static int finish_call(struct adapter *adapter, const struct message *message)
{
	struct call *call;

	if (message->header.length != sizeof(*call->response))
		return -EINVAL;
	spin_lock_irq(&adapter->lock);
	list_for_each_entry (call, &adapter->calls, link) {
		if (call->number != message->header.mad.call)
			continue;
		call->verdict = message->header.mad.verdict;
		memcpy(call->response, message->payload, sizeof(*call->response));
		complete(&call->done);
	}
	spin_unlock_irq(&adapter->lock);
	return 0;
}

static int handle(struct adapter *adapter, const struct message *message)
{
	if (message->header.port < 1 || message->header.port > VHCA_PORTS)
		return -EINVAL;
	switch (message->header.kind) {
	case VHCA_PACKET:
		traffic_receive(adapter, message);
		return 0;
	case VHCA_MAD:
		return finish_call(adapter, message);
	case VHCA_PORT:
		return device_update_port(adapter, message);
	case VHCA_PLUG:
		return device_plug(adapter, message, control_device.this_device);
	default:
		return -EINVAL;
	}
}

static ssize_t channel_write(struct file *file, const char __user *bytes, size_t size, loff_t *at)
{
	size_t length = size - sizeof(struct vhca_header);

	if (size < sizeof(struct vhca_header) || length > VHCA_PAYLOAD_BYTES)
		return -EINVAL;

	struct message *message = kmalloc(sizeof(*message) + length, GFP_KERNEL);
	int result;

	if (!message)
		return -ENOMEM;
	if (copy_from_user(&message->header, bytes, sizeof(message->header)) ||
	    copy_from_user(message->payload, bytes + sizeof(message->header), length))
		result = -EFAULT;
	else
		result = message->header.length == length ? handle(file->private_data, message)
							  : -EINVAL;
	kfree(message);
	return result ? result : size;
}

/* Never blocks. */
static ssize_t channel_read(struct file *file, char __user *bytes, size_t size, loff_t *at)
{
	struct adapter *adapter = file->private_data;
	struct message *message;

	if (size < sizeof(message->header) + VHCA_PAYLOAD_BYTES)
		return -EINVAL;
	spin_lock_irq(&adapter->lock);
	message = list_first_entry_or_null(&adapter->outbox, struct message, link);
	if (message) {
		list_del(&message->link);
		adapter->outbox_length--;
	}
	spin_unlock_irq(&adapter->lock);
	if (!message)
		return -EAGAIN;

	ssize_t result = sizeof(message->header) + message->header.length;

	if (copy_to_user(bytes, &message->header, sizeof(message->header)) ||
	    copy_to_user(bytes + sizeof(message->header), message->payload, message->header.length))
		result = -EFAULT;
	kfree(message);
	return result;
}

static __poll_t channel_poll(struct file *file, poll_table *table)
{
	struct adapter *adapter = file->private_data;

	poll_wait(file, &adapter->readable, table);
	return READ_ONCE(adapter->outbox_length) ? EPOLLIN | EPOLLOUT : EPOLLOUT;
}

static int channel_open(struct inode *inode, struct file *file)
{
	struct adapter *adapter = ib_alloc_device(adapter, ib);

	if (!adapter)
		return -ENOMEM;
	spin_lock_init(&adapter->lock);
	init_waitqueue_head(&adapter->readable);
	INIT_LIST_HEAD(&adapter->outbox);
	INIT_LIST_HEAD(&adapter->calls);
	INIT_LIST_HEAD(&adapter->qps);
	file->private_data = adapter;
	return stream_open(inode, file);
}

static int channel_release(struct inode *inode, struct file *file)
{
	struct adapter *adapter = file->private_data;
	struct call *call;

	spin_lock_irq(&adapter->lock);
	adapter->unplugged = true;
	list_for_each_entry (call, &adapter->calls, link) {
		complete(&call->done);
	}
	spin_unlock_irq(&adapter->lock);
	if (adapter->plugged)
		flush_work(&adapter->registration);
	if (adapter->registered)
		ib_unregister_device(&adapter->ib);
	free_list(&adapter->outbox);
	ib_dealloc_device(&adapter->ib);
	return 0;
}

static const struct file_operations channel_ops = {
	.owner = THIS_MODULE,
	.open = channel_open,
	.release = channel_release,
	.read = channel_read,
	.write = channel_write,
	.poll = channel_poll,
};

static struct miscdevice control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "vhca",
	.fops = &channel_ops,
};

module_misc_device(control_device);
MODULE_DESCRIPTION("Virtual InfiniBand adapters for the tests of ibfm");
MODULE_LICENSE("GPL");
