/* What the archive can be asked. Each returns NULL if it cannot tell. */
#pragma once

#include "base/json.h"
#include "past/archive.h"

/* A job that ran during the period, to be named if its hosts held others up. */
struct other_job {
	const char *id, *hosts;
	usec_t since, until;
};

struct why_query {
	const char *hosts; /* a hostlist that has been checked */
	usec_t since, until;
	usec_t job_started; /* if it is about a job, whose routes were then moved for it; or 0 */
	bool lists_paths;
	unsigned limit;
	struct health_limits limits;
	VEC(struct other_job) jobs;
};

/* The result of `ibfm why`. */
json_t *archive_why(struct archive *archive, const struct why_query *query, struct error *error);

struct port_query {
	uint64_t guid, peer_guid;
	uint8_t port, peer_port;
	usec_t since, until;
};

/* {"samples", "errors"} */
json_t *archive_port(struct archive *archive, const struct port_query *query, struct error *error);
