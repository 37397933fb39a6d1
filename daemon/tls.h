/* The API's certificates. Their files are read every second, and each new connection gets what they
 * last held that was sound. So a renewal needs neither a restart nor a reload, and one that is half
 * written does no harm. */
#pragma once

#include "daemon/daemon.h"

#include <gnutls/gnutls.h>

/* On the loop, before the server starts. */
bool tls_prepare(struct daemon *daemon, struct error *error);

/* The rest is for any thread. The session must not be used after its credentials are released. */
struct credentials *tls_equip(gnutls_session_t session);
void tls_release(struct credentials *credentials);
/* The DNS names of a client whose certificate is believed, with blanks between them; or none. The
 * caller frees the text. */
char *tls_client_names(gnutls_session_t session);
