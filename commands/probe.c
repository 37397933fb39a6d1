#include "commands/probe.h"

#include "config.h"

#include "commands/archive.h"
#include "commands/live.h"
#include "commands/planning.h"
#include "fabric/topology/topology.h"
#include "probe/findings.h"
#include "probe/probe.h"
#include "report/describe.h"
#include "report/hardware.h"

struct harvest {
	struct fabric *fabric;
	struct hardware *hardware;
	recording kinds;
	size_t left_out;
	bool done;
	struct live_session *session;
};

static void on_probed(void *context)
{
	struct harvest *harvest = context;

	harvest->done = true;
	live_done(harvest->session);
}

static void gather(struct harvest *harvest, const struct policy *policy)
{
	struct live_session *session = harvest->session;

	harvest->fabric = sm_snapshot(session->sm);
	harvest->hardware = live_read_hardware(session, harvest->fabric, false);

	struct probe *probe = probe_start(&(struct probe_input){
		session->sm, session->engine, &session->clock, harvest->fabric, harvest->hardware,
		policy->keys.cc_key.value, on_probed, harvest });
	while (!harvest->done)
		live_run(session);
	harvest->kinds = probe_finish(probe, &harvest->left_out);
}

static json_t *kind_json(const struct harvest *harvest, const struct recorded_kind *kind)
{
	uint32_t index = fabric_find_node(harvest->fabric, kind->nodes.items[0]);
	const struct node *sample = fabric_node(harvest->fabric, index);
	json_t *object =
		json_pack("{so ss si si si so}", "profile",
			  json_sprintf(RECORDED_PROFILE, (size_t)(kind - harvest->kinds.items) + 1),
			  "type", node_type_name(sample), "vendor_id", kind->vendor_id, "device_id",
			  kind->device_id, "count", (int)kind->nodes.count, "sample",
			  node_reference_json(harvest->fabric, sample));

	json_object_update_new(object, hardware_json(sample, &harvest->hardware[index]));
	json_object_update_new(object, json_pack("{so so}", "assumptions", probe_assumptions(kind),
						 "questions", probe_open_questions(kind)));
	return object;
}

static json_t *report(const struct harvest *harvest)
{
	const struct mad_counters *counters = mad_engine_counters(harvest->session->engine);
	json_t *kinds = json_array();
	int failed = 0;

	VEC_FOREACH (kind, &harvest->kinds)
		json_array_append_new(kinds, kind_json(harvest, kind));
	FOR_EACH_JSON (kind, kinds)
		FOR_EACH_JSON (assumption, json_object_get(kind, "assumptions"))
			failed += json_is_false(json_object_get(assumption, "holds"));
	return json_pack("{ss so si sI sI sI}", "version", PACKAGE_VERSION, "kinds", kinds,
			 "failed", failed, "nodes_left_out", (json_int_t)harvest->left_out, "gets",
			 (json_int_t)(counters->sent - counters->sets), "sets",
			 (json_int_t)counters->sets);
}

static void add_files(struct new_archive *out, const struct harvest *harvest, const json_t *result)
{
	SCRATCH char *findings = allocated(json_dumps(result, JSON_INDENT(2))),
		     *devices = recording_write(&harvest->kinds), *topology = NULL;
	size_t length;
	FILE *stream = allocated(open_memstream(&topology, &length));

	topology_write(harvest->fabric, stream);
	fclose(stream);
	new_archive_add(out, PROBE_DIRECTORY "report.json", findings);
	new_archive_add(out, TOPOLOGY_IN_PROBE, topology);
	new_archive_add(out, DEVICES_IN_PROBE, devices);
}

/* Ends the archive. Returns the exit status. */
static int probe_into(struct new_archive *out, const struct cli_call *call,
		      const struct policy *policy, json_t *warnings)
{
	struct live_session session = { 0 };
	struct harvest harvest = { .session = &session };
	struct error error;

	if (!live_open(&session, call, policy, &error)) {
		live_close(&session);
		new_archive_discard(out);
		return cli_fail(call, CLI_USAGE, "%s", error.text);
	}
	gather(&harvest, policy);

	json_auto_t *result = report(&harvest);
	add_files(out, &harvest, result);
	live_close(&session);
	recording_free(&harvest.kinds);
	fabric_destroy(harvest.fabric);
	free(harvest.hardware);
	if (!json_array_size(json_object_get(result, "kinds"))) {
		new_archive_discard(out);
		return cli_fail(
			call, CLI_BAD,
			"no node answers beyond the local port, so nothing was recorded; if an "
			"M_Key protects them, give --config");
	}
	if (!new_archive_close(out, &error))
		return cli_fail(call, CLI_BAD, "%s", error.text);
	if (harvest.left_out)
		json_array_append_new(
			warnings, json_sprintf("nodes that are silent, or of more than %d kinds, "
					       "and so not recorded: %zu",
					       RECORDING_MAX_KINDS, harvest.left_out));
	json_object_update_new(result, json_pack("{so sO}", "archive", json_text(out->path),
						 "warnings", warnings));
	cli_print(call, json_incref(result));
	return json_get_integer(result, "failed") ? CLI_BAD : CLI_OK;
}

int run_probe(struct cli_call *call)
{
	json_auto_t *warnings = json_array();
	struct new_archive out;
	struct error error;
	struct policy *policy = planning_policy(call, warnings, &error);
	int status = policy && new_archive_open(&out, cli_text(call, "file"), &error)
			     ? probe_into(&out, call, policy, warnings)
			     : cli_fail(call, policy ? CLI_USAGE : CLI_BAD, "%s", error.text);

	policy_release(policy);
	return status;
}

static void finding_cells(struct table *table, const json_t *finding)
{
	const json_t *holds = json_object_get(finding, "holds");

	if (!holds)
		table_cell(table, "%s", json_get_flag(finding, "settled") ? "settled" : "open");
	else if (json_is_null(holds))
		table_cell(table, "unknown");
	else
		table_toned_cell(table, json_is_true(holds) ? TONE_GOOD : TONE_BAD, "%s",
				 json_is_true(holds) ? "holds" : "FAILS");
	table_cell(table, "%s", json_get_text(finding, "name"));
	table_cell(table, "%s", json_get_text(finding, "text"));
}

void print_probe(UNUSED const struct cli_call *call, const json_t *result)
{
	FOR_EACH_JSON (kind, json_object_get(result, "kinds")) {
		const char *model = json_get_text(kind, "model"),
			   *firmware = json_get_text(kind, "firmware");
		struct table table = { .columns = 3, .indent = 2 };

		print_line(stdout, TONE_HEADING, "%s: %d x %s (device %#x%s%s), such as \"%s\"",
			   json_get_text(kind, "profile"), (int)json_get_integer(kind, "count"),
			   *model ? model : json_get_text(kind, "type"),
			   (unsigned)json_get_integer(kind, "device_id"),
			   *firmware ? ", firmware " : "", firmware,
			   json_get_text(json_object_get(kind, "sample"), "description"));
		FOR_EACH_JSON (finding, json_object_get(kind, "assumptions"))
			finding_cells(&table, finding);
		FOR_EACH_JSON (finding, json_object_get(kind, "questions"))
			finding_cells(&table, finding);
		table_print(&table, stdout);
		putchar('\n');
	}
	print_line(stdout, TONE_PLAIN,
		   "Wrote %s, from %lld Gets and %lld Sets. Assumptions that fail: %d.",
		   json_get_text(result, "archive"), json_get_integer(result, "gets"),
		   json_get_integer(result, "sets"), (int)json_get_integer(result, "failed"));
}
