#include "sim/umad/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCH = 64, MAX_QUEUED_BYTES = 64 << 20 };

struct frame {
	struct frame *next;
	size_t length;
	uint8_t bytes[];
};

static bool add_to_partial(struct channel *channel, const uint8_t *bytes, size_t length,
			   channel_message_fn *handle, void *context)
{
	size_t total = channel->partial.count + length;

	if (!length || total > channel->arriving.length)
		return false;
	VEC_RESERVE(&channel->partial, total + 1);
	memcpy(channel->partial.items + channel->partial.count, bytes, length);
	channel->partial.count = total;
	if (total < channel->arriving.length)
		return true;
	channel->partial.items[total] = '\0';

	bool understood = handle(context, &channel->arriving, channel->partial.items);
	VEC_FREE(&channel->partial);
	return understood;
}

static bool take_first_frame(struct channel *channel, uint8_t *bytes, size_t length,
			     channel_message_fn *handle, void *context)
{
	struct message_header *header = &channel->arriving;

	if (length < sizeof(*header))
		return false;
	memcpy(header, bytes, sizeof(*header));
	bytes += sizeof(*header);
	length -= sizeof(*header);
	if (header->length > MESSAGE_MAX_BYTES || length != MIN(header->length, FIRST_FRAME_BYTES))
		return false;
	if (length < header->length)
		return add_to_partial(channel, bytes, length, handle, context);
	bytes[length] = '\0';
	return handle(context, header, bytes);
}

bool channel_read(struct channel *channel, channel_message_fn *handle, void *context)
{
	static _Alignas(uint64_t) uint8_t buffers[BATCH][FRAME_BYTES];
	static struct iovec vectors[BATCH];
	static struct mmsghdr frames[BATCH];

	if (!vectors[0].iov_base)
		for (int i = 0; i < BATCH; i++) {
			vectors[i] = (struct iovec){ buffers[i], FRAME_BYTES };
			frames[i].msg_hdr =
				(struct msghdr){ .msg_iov = &vectors[i], .msg_iovlen = 1 };
		}

	/* A client that exits with MADs unread causes one ECONNRESET, ahead of its last writes. */
	int count = recvmmsg(channel->socket, frames, BATCH, MSG_DONTWAIT, NULL);
	if (count < 0)
		return errno == EAGAIN || errno == EINTR || errno == ECONNRESET;
	for (int i = 0; i < count; i++)
		if (!(channel->partial.count
			      ? add_to_partial(channel, buffers[i], frames[i].msg_len, handle,
					       context)
			      : take_first_frame(channel, buffers[i], frames[i].msg_len, handle,
						 context)))
			return false;
	return true;
}

static uint8_t *append_frame(struct channel *channel, size_t length)
{
	struct frame *frame = xmalloc(sizeof(*frame) + length);

	frame->next = NULL;
	frame->length = length;
	*(channel->first ? &channel->last->next : &channel->first) = frame;
	channel->last = frame;
	channel->queued_bytes += length;
	return frame->bytes;
}

void channel_queue(struct channel *channel, struct message_header header, const void *head,
		   size_t head_length, const void *tail)
{
	size_t length = header.length - head_length;
	size_t done = MIN(length, FIRST_FRAME_BYTES - head_length);

	if (channel->queued_bytes > MAX_QUEUED_BYTES)
		return;

	uint8_t *at = append_frame(channel, sizeof(header) + head_length + done);
	at = mempcpy(at, &header, sizeof(header));
	memcpy(mempcpy(at, head, head_length), tail, done);
	for (size_t size; done < length; done += size) {
		size = MIN(length - done, FRAME_BYTES);
		memcpy(append_frame(channel, size), (const uint8_t *)tail + done, size);
	}
}

static void drop_frames(struct channel *channel, size_t count)
{
	for (; count && channel->first; count--) {
		struct frame *frame = channel->first;

		channel->first = frame->next;
		channel->queued_bytes -= frame->length;
		free(frame);
	}
}

bool channel_flush(struct channel *channel)
{
	while (channel->first) {
		struct iovec vectors[BATCH];
		struct mmsghdr frames[BATCH];
		int count = 0;

		for (struct frame *frame = channel->first; frame && count < BATCH;
		     frame = frame->next, count++) {
			vectors[count] = (struct iovec){ frame->bytes, frame->length };
			frames[count] =
				(struct mmsghdr){ { .msg_iov = &vectors[count], .msg_iovlen = 1 } };
		}

		int sent = sendmmsg(channel->socket, frames, count, MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent < 0 && (errno == EAGAIN || errno == EINTR))
			return true;
		drop_frames(channel, sent < 0 ? SIZE_MAX : (size_t)sent);
	}
	return false;
}

void channel_close(struct channel *channel)
{
	drop_frames(channel, SIZE_MAX);
	VEC_FREE(&channel->partial);
	close(channel->socket);
}

bool channel_reply_now(int socket, int value, const void *bytes, size_t length, int descriptor)
{
	struct message_header header = { 0, MESSAGE_REPLY, value, length };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)bytes, length } };
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_LENGTH(parts) };

	if (descriptor >= 0) {
		struct cmsghdr *rights = (struct cmsghdr *)control;

		rights->cmsg_len = CMSG_LEN(sizeof(int));
		rights->cmsg_level = SOL_SOCKET;
		rights->cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}
