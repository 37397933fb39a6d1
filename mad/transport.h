/* One local port, as the manager sees it: MADs go out and MADs come in. The daemon's is libibumad;
 * tests use a port of the virtual fabric. Loop thread only. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "mad/wire/mad.h"

/* The vendor class, without RMPP or OUI, in which ibfm managers talk to each other. */
enum { MAD_CLASS_IBFM = 0x0e };

struct mad_message {
	struct mad_address address;
	const uint8_t *bytes; /* starting with the MAD header; valid during the call only */
	size_t length;	      /* above MAD_BYTES only with RMPP, which the kernel does */
};

/* None of these is called from within a transport operation. */
struct transport_listener {
	/* A request or a response. `bytes` is zero-padded to at least MAD_BYTES. */
	void (*received)(void *context, const struct mad_message *message);
	/* The port vanished, as when its driver is unloaded, or has returned with its agents and
	 * IsSM as they were. */
	void (*presence_changed)(void *context, bool present);
	void *context;
};

struct transport {
	const struct transport_ops *ops;
	struct transport_listener listener;
	uint64_t port_guid;
	uint8_t port_number; /* 0 on a switch */
};

struct transport_ops {
	/* Sends once. The answer to a request is let in for `timeout`, and nothing reports that it
	 * did not come; responses take 0. Returns 0 or an errno value. */
	int (*send)(struct transport *transport, const struct mad_message *message, usec_t timeout);
	/* Starts to receive requests (SMInfo, traps, the SA's, MAD_CLASS_IBFM), then sets IsSM.
	 * Until then the port is a plain client, which gets only the answers to what it sent. */
	bool (*become_manager)(struct transport *transport, struct error *error);
	void (*close)(struct transport *transport);
};
