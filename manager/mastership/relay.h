/* How a standby has its master answer a request, in band, so that it needs no other address.
 *
 * The standby sends the request in chunks, and then reads the answer in chunks, asking again until
 * there is one. The master starts on the first such read. So a MAD that is lost, repeated or late
 * never has a request carried out twice. */
#pragma once

#include "manager/mastership/mastership.h"
#include "store/stream.h"

enum { RELAY_MAX_REQUEST_BYTES = 8 << 20, RELAY_MAX_ANSWER_BYTES = 256 << 20 };

struct relay_guest;

/* On the master. It takes over the request, and calls relay_answer, now or later. */
typedef void relay_serve_fn(void *context, struct relay_guest *guest, byte_vec request);
/* On the standby, always later. It takes over the answer, which is empty if none came. The master
 * may then still have acted on a request that was `delivered`. */
typedef void relay_done_fn(void *context, byte_vec answer, bool delivered);

struct relay *relay_create(struct manager *manager, relay_serve_fn *serve, void *context);
/* Ends its own calls, and takes no more of others. */
void relay_stop(struct relay *relay);
/* Once every guest has been answered. */
void relay_destroy(struct relay *relay);

/* Whether the master is an ibfm that has our SM_Key. */
bool relay_has_master(const struct relay *relay);
/* Only then. The request must stay until `done`. */
void relay_call(struct relay *relay, const byte_vec *request, relay_done_fn *done, void *context);
/* Takes over the answer, which is not empty. */
void relay_answer(struct relay_guest *guest, byte_vec answer);
