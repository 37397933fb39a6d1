/* The http section. The address must be numeric, so that no name is ever looked up. */
#include "conf/sections.h"

#include <arpa/inet.h>

static const struct conf_field fields[] = {
	{ "port", &conf_number, CONF_AT(struct http_policy, port), .min = 1, .max = UINT16_MAX,
	  .doc = "The TCP port for the web page, metrics and JSON. Without it, nothing is "
		 "served." },
	{ "address", &conf_text, CONF_AT(struct http_policy, address),
	  .doc = "The IPv4 or IPv6 address to listen on; 0.0.0.0 is all of IPv4. There is no "
		 "authentication and no encryption, and nothing can be changed over HTTP." },
	{ 0 },
};

static bool check(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct http_policy *http = object;
	struct in6_addr parsed;

	return inet_pton(AF_INET, http->address, &parsed) ||
	       inet_pton(AF_INET6, http->address, &parsed) ||
	       CONF_FAIL(reader, conf_at(node, "address"),
			 "\"%s\" is not an IP address; write one such as 127.0.0.1, without a port",
			 http->address);
}

const struct conf_section http_section = { .fields = fields, .check = check };
