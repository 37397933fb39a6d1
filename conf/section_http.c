/* The http and api sections. An address must be numeric, so that no name is ever looked up. */
#include "conf/sections.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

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

static const struct conf_field client_fields[] = {
	{ "name", &conf_text, CONF_AT(struct api_client, name), .required = true,
	  .doc = "A DNS name in the client's certificate." },
	{ "role", &conf_choice, CONF_AT(struct api_client, role), .required = true,
	  .choices = (const char *const[]){ "read", "jobs", "tenants", "admin", NULL },
	  .doc = "What it may do." },
	{ 0 },
};

static const struct conf_section client_section = { .fields = client_fields };

#define API(member) CONF_AT(struct api_policy, member)

static const struct conf_field api_fields[] = {
	{ "port", &conf_number, API(listener.port), .min = 1, .max = UINT16_MAX,
	  .doc = "The TCP port. Without it, there is no API." },
	{ "address", &conf_text, API(listener.address),
	  .doc = "The IPv4 or IPv6 address to listen on; 0.0.0.0 is all of IPv4." },
	{ "certificate-file", &conf_path, API(certificate_file),
	  .doc = "The server's certificate and those of its issuers, in PEM. It is read again "
		 "when it changes. Without it, ibfmd makes one and keeps it in its state "
		 "directory." },
	{ "key-file", &conf_path, API(key_file),
	  .doc = "That certificate's private key, in PEM, unless the same file has it." },
	{ "client-ca-file", &conf_path, API(client_ca_file),
	  .doc = "The authorities whose client certificates are believed, in PEM." },
	{ "clients", &conf_list, CONF_LIST_AT(struct api_policy, clients), .item = &conf_struct,
	  .section = &client_section, .doc = "The roles of clients with such certificates." },
	{ 0 },
};

/* Only a warning, since the daemon waits for such a file, and managing must not depend on it. */
static void warn_if_unreadable(struct conf_reader *reader, const struct conf_node *node,
			       const char *key, const char *path)
{
	if (path && access(path, R_OK) != 0)
		conf_warn(
			reader, conf_at(node, key)->place,
			"cannot read %s: %s; without it, the API does not come up after a restart",
			path, strerror(errno));
}

static bool check_api(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct api_policy *api = object;

	if (api->key_file && !api->certificate_file)
		return CONF_FAIL(reader, conf_at(node, "key-file"),
				 "this key has no certificate; add certificate-file");
	if (api->clients.count && !api->client_ca_file)
		return CONF_FAIL(
			reader, conf_at(node, "clients"),
			"anybody can make a certificate with such a name; add client-ca-file");
	warn_if_unreadable(reader, node, "certificate-file", api->certificate_file);
	warn_if_unreadable(reader, node, "key-file", api->key_file);
	warn_if_unreadable(reader, node, "client-ca-file", api->client_ca_file);
	return check(reader, node, &api->listener);
}

const struct conf_section api_section = { .fields = api_fields, .check = check_api };
