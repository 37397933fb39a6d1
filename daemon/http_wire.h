/* What both servers ask of libmicrohttpd. */
#pragma once

#include "policy/policy.h"

#include <microhttpd.h>

enum { BLOCK_BYTES = 64 << 10 };

/* RHEL 8 has libmicrohttpd 0.9.59, so nothing newer is called here. */
#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result mhd_result;
#else
typedef int mhd_result;
#endif

/* A listening socket, or -1. */
int http_listen(const struct http_policy *policy, struct error *error);
/* Takes over the response. */
mhd_result respond(struct MHD_Connection *connection, unsigned code, const char *type,
		   struct MHD_Response *response);
/* Takes over the text. */
mhd_result respond_text(struct MHD_Connection *connection, unsigned code, const char *type,
			char *text);
