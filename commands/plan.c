/* `ibfm plan`: what the daemon would do with a topology file. */
#include "commands/job_file.h"
#include "commands/planning.h"
#include "fabric/components.h"
#include "fabric/names.h"
#include "fabric/topology/topology.h"
#include "manager/jobs/describe.h"
#include "report/page.h"
#include "routing/export.h"

#include <errno.h>
#include <string.h>

enum { MAX_ENGINES = 8 };

struct session {
	struct cli_call *call;
	struct fabric *fabric;
	struct policy *policy;
	json_t *warnings;
	const char *engines[MAX_ENGINES]; /* one NULL if the policy decides */
	unsigned engine_count;
	job_record_list jobs;
	struct arena arena;
	struct error error;
};

static bool add_engine(struct session *session, const char *name)
{
	if (strcmp(name, "file") != 0 && !routing_check_engine(name, &session->error))
		return false;
	if (session->engine_count == MAX_ENGINES)
		return FAIL(&session->error, "--routing takes at most %d engines", MAX_ENGINES);
	session->engines[session->engine_count++] = name;
	return true;
}

static bool read_engines(struct session *session)
{
	FOR_EACH_JSON (value, json_object_get(session->call->arguments, "routing")) {
		char *rest = arena_strdup(&session->arena, json_string_value(value));

		while (rest)
			if (!add_engine(session, strsep(&rest, ",")))
				return false;
	}
	session->engine_count = MAX(session->engine_count, 1);
	return true;
}

/* A node takes its cables with it. */
static bool break_place(struct fabric *fabric, const struct fabric *intact, const char *place,
			bool *keep, struct error *error)
{
	uint32_t node, port;

	if (!fabric_resolve_place(intact, place, &node, &port, error))
		return FAIL(error, "--fail: %s", error->text);
	if (port == NO_INDEX)
		keep[node] = false;
	else if (fabric_port(intact, port)->peer == NO_INDEX)
		return FAIL(error, "--fail: %s has no cable",
			    port_label(intact, fabric_port(intact, port)).text);
	else
		fabric_disconnect(fabric, port);
	return true;
}

/* The fabric after the failures, or NULL and why. */
static struct fabric *apply_failures(const struct fabric *intact, const json_t *places,
				     struct error *error)
{
	struct fabric *cut = fabric_clone(intact), *damaged = NULL;
	bool *keep = memset(xmalloc(intact->nodes.count), true, intact->nodes.count), known = true;

	for (size_t i = 0; known && i < json_array_size(places); i++)
		known = break_place(cut, intact, json_string_value(json_array_get(places, i)), keep,
				    error);
	if (known)
		damaged = fabric_subset(cut, keep, NULL);
	if (damaged && (damaged->manager_port == NO_INDEX ||
			!port_is_end(damaged, fabric_port(damaged, damaged->manager_port))))
		damaged->manager_port = topology_first_host(damaged);
	fabric_destroy(cut);
	free(keep);
	return damaged;
}

static void warn_once(json_t *warnings, json_t *text)
{
	FOR_EACH_JSON (earlier, warnings)
		if (json_equal(earlier, text)) {
			json_decref(text);
			return;
		}
	json_array_append_new(warnings, text);
}

static json_t *report(struct session *session, const struct plan *plan)
{
	VEC_FOREACH (warning, &plan->warnings)
		warn_once(session->warnings, json_text(*warning));
	if (*plan->reroute.note)
		warn_once(session->warnings, json_text(plan->reroute.note));

	json_t *result = planning_report(plan, session->policy);
	if (session->jobs.count)
		planning_add_jobs(result, plan, &session->jobs);
	return result;
}

static void warn_of_unknown_hosts(struct session *session, const struct fabric *fabric)
{
	struct roster *roster = roster_create(fabric);

	VEC_FOREACH (job, &session->jobs) {
		struct wanted_job wanted = job_wanted(job);
		text_list unknown = { 0 };

		roster_place(roster, &wanted, &session->arena, &unknown);
		if (unknown.count)
			json_array_append_new(
				session->warnings,
				json_text(describe_unknown_hosts(job->id, &unknown, NULL).text));
	}
	roster_destroy(roster);
}

/* Replaces *plan and *result by what they become once the jobs have their routes. */
static int start_jobs(struct session *session, struct plan **plan, json_t **result)
{
	if (!session->jobs.count)
		return CLI_OK;

	struct plan *after =
		planning_with_jobs((*plan)->subnet->fabric, session->policy, session->engines[0],
				   *plan, &session->jobs, &session->error);
	if (!after)
		return CLI_BAD;

	json_t *ordinary = *result;
	warn_of_unknown_hosts(session, after->subnet->fabric);
	*result = report(session, after);
	json_object_set(*result, "verify_seconds", json_object_get(ordinary, "verify_seconds"));
	json_object_del(ordinary, "jobs");
	json_object_set_new(*result, "ordinary", ordinary);
	plan_destroy(*plan);
	*plan = after;
	return CLI_OK;
}

/* Takes `before`. A repair keeps the first plan's reason, which may no longer be true. */
static json_t *report_failure(struct session *session, const struct plan *intact,
			      const struct plan *damaged, json_t *before)
{
	const struct fabric *whole = intact->subnet->fabric, *rest = damaged->subnet->fabric;
	json_t *result = report(session, damaged);
	struct error text;

	if (!strcmp(intact->reroute.routing.reason, damaged->reroute.routing.reason)) {
		error_set(&text, "before the failure, %s", intact->reroute.routing.reason);
		json_object_set_new(result, "reason", json_text(text.text));
	}
	if (components_describe(rest, &text) > 1) {
		error_set(&text, "after the failure, %s", text.text);
		warn_once(session->warnings, json_text(text.text));
	}
	json_object_set_new(
		result, "failure",
		json_pack("{sOsIsIso}", "failed", json_object_get(session->call->arguments, "fail"),
			  "hosts_lost", (json_int_t)components_hosts_cut_off(whole, rest),
			  "entries_moved", (json_int_t)damaged->reroute.order.entries_moved,
			  "before", before));
	return result;
}

/* Replaces *plan and *result by what they become after the failures. */
static int suffer_failures(struct session *session, struct plan **plan, json_t **result)
{
	json_t *places = json_object_get(session->call->arguments, "fail");

	if (!json_array_size(places))
		return CLI_OK;

	struct fabric *damaged = apply_failures((*plan)->subnet->fabric, places, &session->error);
	if (!damaged)
		return CLI_USAGE;

	struct plan *after = planning_with_jobs(damaged, session->policy, session->engines[0],
						*plan, &session->jobs, &session->error);
	fabric_destroy(damaged);
	if (!after)
		return CLI_BAD;
	*result = report_failure(session, *plan, after, *result);
	plan_destroy(*plan);
	*plan = after;
	return CLI_OK;
}

/* Plans with each engine and keeps the first plan. When there are several, one that does not fit is
 * part of the answer. */
static struct plan *try_engines(struct session *session, json_t **result)
{
	json_auto_t *comparison = json_array();
	struct plan *first = NULL;

	for (unsigned i = 0; i < session->engine_count; i++) {
		struct plan *plan = planning_compute(session->fabric, session->policy,
						     session->engines[i], NULL, &session->error);
		json_t *entry =
			plan ? report(session, plan)
			     : json_pack("{ss?sbso}", "engine", session->engines[i], "verified",
					 false, "error", json_text(session->error.text));

		json_array_append_new(comparison, entry);
		if (plan && !first) {
			first = plan_retain(plan);
			*result = json_deep_copy(entry);
		}
		plan_destroy(plan);
	}
	if (first && session->engine_count > 1)
		json_object_set(*result, "comparison", comparison);
	return first;
}

static int refuse(const struct session *session, int status)
{
	if (status != CLI_BAD || !session->call->json)
		return cli_fail(session->call, status, "%s", session->error.text);

	json_t *result = planning_census(session->fabric);
	json_object_update_new(result, json_pack("{sbso}", "verified", false, "error",
						 json_text(session->error.text)));
	cli_print(session->call, result);
	print_line(stderr, TONE_PLAIN, "ibfm: %s", session->error.text);
	return status;
}

static bool write_page(struct subnet *subnet, const char *title, const char *path,
		       struct error *error)
{
	FILE *out = fopen(path, "we");
	bool written = out;

	if (out) {
		page_write_standalone(subnet, title, out);
		written = !ferror(out);
		written &= !fclose(out);
	}
	return written || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

static bool write_files(const struct cli_call *call, struct subnet *subnet, struct error *error)
{
	const char *directory = cli_text(call, "tables"), *page = cli_text(call, "html");

	return (!directory || export_tables(subnet, directory, error)) &&
	       (!page || write_page(subnet, basename(cli_text(call, "file")), page, error));
}

static int plan_fabric(struct session *session)
{
	json_t *result = NULL;
	struct plan *plan = try_engines(session, &result);

	if (!plan)
		return refuse(session, CLI_BAD);

	int status = start_jobs(session, &plan, &result);
	if (status == CLI_OK)
		status = suffer_failures(session, &plan, &result);
	if (status == CLI_OK && !write_files(session->call, plan->subnet, &session->error))
		status = CLI_USAGE;
	if (status == CLI_OK) {
		json_object_set(result, "warnings", session->warnings);
		cli_print(session->call, json_incref(result));
	} else {
		refuse(session, status);
	}
	json_decref(result);
	plan_destroy(plan);
	return status;
}

int run_plan(struct cli_call *call)
{
	struct session session = { .call = call, .warnings = json_array() };
	const char *jobs = cli_text(call, "jobs");
	int status;

	if (!read_engines(&session))
		status = cli_fail(call, CLI_USAGE, "%s", session.error.text);
	else if (session.engine_count > 1 &&
		 json_array_size(json_object_get(call->arguments, "fail")))
		status = cli_fail(call, CLI_USAGE, "--fail takes one engine at a time");
	else if (session.engine_count > 1 && jobs)
		status = cli_fail(call, CLI_USAGE, "--jobs takes one engine at a time");
	else if ((jobs && !job_file_read(jobs, &session.jobs, &session.arena, &session.error)) ||
		 !(session.policy = planning_policy(call, session.warnings, &session.error)) ||
		 !(session.fabric = topology_read_file(cli_text(call, "file"), &session.error)))
		status = cli_fail(call, CLI_BAD, "%s", session.error.text);
	else
		status = plan_fabric(&session);
	fabric_destroy(session.fabric);
	policy_release(session.policy);
	json_decref(session.warnings);
	arena_free(&session.arena);
	return status;
}

static void print_engine(const json_t *result)
{
	if (json_object_get(result, "error")) {
		print_line(stdout, TONE_WARNING, "Engine %s: %s", json_get_text(result, "engine"),
			   json_get_text(result, "error"));
		return;
	}
	print_line(stdout, TONE_PLAIN, "Engine %s: %s", json_get_text(result, "engine"),
		   json_get_text(result, "reason"));
	if (json_get_flag(result, "credit_loop"))
		print_line(stdout, TONE_BAD,
			   "Every route arrives, but they form a credit loop, "
			   "which the configuration allows");
	else
		print_line(stdout, TONE_GOOD,
			   "Routed in %.3f s and verified in %.3f s: no credit loop on one VL",
			   json_get_number(result, "route_seconds"),
			   json_get_number(result, "verify_seconds"));
}

void print_plan(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *failure = json_object_get(result, "failure");
	const json_t *comparison = json_object_get(result, "comparison");
	const json_t *ordinary = json_object_get(result, "ordinary");
	json_t *columns = json_array();

	print_line(stdout, TONE_PLAIN, "%s",
		   json_get_text(json_object_get(result, "population"), "text"));
	if (!comparison)
		print_engine(result);
	FOR_EACH_JSON (other, comparison) {
		print_engine(other);
		if (!json_object_get(other, "error"))
			planning_add_column(columns, json_get_text(other, "engine"), other);
	}
	if (failure) {
		json_int_t lost = json_get_integer(failure, "hosts_lost");

		print_line(stdout, TONE_PLAIN,
			   "The failure cuts off %lld host%s; table entries moved: %lld", lost,
			   lost == 1 ? "" : "s", json_get_integer(failure, "entries_moved"));
		planning_add_column(columns, "BEFORE", json_object_get(failure, "before"));
	}
	if (ordinary)
		planning_add_column(columns, "ORDINARY", ordinary);
	if (!comparison)
		planning_add_column(columns, ordinary ? "FOR THE JOBS" : "AFTER", result);
	if (!comparison)
		planning_print_candidates(result);
	FOR_EACH_JSON (other, comparison)
		planning_print_candidates(other);
	planning_print_scores(columns);
	planning_print_busiest(result);
	json_decref(columns);
}
