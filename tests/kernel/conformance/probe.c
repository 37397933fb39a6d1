#include "tests/kernel/conformance/probe.h"

#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* So that `make test-programs` works on RHEL 8. The expected outcomes need the names. */
#if !__GLIBC_PREREQ(2, 32)
#define strerrorname_np strerror
#endif

static const uint64_t upper_tid = 0xaaaaaaaa00000000;

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

const char *outcome(int result)
{
	return result >= 0 ? "ok" : strerrorname_np(errno);
}

static uint8_t class_version(int class)
{
	return class == UMAD_CLASS_SUBN_ADM || class == UMAD_CLASS_CONG_MGMT ? 2 : 1;
}

int register_agent(int fd, int class, int rmpp_version, long methods)
{
	long mask[16 / sizeof(long)] = { methods };

	return umad_register(fd, class, class_version(class), rmpp_version, methods ? mask : NULL);
}

void make_request(struct probe *probe, uint8_t class, uint8_t method, uint16_t attribute)
{
	struct mad_header header = { class, class_version(class), method, .attribute = attribute,
				     .tid = upper_tid | ++probe->next_tid };

	memset(&probe->out, 0, sizeof(probe->out));
	mad_header_write(probe->out.mad, &header);
	umad_set_addr(&probe->out, probe->server.lid, !mad_class_is_smp(class), 0, (int)QP1_QKEY);
}

void make_directed(struct probe *probe, uint16_t attribute, struct directed_route route)
{
	make_request(probe, UMAD_CLASS_SUBN_DIRECTED_ROUTE, UMAD_METHOD_GET, attribute);
	smp_write_route(probe->out.mad, &route);
	umad_set_addr(&probe->out, LID_PERMISSIVE, 0, 0, 0);
}

void make_response(struct probe *probe)
{
	probe->out = probe->in;
	mad_make_response(probe->out.mad, 0);
	if (probe->out.smp.mgmt_class == UMAD_CLASS_SUBN_ADM)
		memset(&probe->out.sa.rmpp_hdr, 0, sizeof(probe->out.sa.rmpp_hdr));
}

int send_from(struct probe *probe, const struct side *side, int length, int timeout_ms, int retries)
{
	int agent = mad_class_is_smp(probe->out.smp.mgmt_class) ? side->directed : side->sa;

	return umad_send(side->fd, agent, &probe->out, length, timeout_ms, retries);
}

bool receive_at(struct probe *probe, const struct side *side, int wait_ms)
{
	/* The kernel's own SA client asks for ClassPortInfo, whenever it likes. */
	do {
		probe->length = sizeof(probe->in.mad);
		memset(probe->in.mad, UNTOUCHED, sizeof(probe->in.mad));
		if (umad_recv(side->fd, &probe->in, &probe->length, wait_ms) < 0)
			return false;
	} while (mad_header_read(probe->in.mad).attribute == UMAD_ATTR_CLASS_PORT_INFO);
	return true;
}

void observe(struct probe *probe, const struct side *side, int wait_ms, const char *what)
{
	if (!receive_at(probe, side, wait_ms)) {
		say("%s: nothing", what);
		return;
	}

	struct mad_header header = mad_header_read(probe->in.mad);
	int status = umad_status(&probe->in);
	say("%s: %s, %d bytes, method 0x%02x, status 0x%x", what,
	    status ? strerrorname_np(status) : "received", probe->length, header.method,
	    header.status);
}

void deliver_request(struct probe *probe, int timeout_ms)
{
	if (send_from(probe, &probe->client, MAD_BYTES, timeout_ms, 0) < 0 ||
	    !receive_at(probe, &probe->server, LONG_MS))
		errx(EXIT_FAILURE, "request %u did not reach the server", probe->next_tid);
}

static struct side open_side(int number)
{
	struct side side = { .fd = umad_open_port(NULL, number) };
	umad_port_t port;

	if (side.fd < 0 || umad_get_port(NULL, number, &port) < 0)
		errx(EXIT_FAILURE, "cannot open port %d", number);
	side.lid = port.base_lid;
	memcpy(side.gid, &port.gid_prefix, sizeof(port.gid_prefix));
	memcpy(side.gid + sizeof(port.gid_prefix), &port.port_guid, sizeof(port.port_guid));
	umad_release_port(&port);
	return side;
}

int main(int count, char **words)
{
	static struct probe probe;

	if (count != 2)
		errx(EXIT_FAILURE, "usage: conformance FIFO");
	setlinebuf(stdout);
	umad_init();
	say("umad_size before a port is open: %zu", umad_size());
	probe.server = open_side(SERVER_PORT);
	probe.client = open_side(CLIENT_PORT);
	say("umad_size afterwards: %zu", umad_size());
	probe.client.sa = register_agent(probe.client.fd, UMAD_CLASS_SUBN_ADM, 1, 0);
	probe.client.directed =
		register_agent(probe.client.fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 0, 0);

	probe_without_server(&probe);
	probe_registration(&probe);
	probe_transactions(&probe);
	probe_directed_routes(&probe);
	probe_addresses(&probe);
	probe_rmpp(&probe);
	probe_issm();
	probe_removal(&probe, words[1]);
	return EXIT_SUCCESS;
}
