#include "policy/services.h"

#include <strings.h>

const struct protocol protocols[] = {
	{ "ipoib", PROTOCOL_IPOIB },
	{ "sdp", PROTOCOL_ANY_PORT, SERVICE_SPACE_SDP },
	{ "srp", PROTOCOL_SRP },
	{ "iser", PROTOCOL_BY_PORT, SERVICE_SPACE_TCP, { 3260 } },
	/* For a program that leaves the choice to it, the library counts up from 1024. */
	{ "udapl", PROTOCOL_PORT_RANGE, SERVICE_SPACE_TCP, { 1024, 2047 } },
	{ "rds", PROTOCOL_BY_PORT, SERVICE_SPACE_TCP, { 18634, 16385 } }, /* IPv4, IPv6 */
	{ "nfs-rdma", PROTOCOL_BY_PORT, SERVICE_SPACE_TCP, { 20049 } },
	{ "lustre", PROTOCOL_BY_PORT, SERVICE_SPACE_TCP, { 987 } },
	{ "nvme-of", PROTOCOL_BY_PORT, SERVICE_SPACE_TCP, { 4420 } },
	{ NULL },
};

const struct protocol *protocol_named(const char *name)
{
	for (const struct protocol *protocol = protocols; protocol->name; protocol++)
		if (!strcasecmp(protocol->name, name))
			return protocol;
	return NULL;
}

const struct protocol *protocol_of_service(uint64_t service_id)
{
	uint16_t port = service_id & UINT16_MAX;

	if (service_is_ipoib(service_id))
		return protocol_named("ipoib");
	for (const struct protocol *protocol = protocols; protocol->name; protocol++) {
		if (service_id >> 16 != protocol->space || protocol->mark == PROTOCOL_PORT_RANGE)
			continue;
		if (protocol->mark == PROTOCOL_ANY_PORT ||
		    (port && (port == protocol->ports[0] || port == protocol->ports[1])))
			return protocol;
	}
	return NULL;
}
