/* The API, from a request to its answer:
 *
 *	identified, translated into a command, run here or by the master, written as JSON
 *
 * The second and the last step run on workers. daemon/api_server.c only moves the bytes. */
#pragma once

#include "manager/api/request.h"
#include "manager/core/feature.h"

struct api_answer {
	enum http_code code;
	char *body;   /* JSON */
	usec_t delay; /* before it is sent */
};

/* Takes over the body. */
typedef void api_done_fn(void *context, struct api_answer answer);

extern const struct feature api_feature;

/* Takes over a packed request, and answers it once, now or later. */
void api_serve(struct manager *manager, byte_vec request, api_done_fn *done, void *context);
