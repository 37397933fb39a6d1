/* Requests wait here, in one line for each port. The ports take turns, a slice of work each, so a
 * host with thousands of requests or a huge table delays only itself. Its own are served in order.
 *
 * What cannot be taken is dropped without an answer: a client repeats a request that it hears
 * nothing of, but gives up on one that is answered as busy. */
#pragma once

#include "sa/query.h"

/* Starts to take the SA's requests from the engine. */
struct request_queue *queue_create(struct sa *sa);
void queue_destroy(struct request_queue *queue);

/* Gives its turns back to a query that has waited. */
void queue_resume(struct request_queue *queue, struct query *query);

/* Whether the port with this base LID may cause another log line now. */
bool queue_may_log(struct request_queue *queue, uint16_t lid);
