/* What `ibfm-sim serve` and its clients say to each other, over a SOCK_SEQPACKET socket.
 *
 * A message is one frame with a header and the first bytes, then as many further frames as it
 * needs. The first frame holds a whole ordinary MAD. So a reader whose buffer is too small for an
 * RMPP message can leave the rest in the socket, which stays readable, as the kernel's device does.
 *
 * A connection's first message says what it is for. This file is also part of the preloaded
 * library, so it uses nothing but libc. */
#pragma once

#include "mad/wire/mad.h"

#include <sys/types.h>

/* The kernel's own interface. libibumad uses one of its names for a structure of its own. */
#define ib_user_mad kernel_user_mad
#include <rdma/ib_user_mad.h>
#undef ib_user_mad

#define SOCKET_VARIABLE "IBFM_SIM_SOCKET"
#define NODE_VARIABLE "IBFM_SIM_NODE"

enum message_kind {
	/* Each of these is answered by a MESSAGE_REPLY on the same connection. */
	MESSAGE_RESOLVE =
		0x1bf30001, /* a node's name, or nothing; the reply is its GUID, as text */
	MESSAGE_CONTROL,    /* words, each with its NUL; the reply is text */
	MESSAGE_SYSFS,	    /* a path below /sys/class; see SYSFS_DIRECTORY */
	MESSAGE_OPEN_ISSM,  /* struct open_request; the connection then holds IsSM */
	MESSAGE_OPEN_UMAD,  /* struct open_request; the reply is a struct open_reply */

	/* On an open device. Replies go to a socket of their own, which came with the reply to
	 * MESSAGE_OPEN_UMAD, so that the device is readable only when a MAD waits. */
	MESSAGE_REGISTER,   /* struct ib_user_mad_reg_req2; the reply's value is the agent */
	MESSAGE_UNREGISTER, /* the value is the agent */
	MESSAGE_MAD,	    /* struct kernel_user_mad, either way; replied to if the value is 1 */

	MESSAGE_REPLY, /* the value is negative for an errno */
};

/* The value of a reply that lists names, each ended by a newline, and not a file's contents. */
enum { SYSFS_DIRECTORY = 1 };

struct message_header {
	uint64_t node_guid; /* that the client is attached at */
	uint32_t kind;
	int32_t value;
	uint64_t length; /* of all that follows, in all frames */
};

enum {
	FIRST_FRAME_BYTES = sizeof(struct ib_user_mad_hdr) + MAD_BYTES,
	FRAME_BYTES = 32 << 10,
	MESSAGE_MAX_BYTES = 256 << 20,
	MAX_AGENTS = 32,
	RMPP_HEADER_END = 36, /* within a MAD; no write may be shorter */
};

struct first_frame {
	struct message_header header;
	uint8_t bytes[FIRST_FRAME_BYTES];
};

struct open_request {
	uint32_t index; /* the 0 of umad0 */
	uint32_t nonblocking;
};

struct open_reply {
	uint8_t first_egress, last_egress; /* the ports by which a directed route may start */
};

/* Those that return an int give a negative errno on failure: -EIO if the server has gone. */

/* Returns a socket that is closed on exec. */
int protocol_connect(const char *path);
/* Both wait as long as it takes, even on a socket that does not block. */
int protocol_send(int socket, struct message_header header, const void *bytes);
/* Reads the `length` bytes that follow a first frame. */
int protocol_receive_rest(int socket, uint8_t *bytes, size_t length);

struct reply {
	char *bytes; /* with a NUL after them; the caller frees them */
	size_t length;
	int descriptor; /* that came along, or -1 */
};

/* Waits for a reply and returns its value. A signal ends the wait. `reply` may be NULL. */
int protocol_receive_reply(int socket, struct reply *reply);
/* Asks on a connection of its own. */
int protocol_ask(const char *path, struct message_header header, const void *bytes,
		 struct reply *reply);
