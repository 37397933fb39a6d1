/* The server's end of one connection: whole messages in and out, without ever blocking. Frames move
 * in batches, which is where most of the simulator's speed comes from. */
#pragma once

#include "base/vec.h"
#include "sim/umad/protocol.h"

struct frame;

/* Zeroed at first, but for the socket. */
struct channel {
	int socket;
	struct message_header arriving;
	VEC(uint8_t) partial; /* of a message whose further frames are due */
	struct frame *first, *last;
	size_t queued_bytes;
};

/* `bytes` is aligned, writable and followed by a NUL. Returns false for a senseless message. */
typedef bool channel_message_fn(void *context, const struct message_header *header, uint8_t *bytes);

/* Handles one batch. Returns false if the client has gone or makes no sense. */
bool channel_read(struct channel *channel, channel_message_fn *handle, void *context);
/* Queues a message in two parts, whose lengths make up the header's. `head` fits the first frame.
 * Like the kernel, this drops what a client leaves unread beyond a limit. */
void channel_queue(struct channel *channel, struct message_header header, const void *head,
		   size_t head_length, const void *tail);
/* Returns whether something is left, for when the socket has room again. */
bool channel_flush(struct channel *channel);
void channel_close(struct channel *channel);

/* Sends a short reply at once, with a descriptor unless that is -1. Fails if there is no room. */
bool channel_reply_now(int socket, int value, const void *bytes, size_t length, int descriptor);
