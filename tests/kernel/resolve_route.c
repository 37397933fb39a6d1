/* Has the kernel's rdma_cm resolve a route, which asks the SA for a PathRecord, and prints it.
 * librdmacm would want a verbs provider for the adapter, so this speaks to the kernel itself.
 *
 * usage: resolve-route ADDRESS PORT */
#include <endian.h>
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TIMEOUT_MS = 10000, ADDRESS_RESOLVED = 0, ROUTE_RESOLVED = 2 };

#define CALL(fd, command, arguments, reply_size) \
	call(fd, RDMA_USER_CM_CMD_##command, &(arguments), sizeof(arguments), reply_size)

static void call(int fd, uint32_t command, const void *arguments, size_t size, size_t reply_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char arguments[sizeof(struct rdma_ucm_resolve_ip)];
	} message = { { command, size, reply_size } };

	memcpy(message.arguments, arguments, size);
	if (write(fd, &message, sizeof(message.header) + size) < 0)
		err(EXIT_FAILURE, "rdma_cm refused command %u", command);
}

static void await(int fd, uint32_t expected, const char *what)
{
	struct rdma_ucm_event_resp event = { 0 };
	struct rdma_ucm_get_event request = { (uintptr_t)&event };

	CALL(fd, GET_EVENT, request, sizeof(event));
	if (event.event != expected)
		errx(EXIT_FAILURE, "cannot resolve the %s: %s", what, strerror(-(int)event.status));
}

static uint32_t create_id(int fd)
{
	struct rdma_ucm_create_id_resp created = { 0 };
	/* With a uid of 0 it would get no events. */
	struct rdma_ucm_create_id request = { .uid = 1,
					      .response = (uintptr_t)&created,
					      .ps = RDMA_PS_TCP };

	CALL(fd, CREATE_ID, request, sizeof(created));
	return created.id;
}

static void print_route(int fd, uint32_t id)
{
	struct rdma_ucm_query_route_resp route = { 0 };
	struct rdma_ucm_query request = { .response = (uintptr_t)&route, .id = id };
	const struct ib_user_path_rec *path = &route.ib_route[0];

	CALL(fd, QUERY_ROUTE, request, sizeof(route));
	printf("slid=%u\ndlid=%u\npkey=0x%04x\nsl=%u\nmtu=%u\nrate=%u\n", be16toh(path->slid),
	       be16toh(path->dlid), be16toh(path->pkey), path->sl, path->mtu, path->rate);
}

int main(int count, char **words)
{
	struct addrinfo numeric = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *peer;

	if (count != 3 || getaddrinfo(words[1], words[2], &numeric, &peer))
		errx(EXIT_FAILURE, "usage: resolve-route ADDRESS PORT");

	int fd = open("/dev/infiniband/rdma_cm", O_RDWR);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot open /dev/infiniband/rdma_cm");

	struct rdma_ucm_resolve_ip address = { .id = create_id(fd), .timeout_ms = TIMEOUT_MS };
	struct rdma_ucm_resolve_route route = { .id = address.id, .timeout_ms = TIMEOUT_MS };

	memcpy(&address.dst_addr, peer->ai_addr, peer->ai_addrlen);
	freeaddrinfo(peer);
	CALL(fd, RESOLVE_IP, address, 0);
	await(fd, ADDRESS_RESOLVED, "address");
	CALL(fd, RESOLVE_ROUTE, route, 0);
	await(fd, ROUTE_RESOLVED, "route");
	print_route(fd, address.id);
	return EXIT_SUCCESS;
}
