#include "sim/umad/protocol.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int protocol_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));

	int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connection < 0)
		return -errno;
	if (!TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof(address))))
		return connection;

	int cause = errno;
	close(connection);
	return -cause;
}

/* After a failed call: waits until it is worth repeating, or says that it is not. */
static bool wait_to_retry(int socket, short event)
{
	if (errno == EAGAIN)
		poll(&(struct pollfd){ .fd = socket, .events = event }, 1, -1);
	else if (errno != EINTR)
		return false;
	return true;
}

static bool send_frame(int socket, const void *bytes, size_t length)
{
	while (send(socket, bytes, length, MSG_NOSIGNAL) < 0)
		if (!wait_to_retry(socket, POLLOUT))
			return false;
	return true;
}

int protocol_send(int socket, struct message_header header, const void *bytes)
{
	struct first_frame first = { .header = header };
	size_t sent = MIN(header.length, FIRST_FRAME_BYTES);

	if (header.length > MESSAGE_MAX_BYTES)
		return -ENOMEM;
	if (sent)
		memcpy(first.bytes, bytes, sent);
	if (!send_frame(socket, &first, sizeof(header) + sent))
		return -EIO;
	for (; sent < header.length; sent += FRAME_BYTES)
		if (!send_frame(socket, (const uint8_t *)bytes + sent,
				MIN(header.length - sent, FRAME_BYTES)))
			return -EIO;
	return 0;
}

int protocol_receive_rest(int socket, uint8_t *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t received = recv(socket, bytes + done, length - done, 0);

		if (received > 0)
			done += received;
		else if (!received || !wait_to_retry(socket, POLLIN))
			return -EIO;
	}
	return 0;
}

static int receive_first_frame(int socket, struct first_frame *first, int *descriptor)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = {
		.msg_iov = &(struct iovec){ first, sizeof(*first) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);

	if (received < 0 && errno == EINTR)
		return -EINTR;
	if (received < (ssize_t)sizeof(first->header) || first->header.kind != MESSAGE_REPLY ||
	    first->header.length > MESSAGE_MAX_BYTES)
		return -EIO;
	if (message.msg_controllen)
		memcpy(descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof(int));
	return 0;
}

int protocol_receive_reply(int socket, struct reply *reply)
{
	struct first_frame first = { 0 };
	struct reply unwanted;

	if (!reply)
		reply = &unwanted;
	*reply = (struct reply){ .descriptor = -1 };

	int result = receive_first_frame(socket, &first, &reply->descriptor);
	if (result || reply == &unwanted)
		return result ? result : first.header.value;

	size_t head = MIN(first.header.length, FIRST_FRAME_BYTES);
	reply->length = first.header.length;
	reply->bytes = calloc(1, reply->length + 1);
	if (!reply->bytes)
		return -ENOMEM;
	memcpy(reply->bytes, first.bytes, head);
	result =
		protocol_receive_rest(socket, (uint8_t *)reply->bytes + head, reply->length - head);
	return result ? result : first.header.value;
}

int protocol_ask(const char *path, struct message_header header, const void *bytes,
		 struct reply *reply)
{
	int socket = protocol_connect(path);

	*reply = (struct reply){ .descriptor = -1 };
	if (socket < 0)
		return socket;

	int result = protocol_send(socket, header, bytes);
	if (!result)
		do
			result = protocol_receive_reply(socket, reply);
		while (result == -EINTR);
	close(socket);
	return result;
}
