#include "fabric/gid.h"

#include <arpa/inet.h>

struct gid_text gid_text(struct gid gid)
{
	struct gid_text out;
	uint8_t bytes[GID_BYTES];

	gid_write(bytes, gid);
	inet_ntop(AF_INET6, bytes, out.text, sizeof(out.text));
	return out;
}

bool gid_parse(const char *text, struct gid *gid)
{
	uint8_t bytes[GID_BYTES];

	if (inet_pton(AF_INET6, text, bytes) != 1)
		return false;
	*gid = gid_read(bytes);
	return true;
}
