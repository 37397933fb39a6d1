/* `ibfm state`: moving the stored state between servers. */
#include "base/alloc.h"
#include "commands/commands.h"
#include "commands/live.h"
#include "fabric/topology/topology.h"
#include "manager/features.h"
#include "store/export.h"
#include "store/places.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where a daemon would look that was started with the same options. */
static char *state_directory(const struct cli_call *call, struct error *error)
{
	if (cli_text(call, "state_dir"))
		return xstrdup(cli_text(call, "state_dir"));

	struct port_choice choice;
	if (!cli_port_choice(call, &choice, error))
		return NULL;

	char *root = store_default_root(error), *directory = NULL;
	if (!root)
		return NULL;

	local_port_vec ports = local_ports_list();
	const struct local_port *port =
		local_ports_choose(&ports, &choice, store_recall_port(root), error);
	if (port || choice.guid)
		directory = store_port_directory(root, port ? port->guid : choice.guid);
	else
		error_set(error, "%s; or give --state-dir", error->text);
	VEC_FREE(&ports);
	free(root);
	return directory;
}

struct sync {
	struct command_call *call;
	const char *state_dir;
};

static void synced(void *context, bool durable)
{
	struct sync *sync = context;
	SCRATCH char *directory = sync->state_dir ? realpath(sync->state_dir, NULL) : NULL;

	if (durable && directory)
		command_reply(sync->call, json_pack("{so}", "state_dir", json_text(directory)));
	else
		command_fail(sync->call, COMMAND_REFUSED,
			     "the state is not on disk; see `ibfm status`");
	free(sync);
}

/* For an export, which then reads the directory itself. */
static void serve_sync(void *state, struct command_call *call)
{
	const struct manager *manager = state;

	records_sync(
		manager->records, synced,
		xmemdup(&(struct sync){ call, manager->options.state_dir }, sizeof(struct sync)));
}

/* The running daemon knows where its state is. */
static char *directory_to_export(struct cli_call *call, int *status)
{
	struct error error;
	char *directory = NULL;

	if (!call->socket || cli_text(call, "state_dir")) {
		directory = state_directory(call, &error);
		if (!directory)
			*status = cli_fail(call, CLI_USAGE, "%s", error.text);
		return directory;
	}

	json_auto_t *answer = cli_ask(call, "state sync", status);
	if (answer)
		directory = xstrdup(json_get_text(answer, "state_dir"));
	return directory;
}

/* open sets the mode only of a file that it makes. A pipe or device is left as it is. */
static FILE *open_private(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) &&
	    (!S_ISREG(status.st_mode) || (!fchmod(fd, 0600) && !ftruncate(fd, 0))))
		return allocated(fdopen(fd, "w"));

	int cause = errno;
	close(fd);
	errno = cause;
	return NULL;
}

static int write_export(const struct cli_call *call, const json_t *document)
{
	const char *path = cli_text(call, "file");
	bool to_file = path && strcmp(path, "-") != 0;
	FILE *out = to_file ? open_private(path) : stdout;

	if (!out)
		return cli_fail(call, CLI_USAGE, "cannot write %s: %s", path, strerror(errno));
	json_dumpf(document, out, JSON_INDENT(1) | JSON_SORT_KEYS);
	fputc('\n', out);
	if (to_file && (ferror(out) | fclose(out)))
		return cli_fail(call, CLI_BAD, "cannot write %s: %s", path, strerror(errno));
	return CLI_OK;
}

static int run_state_export(struct cli_call *call)
{
	int status = CLI_OK;
	char *directory = directory_to_export(call, &status);
	struct error error;

	if (!directory)
		return status;

	struct records *records = records_create();
	if (store_read(directory, records, &error)) {
		json_t *document = records_export(records);

		status = write_export(call, document);
		json_decref(document);
	} else {
		status = cli_fail(call, CLI_BAD, "%s", error.text);
	}
	records_destroy(records);
	free(directory);
	return status;
}

/* Every record must be one that its owner can read. */
static bool read_export(const char *path, struct records *records, struct error *error)
{
	char *text = topology_load_text(path, error);
	json_error_t problem;

	if (!text)
		return false;
	for (const struct feature *const *feature = manager_features; *feature; feature++)
		feature_declare_sections(*feature, records);

	json_auto_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
	bool sound = document ? records_import(records, document, error) ||
					FAIL(error, "%s: %s", path, error->text)
			      : FAIL(error, "%s:%d:%d: %s", path, problem.line, problem.column,
				     problem.text);
	free(text);
	return sound;
}

static void count_record(void *count, UNUSED const char *section, UNUSED const char *key,
			 UNUSED const char *value)
{
	++*(size_t *)count;
}

static size_t count_records(struct records *records)
{
	size_t count = 0;

	records_each(records, NULL, count_record, &count);
	return count;
}

static void drop_record(void *records, const char *section, const char *key,
			UNUSED const char *value)
{
	records_delete(records, section, key);
}

static bool replace_state(const char *directory, struct records *imported, bool force,
			  struct error *error)
{
	struct records *records = records_create();
	struct clock clock;

	/* The clock never runs, so nothing is written before closing, and no worker is needed. */
	clock_init_real(&clock);

	struct store *store = store_open(directory, records, &clock, NULL, error);
	size_t count = count_records(records);
	bool replaces = store && (!count || force ||
				  FAIL(error, "%s holds %zu records already; --force replaces them",
				       directory, count));

	if (replaces) {
		records_each(records, NULL, drop_record, records);
		records_each(imported, NULL, records_change, records);
	}
	if (store && !store_close(store) && replaces)
		replaces = FAIL(error, "nothing was imported");
	clock_free(&clock);
	records_destroy(records);
	return replaces;
}

static int run_state_import(struct cli_call *call)
{
	struct records *imported = records_create();
	struct error error;
	bool sound = read_export(cli_text(call, "file"), imported, &error);
	SCRATCH char *directory = sound ? state_directory(call, &error) : NULL;
	int status = CLI_OK;

	if (directory &&
	    replace_state(directory, imported, json_get_flag(call->arguments, "force"), &error))
		cli_print(call, json_pack("{so sI}", "state_dir", json_text(directory), "records",
					  (json_int_t)count_records(imported)));
	else
		status =
			cli_fail(call, sound && !directory ? CLI_USAGE : CLI_BAD, "%s", error.text);
	records_destroy(imported);
	return status;
}

#define STATE_PLACE_OPTIONS                                                               \
	{ "state_dir", "DIR", "the daemon's state directory, if it is not the default" }, \
		CLI_PORT_OPTIONS

const struct command state_commands[] = {
	{ .name = "state export",
	  .summary = "write the stored state as JSON, to move it to another server",
	  .details =
		  "The daemon may be running. The result can hold keys, so FILE is made private.",
	  .arguments = ARGUMENTS({ "file", .operand = OPTIONAL }, STATE_PLACE_OPTIONS),
	  .run = IN_IBFM(run_state_export) },
	{ .name = "state import",
	  .summary = "make an export the stored state of a daemon that is not running",
	  .arguments =
		  ARGUMENTS({ "file", .operand = REQUIRED }, STATE_PLACE_OPTIONS,
			    { "force", .help = "replace the state that is stored there already" }),
	  .run = IN_IBFM(run_state_import) },
	{ .name = "state sync", .serve = serve_sync },
	{ 0 },
};
