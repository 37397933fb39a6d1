/* Prints what the umad device does, one observation a line, with nothing that varies between runs.
 * `expected` holds what Linux prints. It needs an adapter whose two ports are Active on one subnet,
 * with an LMC, a second partition and no manager: port 1 serves, and port 2 asks.
 *
 * What should happen is awaited for long, and what should not for a moment, so a slow machine
 * changes no result. */
#pragma once

#include "mad/wire/mad.h"

#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>

enum {
	SERVER_PORT = 1,
	CLIENT_PORT = 2,
	LONG_MS = 20000,
	SHORT_MS = 150,
	SA_HEADER_BYTES = 56,
	LARGEST_MESSAGE = 65536,
	UNTOUCHED = 0xee, /* what a buffer is filled with before a receive */
};

#define METHOD(name) (1l << UMAD_##name)

struct message {
	struct ib_user_mad umad;
	union {
		uint8_t mad[LARGEST_MESSAGE];
		struct umad_smp smp;
		struct umad_sa_packet sa;
	};
};

struct side {
	int fd;
	int sa, directed; /* agents */
	uint16_t lid;
	uint8_t gid[16];
};

struct probe {
	struct side server, client;
	struct message out, in;
	int length; /* of `in` */
	uint32_t next_tid;
};

void say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Of a call that has just returned `result`: "ok", or errno's name. */
const char *outcome(int result);
int register_agent(int fd, int class, int rmpp_version, long methods);

/* These fill `out`: a request from the client to the server, or the response to `in`. */
void make_request(struct probe *probe, uint8_t class, uint8_t method, uint16_t attribute);
void make_directed(struct probe *probe, uint16_t attribute, struct directed_route route);
void make_response(struct probe *probe);

/* Sends `out` by the side's agent for its class. */
int send_from(struct probe *probe, const struct side *side, int length, int timeout_ms,
	      int retries);
/* Into `in`. Returns whether anything came. */
bool receive_at(struct probe *probe, const struct side *side, int wait_ms);
/* Receives, and says what came. */
void observe(struct probe *probe, const struct side *side, int wait_ms, const char *what);
/* Sends `out` from the client, and has the server receive it. */
void deliver_request(struct probe *probe, int timeout_ms);

void probe_without_server(struct probe *probe);
void probe_registration(struct probe *probe);
void probe_issm(void);
void probe_transactions(struct probe *probe);
void probe_directed_routes(struct probe *probe);
void probe_addresses(struct probe *probe);
void probe_rmpp(struct probe *probe);
/* Opens and closes the FIFO `signal`, upon which somebody is to remove the adapter. */
void probe_removal(struct probe *probe, const char *signal);
