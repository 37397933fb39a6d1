/* Agents, IsSM, and the end of the device. */
#include "tests/kernel/conformance/probe.h"

#include "mad/wire/link.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void ask_nobody(struct probe *probe, uint8_t method, bool answered, const char *what)
{
	make_request(probe, UMAD_CLASS_SUBN_ADM, method, UMAD_SA_ATTR_NODE_REC);
	send_from(probe, &probe->client, MAD_BYTES, answered ? LONG_MS : SHORT_MS, 0);
	observe(probe, &probe->client, LONG_MS, what);
}

void probe_without_server(struct probe *probe)
{
	ask_nobody(probe, UMAD_METHOD_GET, true, "Get with no agent there");
	ask_nobody(probe, UMAD_METHOD_SET, true, "Set with no agent there");
	ask_nobody(probe, UMAD_SA_METHOD_GET_TABLE, false, "GetTable with no agent there");
	ask_nobody(probe, UMAD_SA_METHOD_DELETE, false, "Delete with no agent there");

	make_directed(probe, UMAD_SM_ATTR_SM_INFO,
		      (struct directed_route){ 2, { CLIENT_PORT, SERVER_PORT } });
	send_from(probe, &probe->client, MAD_BYTES, LONG_MS, 0);
	observe(probe, &probe->client, LONG_MS, "SMInfo with no manager there");
	make_directed(probe, UMAD_SM_ATTR_SM_INFO, (struct directed_route){ 0 });
	send_from(probe, &probe->client, MAD_BYTES, SHORT_MS, 0);
	observe(probe, &probe->client, 4 * SHORT_MS, "SMInfo with no manager here");
}

static void try_agent(int fd, int class, int rmpp_version, long methods, const char *what)
{
	int agent = register_agent(fd, class, rmpp_version, methods);

	say("registering %s: %s", what, outcome(agent));
	if (agent >= 0)
		umad_unregister(fd, agent);
}

static void count_agents(void)
{
	int fd = umad_open_port(NULL, SERVER_PORT), count = 0, agent;

	while ((agent = register_agent(fd, UMAD_CLASS_PERF_MGMT, 0, 0)) >= 0)
		count++;
	say("agents on one descriptor: %d, then %s", count, outcome(agent));
	umad_close_port(fd);
}

void probe_registration(struct probe *probe)
{
	long get_set = METHOD(METHOD_GET) | METHOD(METHOD_SET);
	struct side *server = &probe->server;
	int other = umad_open_port(NULL, SERVER_PORT);

	server->sa =
		register_agent(server->fd, UMAD_CLASS_SUBN_ADM, 1,
			       get_set | METHOD(SA_METHOD_GET_TABLE) | METHOD(SA_METHOD_GET_MULTI));
	server->directed = register_agent(server->fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 0, get_set);
	say("the first agents of a descriptor: %d and %d", server->sa, server->directed);
	try_agent(other, UMAD_CLASS_SUBN_ADM, 1, METHOD(METHOD_GET), "a method that is taken");
	try_agent(other, UMAD_CLASS_SUBN_ADM, 1, METHOD(SA_METHOD_DELETE), "another of that class");
	try_agent(other, UMAD_CLASS_SUBN_ADM, 1, METHOD(SA_METHOD_DELETE),
		  "it after unregistering");
	try_agent(other, UMAD_CLASS_SUBN_ADM, 2, 0, "RMPP version 2");
	try_agent(other, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, "SMPs with RMPP");
	try_agent(other, UMAD_CLASS_PERF_MGMT, 1, 0, "performance with RMPP");
	try_agent(other, UMAD_CLASS_CONG_MGMT, 1, 0, "congestion with RMPP");
	try_agent(other, UMAD_CLASS_CONG_MGMT, 0, 0, "congestion");
	say("unregistering an unknown agent: %s", outcome(umad_unregister(other, 7)));
	say("registering traps: %s",
	    outcome(register_agent(other, UMAD_CLASS_SUBN_LID_ROUTED, 0, METHOD(METHOD_TRAP))));
	umad_close_port(other);
	try_agent(server->fd, UMAD_CLASS_SUBN_LID_ROUTED, 0, METHOD(METHOD_TRAP),
		  "them after their descriptor was closed");
	count_agents();
}

static const char *is_sm(void)
{
	umad_port_t port;

	if (umad_get_port(NULL, SERVER_PORT, &port) < 0)
		errx(EXIT_FAILURE, "cannot read the port");
	umad_release_port(&port);
	return be32toh(port.capmask) & CAP_IS_SM ? "set" : "clear";
}

void probe_issm(void)
{
	char path[PATH_MAX];
	int status;

	umad_get_issm_path(NULL, SERVER_PORT, path, sizeof(path));
	say("IsSM at first: %s", is_sm());

	int held = open(path, O_RDWR);
	say("IsSM while issm is open: %s", is_sm());
	say("a second open that must not block: %s", outcome(open(path, O_RDWR | O_NONBLOCK)));

	pid_t rival = fork();
	if (!rival) {
		close(held);
		_exit(open(path, O_RDWR) < 0);
	}
	poll(NULL, 0, SHORT_MS);
	say("a second open that may: %s", waitpid(rival, &status, WNOHANG) ? "returns" : "waits");
	close(held);
	waitpid(rival, &status, 0);
	say("and once the first is closed: %s", status ? "fails" : "succeeds");
	say("IsSM after its holder has ended: %s", is_sm());
}

void probe_removal(struct probe *probe, const char *signal)
{
	struct pollfd device = { probe->client.fd, POLLIN };

	close(open(signal, O_WRONLY));
	poll(&device, 1, LONG_MS);
	say("poll after removal: %s", device.revents & POLLERR ? "POLLERR" : "no error");
	say("read after removal: %s", outcome((int)read(device.fd, &probe->in, sizeof(probe->in))));
	make_directed(probe, UMAD_SM_ATTR_NODE_INFO, (struct directed_route){ 0 });
	say("send after removal: %s",
	    outcome(send_from(probe, &probe->client, MAD_BYTES, SHORT_MS, 0)));
	say("registering after removal: %s",
	    outcome(register_agent(device.fd, UMAD_CLASS_PERF_MGMT, 0, 0)));
}
