/* Keeps the history of counters and routes (past/archive.h), and serves what is asked of it. One
 * job at a time writes what has gathered and then answers a question, so that sees everything. */
#pragma once

#include "manager/core/feature.h"
#include "past/queries.h"

#include <sys/queue.h>

extern const struct feature past_feature;

serve_fn serve_why, serve_history;

/* Lives until it is answered, and is then freed with its arena and jobs. */
struct past_question {
	STAILQ_ENTRY(past_question) link;
	struct command_call *call;
	struct why_query why; /* unless its `hosts` is NULL */
	struct port_query port;
	bool is_until_now;
	json_t *members; /* to be added to the result */
	struct arena arena;
};

/* Takes it over. */
void past_ask(void *state, struct past_question *question);
void past_question_free(struct past_question *question);
