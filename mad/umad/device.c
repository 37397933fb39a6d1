#include "mad/umad/device.h"

#include "mad/umad/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <unistd.h>

enum {
	RECEIVE_BATCH = 128, /* then timers and clients get their turn */
	RMPP_FLAGS_OFFSET = 26,
	RMPP_RETRIES = 3,   /* of a window whose acknowledgement is 2 s overdue */
	PROBE_CLASS = 0x0f, /* a vendor class in which nothing is ever sent */
};

#define METHOD(name) (1L << UMAD_METHOD_##name)
#define SA_METHOD(name) (1L << UMAD_SA_METHOD_##name)

static const struct agent_kind {
	uint8_t class, version, rmpp_version;
	long served; /* the methods of requests that a manager receives */
} agent_kinds[] = {
	{ UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, METHOD(GET) | METHOD(SET) | METHOD(TRAP) },
	{ UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, METHOD(GET) | METHOD(SET) | METHOD(TRAP) },
	{ UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, UMAD_RMPP_VERSION,
	  METHOD(GET) | METHOD(SET) | SA_METHOD(GET_TABLE) | SA_METHOD(GET_TRACE_TABLE) |
		  SA_METHOD(GET_MULTI) | SA_METHOD(DELETE) },
	{ UMAD_CLASS_PERF_MGMT, 1, 0, 0 },
	{ UMAD_CLASS_CONG_MGMT, 2, 0, 0 },
	{ MAD_CLASS_IBFM, 1, 0, METHOD(GET) | METHOD(SET) },
};

/* A umad header, then a MAD of up to `capacity` bytes. */
struct buffer {
	struct ib_user_mad *umad;
	size_t capacity;
};

struct mad_device {
	struct device_port name;
	int fd, issm_fd;
	struct umad_watch *watch;
	int agents[UINT8_MAX + 1]; /* by class; negative if it is not carried */
	struct buffer in, out;
	unsigned awaited; /* about how many answers are on their way */
};

static void reserve(struct buffer *buffer, size_t capacity)
{
	if (capacity <= buffer->capacity)
		return;
	free(buffer->umad);
	buffer->umad = xcalloc(1, sizeof(*buffer->umad) + capacity);
	buffer->capacity = capacity;
}

static bool add_agent(struct mad_device *device, const struct agent_kind *kind, long methods,
		      struct error *error)
{
	long mask[16 / sizeof(long)] = { methods };
	int agent = umad_register(device->fd, kind->class, kind->version, kind->rmpp_version,
				  methods ? mask : NULL);

	if (agent >= 0) {
		device->agents[kind->class] = agent;
		return true;
	}
	if (methods)
		return FAIL(
			error,
			"%s port %u is in use (class 0x%02x: %s); check whether opensm or another "
			"ibfmd runs on it",
			device->name.device, device->name.number, kind->class, strerror(errno));
	return FAIL(error, "%s port %u refuses management class 0x%02x (%s); see `ibfm ports`",
		    device->name.device, device->name.number, kind->class, strerror(errno));
}

static bool explain_open_failure(const struct device_port *name, const char *file,
				 struct error *error)
{
	if (errno == EACCES || errno == EPERM)
		return FAIL(error,
			    "no permission to use %s port %u; run as root, or get read and write "
			    "access to /dev/infiniband/%s*",
			    name->device, name->number, file);
	return FAIL(
		error,
		"cannot open the %s device of %s port %u (%s); check that the ib_umad module is "
		"loaded and that /dev/infiniband/%s* exists",
		file, name->device, name->number, strerror(errno), file);
}

static bool open_as_client(struct mad_device *device, enum device_traffic traffic, int epoll_fd,
			   struct error *error)
{
	/* Without its module, libibumad would print a warning of its own. */
	int version = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);

	if (version >= 0) {
		close(version);
		umad_init();
		device->fd = umad_open_port(device->name.device, device->name.number);
	}
	if (device->fd < 0)
		return explain_open_failure(&device->name, "umad", error);
	fcntl(device->fd, F_SETFD, FD_CLOEXEC); /* or a hook's child would keep the agents */
	device->watch = umad_watch_start(epoll_fd, device->fd, error);
	if (!device->watch)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(agent_kinds); i++)
		if (traffic & (mad_class_is_smp(agent_kinds[i].class) ? CARRIES_SMPS
								      : CARRIES_GMPS) &&
		    !add_agent(device, &agent_kinds[i], 0, error))
			return false;
	return true;
}

struct mad_device *mad_device_open(const struct device_port *name, enum device_traffic traffic,
				   int epoll_fd, struct error *error)
{
	struct mad_device *device = NEW(struct mad_device);

	*device = (struct mad_device){ .name = *name, .fd = -1, .issm_fd = -1 };
	memset(device->agents, -1, sizeof(device->agents));
	reserve(&device->in, MAD_BYTES);
	reserve(&device->out, MAD_BYTES);
	if (open_as_client(device, traffic, epoll_fd, error))
		return device;
	mad_device_close(device);
	return NULL;
}

/* The local node's answer ends the watching thread's wait. */
static void wake_watch(struct mad_device *device)
{
	uint8_t mad[MAD_BYTES] = { 0 };

	mad_header_write(mad, &(struct mad_header){ .class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
						    .class_version = 1,
						    .method = UMAD_METHOD_GET,
						    .attribute = UMAD_SM_ATTR_NODE_INFO });
	smp_write_route(mad, &(struct directed_route){ 0 });
	mad_device_send(device,
			&(struct mad_message){ { .lid = LID_PERMISSIVE }, mad, sizeof(mad) },
			SECONDS);
}

void mad_device_close(struct mad_device *device)
{
	if (!device)
		return;

	/* A preloaded library may crash on a MAD for a closed port, so it closes its own
	 * at exit. */
	bool preloaded = device->watch && !umad_watch_is_direct(device->watch);
	if (device->issm_fd >= 0)
		close(device->issm_fd);
	if (preloaded) {
		umad_watch_cancel(device->watch);
		wake_watch(device);
	}
	if (device->watch)
		umad_watch_stop(device->watch);
	if (device->fd >= 0 && !preloaded)
		umad_close_port(device->fd);
	free(device->in.umad);
	free(device->out.umad);
	free(device);
}

/* The client agents stay, for answers on their way. The new ones do all sending from now on, since
 * the kernel hands an RMPP acknowledgement to the agent that serves the request's method. */
bool mad_device_serve(struct mad_device *device, struct error *error)
{
	for (size_t i = 0; i < ARRAY_LENGTH(agent_kinds); i++) {
		const struct agent_kind *kind = &agent_kinds[i];

		if (kind->served && device->agents[kind->class] >= 0 &&
		    !add_agent(device, kind, kind->served, error))
			return false;
	}
	return true;
}

bool mad_device_claim(struct mad_device *device, struct error *error)
{
	char path[PATH_MAX];

	if (umad_get_issm_path(device->name.device, device->name.number, path, sizeof(path)) >= 0)
		device->issm_fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (device->issm_fd >= 0)
		return true;
	if (errno == EAGAIN)
		return FAIL(
			error,
			"%s port %u is in use: another process holds %s; check whether opensm or "
			"another ibfmd runs on it",
			device->name.device, device->name.number, path);
	return explain_open_failure(&device->name, "issm", error);
}

static void write_address(struct ib_user_mad *umad, const struct mad_address *to, bool is_smp)
{
	umad_set_addr(umad, to->lid, is_smp ? 0 : (int)MAX(to->qpn, 1), to->sl,
		      is_smp ? 0 : (int)QP1_QKEY);
	umad_set_pkey(umad, to->pkey_index);
	umad->addr.path_bits = to->path_bits;
	if (!to->has_grh)
		return;
	umad->addr.grh_present = 1;
	umad->addr.gid_index = to->gid_index;
	umad->addr.hop_limit = to->hop_limit;
	umad->addr.traffic_class = to->traffic_class;
	umad->addr.flow_label = htobe32(to->flow_label);
	memcpy(umad->addr.gid, to->gid, sizeof(to->gid));
}

static struct mad_address read_address(struct ib_user_mad *umad)
{
	struct mad_address from = { .lid = be16toh(umad->addr.lid),
				    .pkey_index = umad_get_pkey(umad),
				    .qpn = be32toh(umad->addr.qpn),
				    .sl = umad->addr.sl,
				    .path_bits = umad->addr.path_bits,
				    .has_grh = umad->addr.grh_present };

	if (from.has_grh) {
		from.gid_index = umad->addr.gid_index;
		from.hop_limit = umad->addr.hop_limit;
		from.traffic_class = umad->addr.traffic_class;
		from.flow_label = be32toh(umad->addr.flow_label);
		memcpy(from.gid, umad->addr.gid, sizeof(from.gid));
	}
	return from;
}

int mad_device_send(struct mad_device *device, const struct mad_message *message, usec_t timeout)
{
	uint8_t class = mad_header_read(message->bytes).class;
	bool is_rmpp = class == UMAD_CLASS_SUBN_ADM && message->length > RMPP_FLAGS_OFFSET &&
		       message->bytes[RMPP_FLAGS_OFFSET] & UMAD_RMPP_FLAG_ACTIVE;
	size_t length = is_rmpp ? message->length : MAX(message->length, MAD_BYTES);

	if (device->agents[class] < 0 || length > INT_MAX)
		return EINVAL;
	reserve(&device->out, length);
	device->awaited += timeout > 0;

	struct ib_user_mad *umad = device->out.umad;
	memset(umad, 0, sizeof(*umad) + MAD_BYTES);
	write_address(umad, &message->address, mad_class_is_smp(class));
	memcpy(umad_get_mad(umad), message->bytes, message->length);
	return umad_send(device->fd, device->agents[class], umad, (int)length,
			 (int)howmany(timeout, MILLISECONDS), is_rmpp ? RMPP_RETRIES : 0)
		       ? errno
		       : 0;
}

static void deliver(struct mad_device *device, size_t length,
		    const struct transport_listener *listener)
{
	struct ib_user_mad *umad = device->in.umad;
	uint8_t *mad = umad_get_mad(umad);

	device->awaited -= device->awaited > 0;
	/* With a status it is our own MAD, back after its timeout. The engine keeps deadlines. */
	if (umad_status(umad) || !listener->received)
		return;
	if (length < MAD_BYTES)
		memset(mad + length, 0, MAD_BYTES - length);
	listener->received(listener->context,
			   &(struct mad_message){ read_address(umad), mad, length });
}

bool mad_device_receive(struct mad_device *device, const struct transport_listener *listener)
{
	bool flowing = false;

	for (unsigned i = 0; i < RECEIVE_BATCH; i++) {
		int length = (int)device->in.capacity;
		int result = umad_recv(device->fd, device->in.umad, &length, 0);

		if (result >= 0) {
			deliver(device, length, listener);
			flowing = true;
		} else if (result == -EAGAIN && flowing &&
			   umad_watch_linger(device->watch, device->awaited)) {
			flowing = false;
		} else if (result == -ENOSPC) {
			reserve(&device->in, length);
		} else if (result != -EINTR) {
			umad_watch_rearm(device->watch);
			return result == -EAGAIN;
		}
	}
	return true;
}

/* Old kernels report a removal only as EINVAL on sending, which has harmless causes too. No
 * kernel registers an agent on a removed device. */
bool mad_device_is_alive(struct mad_device *device)
{
	int agent = umad_register(device->fd, PROBE_CLASS, 1, 0, NULL);

	if (agent >= 0)
		umad_unregister(device->fd, agent);
	return agent >= 0 || (errno != EPIPE && errno != ENODEV && errno != EIO);
}
