#include "fabric/m_key.h"

#include <nettle/hmac.h>

/* HMAC, so that a host that reads its own key learns nothing about any other's. */
uint64_t m_key_for_port(struct m_key_scheme scheme, uint64_t port_guid)
{
	struct hmac_sha256_ctx hmac;
	uint8_t bytes[sizeof(uint64_t)];

	if (!scheme.secret || !scheme.per_port)
		return scheme.secret;
	put_be64(bytes, scheme.secret);
	hmac_sha256_set_key(&hmac, sizeof(bytes), bytes);
	put_be64(bytes, port_guid);
	hmac_sha256_update(&hmac, sizeof(bytes), bytes);
	hmac_sha256_digest(&hmac, sizeof(bytes), bytes);
	return MAX(get_be64(bytes), 1);
}
