/* How HTTP's threads reach the loop. A thread leaves a question and sleeps until it is answered.
 * Only so many questions are with the loop at a time, however many clients there are. */
#pragma once

#include "daemon/daemon.h"
#include "manager/api/api.h"
#include "report/metrics.h"

/* These two are for the loop. Closing wakes every thread that waits, and refuses later ones. */
struct http_bridge *http_bridge_open(struct daemon *daemon, unsigned at_once);
void http_bridge_close(struct http_bridge *bridge);
/* After closing, once no thread uses it. */
void http_bridge_destroy(struct http_bridge *bridge);

/* Runs a command, taking over the arguments. Returns its result, or NULL if the bridge
 * is closed. */
json_t *http_bridge_command(struct http_bridge *bridge, const char *command, json_t *arguments,
			    struct page *page, enum command_status *status);
/* NULL if the bridge is closed. */
struct metrics *http_bridge_metrics(struct http_bridge *bridge, bool with_ports);
/* The caller frees its body. */
struct api_answer http_bridge_api(struct http_bridge *bridge, const struct api_request *request);
