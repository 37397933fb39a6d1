/* UFM's REST API, as far as clouds' tools use it. docs/reference/api.md has the routes. */
#pragma once

#include "manager/commands/change.h"

/* The only values of "rate_limit" that its clients know, in Mb/s and ascending; ends with 0. */
extern const uint32_t ufm_rates[];

/* Each answers with the text of the body in "body", since a long list takes far less room so. */
serve_fn serve_ufm_version, serve_ufm_keys, serve_ufm_ports, serve_ufm_partitions;
/* Such a result. Takes over the body. */
json_t *ufm_result(json_t *body);
