/* The descriptors of umad and issm devices: read, write, ioctl, poll and close.
 *
 * The server alone judges a write. Waiting for each verdict would halve the rate of MADs, so a
 * write returns at once if nothing about it could be refused. */
#include "sim/umad/preload.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 1 << 16, RECENT_BITS = 14 };

struct device {
	atomic_bool open;
	pthread_mutex_t reading, writing;
	int replies; /* the socket for them; -1 for issm */
	struct open_reply port;
	size_t header_bytes; /* of struct ib_user_mad_hdr: less until P_Key indices are enabled */
	bool used;
	uint32_t agents; /* a bit for each */
	bool holding;	 /* `held` has been taken from the socket, and the rest has not */
	struct first_frame held;
	uint32_t recent[1 << RECENT_BITS]; /* hashes of the transactions last sent */
};

/* Entries are reused but never freed, since one thread may close what another still reads. */
static struct device *_Atomic devices[MAX_DESCRIPTORS];

static struct device *find_device(int descriptor)
{
	struct device *device =
		descriptor >= 0 && descriptor < MAX_DESCRIPTORS ? devices[descriptor] : NULL;

	return device && device->open ? device : NULL;
}

static int adopt(int socket, const struct reply *reply, int flags)
{
	if (socket >= MAX_DESCRIPTORS)
		return -EMFILE;
	if (!devices[socket])
		devices[socket] = malloc(sizeof(struct device));

	struct device *device = devices[socket];
	if (!device)
		return -ENOMEM;
	*device = (struct device){
		.reading = PTHREAD_MUTEX_INITIALIZER,
		.writing = PTHREAD_MUTEX_INITIALIZER,
		.replies = reply->descriptor,
		.header_bytes = sizeof(struct ib_user_mad_hdr_old),
	};
	memcpy(&device->port, reply->bytes, MIN(reply->length, sizeof(device->port)));
	fcntl(socket, F_SETFL, flags & O_NONBLOCK);
	fcntl(socket, F_SETFD, flags & O_CLOEXEC ? FD_CLOEXEC : 0);
	device->open = true;
	return 0;
}

int device_open(enum message_kind kind, unsigned index, int flags)
{
	struct open_request request = { index, flags & O_NONBLOCK };
	struct message_header header = { attached_node, kind, 0, sizeof(request) };
	struct reply reply = { .descriptor = -1 };
	int socket = protocol_connect(attached_socket);

	if (socket < 0)
		return socket == -EMFILE ? socket : -ENOENT;

	int result = protocol_send(socket, header, &request);
	if (!result)
		result = protocol_receive_reply(socket, &reply);
	if (!result && kind == MESSAGE_OPEN_UMAD && reply.descriptor < 0)
		result = -EMFILE;
	if (!result)
		result = adopt(socket, &reply, flags);
	free(reply.bytes);
	if (!result)
		return socket;
	if (reply.descriptor >= 0)
		close(reply.descriptor);
	close(socket);
	return result;
}

/* A thread that was cancelled halfway through a message would leave the socket out of step. */
static int enter(pthread_mutex_t *mutex)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(mutex);
	return cancel_state;
}

static void leave(pthread_mutex_t *mutex, int cancel_state)
{
	pthread_mutex_unlock(mutex);
	pthread_setcancelstate(cancel_state, NULL);
}

/* With `writing` held. */
static int call(struct device *device, int socket, struct message_header header, const void *bytes)
{
	int result = protocol_send(socket, header, bytes);

	if (!result)
		do
			result = protocol_receive_reply(device->replies, NULL);
		while (result == -EINTR);
	return result;
}

/* Whether the transaction may still be pending from an earlier write. */
static bool sent_recently(struct device *device, const uint8_t *mad)
{
	const struct umad_hdr *header = (const struct umad_hdr *)mad;
	uint64_t tid = get_be64(&header->tid);
	uint64_t key = mad_method_is_response(header->method) ? tid : (uint32_t)tid;
	uint64_t hash = (key + 1) * UINT64_C(0x9e3779b97f4a7c15);
	uint32_t *slot = &device->recent[hash >> (64 - RECENT_BITS)];
	bool seen = *slot == (uint32_t)hash;

	*slot = hash;
	return seen;
}

static bool starts_well(const struct device *device, const struct umad_smp *smp)
{
	if (smp->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return true;
	return !smp->hop_ptr && !smp->status && smp->hop_cnt <= SMP_MAX_HOPS &&
	       (!smp->hop_cnt || (smp->initial_path[1] >= device->port.first_egress &&
				  smp->initial_path[1] <= device->port.last_egress));
}

static bool needs_verdict(struct device *device, const struct kernel_user_mad *packet,
			  size_t length)
{
	const struct ib_user_mad_hdr *header = &packet->hdr;

	return sent_recently(device, (const uint8_t *)packet->data) || length > MAD_BYTES ||
	       header->id >= MAX_AGENTS || !(device->agents >> header->id & 1) ||
	       header->grh_present || !header->lid ||
	       !starts_well(device, (const struct umad_smp *)packet->data);
}

static ssize_t write_mad(struct device *device, int socket, const uint8_t *bytes, size_t count)
{
	if (device->replies < 0 || count < device->header_bytes + RMPP_HEADER_END)
		return -EINVAL;

	size_t length = count - device->header_bytes;
	struct kernel_user_mad *packet = calloc(1, sizeof(*packet) + MAX(length, MAD_BYTES));
	if (!packet)
		return -ENOMEM;
	memcpy(packet, bytes, device->header_bytes);
	memcpy(packet->data, bytes + device->header_bytes, length);

	int cancel_state = enter(&device->writing);
	bool wait = needs_verdict(device, packet, length);
	struct message_header header = { 0, MESSAGE_MAD, wait, sizeof(*packet) + length };
	int result =
		wait ? call(device, socket, header, packet) : protocol_send(socket, header, packet);

	leave(&device->writing, cancel_state);
	free(packet);
	return result ? result : (ssize_t)count;
}

/* Fills `held`. A buffer smaller than any MAD may not take this one, so that only peeks. */
static int take_first_frame(struct device *device, int socket, size_t room)
{
	struct first_frame *held = &device->held;

	if (room < MAD_BYTES) {
		ssize_t size = recv(socket, held, sizeof(*held), MSG_DONTWAIT | MSG_PEEK);

		if (size > 0 && held->header.length > sizeof(struct ib_user_mad_hdr) + room)
			return -EINVAL;
	}

	ssize_t size = recv(socket, held, sizeof(*held), MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN)
		return -EAGAIN;
	device->holding = size > 0;
	return device->holding ? 0 : -EIO;
}

static ssize_t take_mad(struct device *device, int socket, uint8_t *bytes, size_t count)
{
	size_t room = count - device->header_bytes;
	int result = device->holding ? 0 : take_first_frame(device, socket, room);

	if (result)
		return result;

	struct ib_user_mad_hdr header;
	size_t length = device->held.header.length - sizeof(header), head = MIN(length, MAD_BYTES);
	if (room < head)
		return -EINVAL;
	memcpy(&header, device->held.bytes, sizeof(header));
	if (!header.status)
		header.length = device->header_bytes + length;
	memcpy(bytes, &header, device->header_bytes);
	bytes += device->header_bytes;
	memcpy(bytes, device->held.bytes + sizeof(header), head);
	if (room < length)
		return -ENOSPC;
	device->holding = false;
	result = protocol_receive_rest(socket, bytes + head, length - head);
	return result ? result : (ssize_t)(device->header_bytes + length);
}

static ssize_t read_mad(struct device *device, int socket, uint8_t *bytes, size_t count)
{
	if (device->replies < 0 || count < device->header_bytes)
		return -EINVAL;
	for (;;) {
		int cancel_state = enter(&device->reading);
		ssize_t result = take_mad(device, socket, bytes, count);

		leave(&device->reading, cancel_state);
		if (result != -EAGAIN || fcntl(socket, F_GETFL) & O_NONBLOCK)
			return result;
		if (poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, -1) < 0)
			return -errno;
	}
}

static int register_agent(struct device *device, int socket, struct ib_user_mad_reg_req2 *request)
{
	struct message_header header = { 0, MESSAGE_REGISTER, 0, sizeof(*request) };

	if (request->flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		request->flags = IB_USER_MAD_REG_FLAGS_CAP;
		return -EINVAL;
	}

	int agent = call(device, socket, header, request);
	if (agent < 0)
		return agent == -EIO ? -EPIPE : agent;
	request->id = agent;
	device->agents |= 1u << agent;
	device->used = true;
	return 0;
}

static int register_old_agent(struct device *device, int socket, struct ib_user_mad_reg_req *old)
{
	struct ib_user_mad_reg_req2 request = {
		.qpn = old->qpn,
		.mgmt_class = old->mgmt_class,
		.mgmt_class_version = old->mgmt_class_version,
		.oui = old->oui[0] << 16 | old->oui[1] << 8 | old->oui[2],
		.rmpp_version = old->rmpp_version,
	};

	memcpy(request.method_mask, old->method_mask, sizeof(request.method_mask));

	int result = register_agent(device, socket, &request);
	if (!result)
		old->id = request.id;
	return result;
}

static int control(struct device *device, int socket, unsigned long request, void *argument)
{
	int result;

	switch (request) {
	case IB_USER_MAD_ENABLE_PKEY:
		if (device->used)
			return -EINVAL;
		device->header_bytes = sizeof(struct ib_user_mad_hdr);
		return 0;
	case IB_USER_MAD_REGISTER_AGENT:
		return register_old_agent(device, socket, argument);
	case IB_USER_MAD_REGISTER_AGENT2:
		if (!device->used)
			device->header_bytes = sizeof(struct ib_user_mad_hdr);
		return register_agent(device, socket, argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
		result = call(device, socket,
			      (struct message_header){ 0, MESSAGE_UNREGISTER, *(int *)argument },
			      NULL);
		if (!result)
			device->agents &= ~(1u << *(int *)argument);
		return result;
	default:
		return -ENOTTY;
	}
}

INTERPOSED int ioctl(int descriptor, unsigned long request, ...)
{
	struct device *device = find_device(descriptor);
	va_list arguments;

	va_start(arguments, request);

	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	if (!device || device->replies < 0 || _IOC_TYPE(request) != IB_IOCTL_MAGIC)
		return REAL(ioctl)(descriptor, request, argument);

	int cancel_state = enter(&device->writing);
	int result = control(device, descriptor, request, argument);

	leave(&device->writing, cancel_state);
	return libc_result(result);
}

INTERPOSED ssize_t read(int descriptor, void *bytes, size_t count)
{
	struct device *device = find_device(descriptor);

	return device ? libc_result(read_mad(device, descriptor, bytes, count))
		      : REAL(read)(descriptor, bytes, count);
}

INTERPOSED ssize_t write(int descriptor, const void *bytes, size_t count)
{
	struct device *device = find_device(descriptor);

	return device ? libc_result(write_mad(device, descriptor, bytes, count))
		      : REAL(write)(descriptor, bytes, count);
}

/* A socket whose server has let go is hung up, where a device that was removed is in error. */
INTERPOSED int poll(struct pollfd *watched, nfds_t count, int timeout)
{
	int ready = REAL(poll)(watched, count, timeout);

	for (nfds_t i = 0; ready > 0 && i < count; i++)
		if ((watched[i].revents & POLLHUP) && find_device(watched[i].fd))
			watched[i].revents = POLLERR;
	return ready;
}

INTERPOSED int close(int descriptor)
{
	struct device *device = find_device(descriptor);
	struct reply reply;

	if (!device)
		return REAL(close)(descriptor);
	device->open = false;
	if (device->replies >= 0)
		REAL(close)(device->replies);

	int result = REAL(close)(descriptor);
	/* Agents and IsSM are free once close returns. The server sees to old connections before
	 * it reads a new one, so any question will do to wait for that. */
	sysfs_fetch("infiniband", &reply);
	free(reply.bytes);
	return result;
}
