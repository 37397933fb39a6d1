/* ibfmd: a manager on real time and libibumad, with a state directory and a control socket. */
#pragma once

#include "daemon/home.h"
#include "daemon/loop.h"
#include "daemon/service.h"
#include "manager/core/feature.h"

/* Exit statuses: fine; the fabric or the configuration is bad; wrong usage or nothing to use. */
enum { DAEMON_OK = 0, DAEMON_BAD = 1, DAEMON_UNUSABLE = 2 };

struct daemon {
	struct daemon_options options;
	struct daemon_home home;
	struct loop loop;
	struct records *records;
	struct store *store;
	struct transport *transport;
	struct manager *manager;
	struct control_server *control, *for_jobs;
	struct watchdog watchdog;
	ev_io mads;
	ev_signal terminate, interrupt, hang_up;
	int exit_status;
};

/* Runs until it is told to stop, and returns the exit status. */
int daemon_run(const struct daemon_options *options);
/* Ends the loop once the current callback has returned. */
void daemon_quit(struct daemon *daemon, int exit_status);

extern const struct feature other_ports_feature;

/* Each adds features to daemon->manager before the loop starts. Failing ends the daemon. */
void daemon_attach_basics(struct daemon *daemon);
bool daemon_attach_capture(struct daemon *daemon, struct error *error);
void daemon_attach_hooks(struct daemon *daemon);
void daemon_attach_tls(struct daemon *daemon);
void daemon_attach_http(struct daemon *daemon);
void daemon_attach_jobs_socket(struct daemon *daemon);
