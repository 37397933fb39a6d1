/* The transaction engine: every request that the manager sends goes through it, and it alone owns
 * deadlines and retries.
 *
 * SMPs travel on VL15, which has no flow control, so only a few may be on their way to one node,
 * and the overall window shrinks when they get lost. GMPs have a window of their own. Requests to
 * one peer are sent in order, but a lost one is repeated after its successors. The answer to any
 * attempt counts until the transaction ends. A receiver that says "busy" is taken to be silent.
 *
 * A queued request takes about 300 bytes. Callers with much to send keep a few outstanding for
 * each peer, and submit the next as one completes. */
#pragma once

#include "mad/transport.h"

enum mad_outcome {
	MAD_ANSWERED,	 /* with status 0 */
	MAD_REFUSED,	 /* with another status, but not "busy" */
	MAD_TIMED_OUT,	 /* a Set may have been applied all the same */
	MAD_UNREACHABLE, /* no route, no port, or a Set without mastership */
};

/* Many times what a healthy agent takes. */
#define MAD_LATE (25 * MILLISECONDS)

/* The most time that a receiver gets for an answer, whatever it advertises: RespTimeValue 20. */
#define MAD_LONGEST_RESPONSE (4300 * MILLISECONDS)

struct mad_result {
	enum mad_outcome outcome;
	uint16_t status;
	uint8_t attempts;
	bool late;	/* it ended MAD_LATE or more after it first left */
	usec_t took;	/* until the answer came, or 0 */
	uint8_t method; /* this and the next four as in the request */
	uint16_t attribute;
	uint32_t modifier;
	uint64_t tag;
	const uint8_t *sent;
	const uint8_t *mad;  /* the whole answer, or NULL; valid during the call only */
	size_t length;	     /* of `mad` */
	const uint8_t *data; /* mad + MAD_DATA_OFFSET, or NULL */
};

/* Whether the receiver lacks the class, method or attribute. Any other refusal may pass. */
static inline bool mad_is_unsupported(const struct mad_result *result)
{
	return result->outcome == MAD_REFUSED &&
	       (result->status & UMAD_STATUS_INVALID_FIELD_MASK) !=
		       UMAD_STATUS_INVALID_ATTR_VALUE &&
	       result->status & UMAD_STATUS_INVALID_FIELD_MASK;
}

typedef void mad_done_fn(void *context, const struct mad_result *result);

enum mad_priority { MAD_PRIORITY_NORMAL, MAD_PRIORITY_URGENT, MAD_PRIORITY_BACKGROUND };

/* Tells an SMP's route and M_Key each time that it is sent, so that a retry avoids a link that has
 * died meanwhile. Returns false if there is no route. */
struct mad_router {
	bool (*route)(struct mad_router *router, uint64_t destination, unsigned attempt,
		      struct directed_route *route, uint64_t *m_key);
	/* May be NULL. A repeated SMP was answered, and had this key. It must send nothing. */
	void (*recovered)(struct mad_router *router, uint64_t destination, uint64_t m_key);
};

enum { MAD_UNKNOWN_PEERS = 8 };

/* The peer of a request that could reach any node. Those that leave from one place share a node's
 * window, since parallel cables lead to the same node, and all places share a few such windows.
 * One that is overdue makes way. */
static inline uint64_t mad_unknown_peer(uint32_t place)
{
	return UINT64_MAX - place % MAD_UNKNOWN_PEERS;
}

struct mad_request {
	uint8_t class, class_version, method;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t key;	     /* at MAD_KEY_OFFSET, unless 0 */
	const void *data;    /* copied; may be NULL */
	uint8_t data_offset; /* 0 stands for MAD_DATA_OFFSET */
	uint8_t data_length;

	uint64_t peer; /* the receiver's node GUID, or whatever else tells receivers apart */
	/* A directed-route SMP takes `route` (copied), or else asks `router` for `destination`. */
	const struct directed_route *route;
	struct mad_router *router;
	uint64_t destination;
	/* Any other MAD goes to `address`, or without one to `lid` in the default partition. */
	const struct mad_address *address;
	uint16_t lid;

	enum mad_priority priority;
	usec_t timeout;	      /* for each attempt; 0 for the engine's setting */
	usec_t delay;	      /* that the receiver is known to need; each attempt gets it on top */
	usec_t response_time; /* that the receiver advertises; no timeout comes sooner */
	uint8_t attempts;     /* 0 for the engine's setting */
	bool even_as_standby; /* a Set between managers, which needs no mastership */

	mad_done_fn *done; /* called once, never within mad_submit; may be NULL */
	/* May be NULL. Called, perhaps repeatedly, once it is late and has not ended. */
	void (*late)(void *context, uint64_t tag);
	void *context;
	uint64_t tag;
};

struct mad_settings {
	usec_t timeout;
	uint8_t attempts;
	uint16_t window, window_per_peer;
};

struct mad_counters {
	uint64_t sent, sets, answered, retried, timed_out;
	uint64_t smps_sent, smps_lost;
	uint64_t malformed, unmatched; /* dropped; unmatched answers come after the end */
};

typedef void mad_handler_fn(void *context, const struct mad_message *request);
typedef void mad_tap_fn(void *context, const struct mad_message *message, bool outgoing);

typedef void mad_presence_fn(void *context, bool present);

/* Takes over the transport's listener; the caller still closes the transport, afterwards. */
struct mad_engine *mad_engine_create(struct transport *transport, struct clock *clock);
/* Pending requests are dropped without their callbacks. */
void mad_engine_destroy(struct mad_engine *engine);
void mad_engine_configure(struct mad_engine *engine, const struct mad_settings *settings);
const struct mad_counters *mad_engine_counters(const struct mad_engine *engine);

/* Mastership gates every Set: while this is off, as at first, Sets end as MAD_UNREACHABLE. */
void mad_engine_allow_sets(struct mad_engine *engine, bool allowed);
/* `may_set` is asked before each such Set is sent. From its first no, Sets wait until they are
 * resumed or no longer allowed. */
void mad_engine_guard_sets(struct mad_engine *engine, bool (*may_set)(void *context),
			   void *context);
void mad_engine_resume_sets(struct mad_engine *engine);
/* Where the local port holds 0xFFFF, for GMPs that are sent by `lid`. */
void mad_engine_set_default_pkey_index(struct mad_engine *engine, uint16_t index);
/* Passes on incoming requests of a class with this attribute, or with any other if it is 0.
 * Both SMP classes count as one. A NULL handler drops them again. */
void mad_engine_handle(struct mad_engine *engine, uint8_t class, uint16_t attribute,
		       mad_handler_fn *handler, void *context);
/* Shows `tap` every MAD that is sent or received. */
void mad_engine_tap(struct mad_engine *engine, mad_tap_fn *tap, void *context);
/* Passes on that the local port has vanished or returned. */
void mad_engine_watch_port(struct mad_engine *engine, mad_presence_fn *changed, void *context);
/* Sends again at once the SMPs in flight whose router now tells another route. */
void mad_engine_routes_changed(struct mad_engine *engine);

/* Whether SMPs wait for room in the window, so that submitting more would gain nothing. */
bool mad_engine_has_backlog(const struct mad_engine *engine);
/* Whether an SMP for that peer waits or is on its way. */
bool mad_engine_has_smps_for(const struct mad_engine *engine, uint64_t peer);

void mad_submit(struct mad_engine *engine, const struct mad_request *request);
/* Drops every request with this context, without its callback. */
void mad_cancel(struct mad_engine *engine, const void *context);
/* Drops every request, and stops listening to the transport. */
void mad_engine_stop(struct mad_engine *engine);
/* Sends a MAD that expects no answer, at once: a response, a TrapRepress or a trap. */
void mad_send_unanswered(struct mad_engine *engine, const struct mad_message *message);
