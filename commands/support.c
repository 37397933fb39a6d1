/* `ibfm support`: what a bug report needs, in one archive; and the row of `ibfm probe`. */
#include "base/alloc.h"
#include "commands/archive.h"
#include "commands/commands.h"
#include "commands/live.h"
#include "commands/probe.h"
#include "conf/conf.h"
#include "control/client.h"
#include "fabric/topology/topology.h"
#include "manager/core/manager.h"

#include <time.h>

enum { TIMEOUT_SECONDS = 120 };

/* A part that the daemon refuses holds its refusal, since a report is often about just that. */
static const struct part {
	const char *file, *command, *arguments;
} parts[] = {
	{ TOPOLOGY_IN_ARCHIVE, "topology", "{}" },
	{ "ibfm-support/status.json", "status", "{}" },
	{ "ibfm-support/problems.json", "problems", "{\"closed\": true}" },
	{ "ibfm-support/ibfm.yaml", "support settings", "{}" },
	{ "ibfm-support/links.json", "links", "{\"errors\": true, \"degraded\": true}" },
	{ "ibfm-support/top.json", "top", "{\"by\": \"wait\", \"count\": 100}" },
	{ "ibfm-support/events.json", "events", "{\"limit\": 20000}" },
	{ "ibfm-support/managers.json", "managers", "{}" },
	{ "ibfm-support/partitions.json", "partitions", "{}" },
	{ "ibfm-support/groups.json", "groups", "{}" },
};

/* For the caller to free; NULL if the daemon cannot be reached. */
static char *fetch(const struct cli_call *call, const struct part *part, struct error *error)
{
	json_auto_t *arguments = json_loads(part->arguments, 0, NULL);
	struct control_request request = { call->socket, part->command, arguments,
					   TIMEOUT_SECONDS };
	json_auto_t *result = control_call(&request, &(int){ 0 }, error);
	char *text = NULL;

	if (json_object_get(result, "text"))
		text = xstrdup(json_get_text(result, "text"));
	else if (result)
		text = allocated(json_dumps(result, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
	return text;
}

static int run_support(struct cli_call *call)
{
	time_t now = time(NULL);
	char dated[64];

	strftime(dated, sizeof(dated), "ibfm-support-%Y%m%d-%H%M%S.tar.gz",
		 localtime_r(&now, &(struct tm){ 0 }));

	const char *path = cli_text(call, "file") ? cli_text(call, "file") : dated;
	struct new_archive out;
	struct error error;

	if (!new_archive_open(&out, path, &error))
		return cli_fail(call, CLI_USAGE, "%s", error.text);
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		SCRATCH char *text = fetch(call, &parts[i], &error);

		if (!text) {
			new_archive_discard(&out);
			return cli_fail(call, CLI_USAGE, "%s", error.text);
		}
		new_archive_add(&out, parts[i].file, text);
	}
	if (!new_archive_close(&out, &error))
		return cli_fail(call, CLI_BAD, "%s", error.text);
	cli_print(call, json_pack("{so}", "archive", json_text(path)));
	return CLI_OK;
}

/* Keys appear only as the names of their files. */
static void serve_settings(void *manager, struct command_call *call)
{
	SCRATCH char *text = conf_print(((struct manager *)manager)->policy, false);
	json_t *valid = json_string(text);

	command_reply(call, json_pack("{so}", "text", valid ? valid : json_text(text)));
}

const struct command support_commands[] = {
	{ .name = "support",
	  .summary = "write one archive for a bug report",
	  .details = "FILE is a new .tar.gz, by default ibfm-support-DATE.tar.gz. It holds the "
		     "topology,\n"
		     "status, counters, events and settings, and no keys. `ibfm-sim serve FILE` "
		     "loads it.",
	  .arguments = ARGUMENTS({ "file", .operand = OPTIONAL }),
	  .run = IN_IBFM(run_support) },
	{ .name = "probe",
	  .summary = "record what each kind of device answers, with Gets alone",
	  .details = "It needs no daemon, and any manager may be running. It says which of ibfm's\n"
		     "assumptions hold, and exits with 1 if one does not. FILE is a new .tar.gz "
		     "with the\n"
		     "topology, the answers and their times, and no keys. `ibfm-sim serve FILE` "
		     "loads it.",
	  .arguments = ARGUMENTS(
		  { "file", .operand = REQUIRED },
		  { "config", "FILE", "use the M_Keys and the CC_Key of this configuration" },
		  CLI_PORT_OPTIONS),
	  .run = IN_IBFM(run_probe),
	  .print = IN_IBFM(print_probe) },
	{ .name = "support settings", .serve = serve_settings },
	{ 0 },
};
