/* `ibfm support`: what a bug report needs, in one archive. */
#include "base/alloc.h"
#include "commands/commands.h"
#include "conf/conf.h"
#include "control/client.h"
#include "fabric/topology/topology.h"
#include "manager/core/manager.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 120 };

/* A part that the daemon refuses holds its refusal, since a report is often about just that. */
static const struct part {
	const char *file, *command, *arguments;
} parts[] = {
	{ TOPOLOGY_IN_ARCHIVE, "topology", "{}" },
	{ "ibfm-support/status.json", "status", "{}" },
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

static bool add_file(struct archive *archive, const char *name, const char *text)
{
	struct archive_entry *entry = allocated(archive_entry_new());
	ssize_t length = strlen(text);

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_size(entry, length);
	archive_entry_set_mtime(entry, time(NULL), 0);

	bool added = archive_write_header(archive, entry) == ARCHIVE_OK &&
		     archive_write_data(archive, text, length) == length;
	archive_entry_free(entry);
	return added;
}

/* Returns the exit status. */
static int write_archive(const struct cli_call *call, const char *path, int descriptor)
{
	struct archive *archive = allocated(archive_write_new());
	struct error error;
	int status = CLI_OK;

	archive_write_set_format_pax_restricted(archive);
	archive_write_add_filter_gzip(archive);

	bool written = archive_write_open_fd(archive, descriptor) == ARCHIVE_OK;
	for (size_t i = 0; written && !status && i < ARRAY_LENGTH(parts); i++) {
		char *text = fetch(call, &parts[i], &error);

		if (text)
			written = add_file(archive, parts[i].file, text);
		else
			status = cli_fail(call, CLI_USAGE, "%s", error.text);
		free(text);
	}
	if (!status && (!written || archive_write_close(archive) != ARCHIVE_OK))
		status = cli_fail(call, CLI_BAD, "cannot write %s: %s", path,
				  strerror(archive_errno(archive)));
	archive_write_free(archive);
	return status;
}

static int run_support(struct cli_call *call)
{
	time_t now = time(NULL);
	char dated[64];

	strftime(dated, sizeof(dated), "ibfm-support-%Y%m%d-%H%M%S.tar.gz",
		 localtime_r(&now, &(struct tm){ 0 }));

	const char *path = cli_text(call, "file") ? cli_text(call, "file") : dated;
	int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (descriptor < 0)
		return cli_fail(call, CLI_USAGE, "cannot create %s: %s", path, strerror(errno));

	int status = write_archive(call, path, descriptor);
	close(descriptor);
	if (status)
		unlink(path);
	else
		cli_print(call, json_pack("{so}", "archive", json_text(path)));
	return status;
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
	{ .name = "support settings", .serve = serve_settings },
	{ 0 },
};
