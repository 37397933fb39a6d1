#include "cli/state.h"

#include "base/alloc.h"
#include "fabric/topology/topology.h"
#include "mad/umad/ports.h"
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

	json_t *answer = cli_ask(call, "state sync", status);
	if (answer)
		directory = xstrdup(json_get_text(answer, "state_dir"));
	json_decref(answer);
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

int run_state_export(struct cli_call *call)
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

static json_t *read_export(const char *path, struct error *error)
{
	char *text = topology_load_text(path, error);
	json_error_t problem;

	if (!text)
		return NULL;

	json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
	free(text);
	if (!document) {
		error_set(error, "%s:%d:%d: %s", path, problem.line, problem.column, problem.text);
	} else if (!export_check(document, error)) {
		error_set(error, "%s: %s", path, error->text);
		json_decref(document);
		return NULL;
	}
	return document;
}

static void count_record(void *count, UNUSED const char *section, UNUSED const char *key,
			 UNUSED const char *value)
{
	++*(size_t *)count;
}

static int import_into(const struct cli_call *call, const char *directory, const json_t *document,
		       struct records *records, struct clock *clock)
{
	struct error error;
	size_t count = 0;
	/* The clock never runs, so nothing is written before closing, and no worker is needed. */
	struct store *store = store_open(directory, records, clock, NULL, &error);

	if (!store)
		return cli_fail(call, CLI_BAD, "%s", error.text);
	records_each(records, NULL, count_record, &count);
	if (count && !json_get_flag(call->arguments, "force")) {
		store_close(store);
		return cli_fail(call, CLI_BAD,
				"%s holds %zu records already; --force replaces them", directory,
				count);
	}
	count = records_import(records, document);
	if (!store_close(store))
		return cli_fail(call, CLI_BAD, "nothing was imported");
	cli_print(call, json_pack("{so sI}", "state_dir", json_text(directory), "records",
				  (json_int_t)count));
	return CLI_OK;
}

int run_state_import(struct cli_call *call)
{
	struct error error;
	json_t *document = read_export(cli_text(call, "file"), &error);

	if (!document)
		return cli_fail(call, CLI_BAD, "%s", error.text);

	char *directory = state_directory(call, &error);
	struct records *records = records_create();
	struct clock clock;
	clock_init_real(&clock);

	int status = directory ? import_into(call, directory, document, records, &clock)
			       : cli_fail(call, CLI_USAGE, "%s", error.text);
	clock_free(&clock);
	records_destroy(records);
	free(directory);
	json_decref(document);
	return status;
}
