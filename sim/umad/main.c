/* ibfm-sim: serves a virtual fabric, runs programs on it, breaks it, and writes topologies. */
#include "config.h"

#include "base/log.h"
#include "base/text.h"
#include "fabric/topology/topology.h"
#include "sim/umad/load.h"
#include "sim/umad/server.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <unistd.h>

#define LIBRARY_NAME "ibfm-umad.so"

enum { EXIT_BAD = 1, EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct arguments {
	const char *socket, *node, *profiles;
	uint64_t seed;
	bool no_lids;
	int count;
	char **operands;
};

static void print_usage(FILE *out)
{
	fputs("Usage: ibfm-sim serve TOPOLOGY --socket PATH [--no-lids] [--seed N] [--profiles "
	      "FILE]\n"
	      "       ibfm-sim exec --socket PATH [--node NODE] -- COMMAND...\n"
	      "       ibfm-sim ctl --socket PATH FAULT...\n"
	      "       ibfm-sim generate SHAPE SIZE... [OPTION...]\n"
	      "\nA virtual InfiniBand fabric, on which unmodified programs run.\n"
	      "\nShapes and options of generate:\n",
	      out);
	fputs(topology_recipe_help, out);
	fputs("\nCommands of ctl:\n", out);
	requests_help(out);
}

PRINTF_LIKE(2, 3)
static int complain(int status, const char *format, ...)
{
	struct error message;
	char printable[PRINTABLE_SIZE(sizeof(message.text))];

	FORMAT_ARGUMENTS(message.text, format);
	fprintf(stderr, "ibfm-sim: %s\n",
		text_printable(printable, sizeof(printable), message.text));
	return status;
}

static int finish_output(void)
{
	return fflush(stdout) || ferror(stdout)
		       ? complain(EXIT_BAD, "cannot write the output: %s", strerror(errno))
		       : EXIT_SUCCESS;
}

static int serve(const struct arguments *arguments)
{
	struct error error;
	struct clock clock;

	if (arguments->count != 1)
		return complain(EXIT_USAGE, "serve takes one topology file");

	clock_init_real(&clock);

	struct sim *sim = sim_load(arguments->operands[0], arguments->profiles, &clock,
				   arguments->seed, &error);
	if (!sim)
		return complain(EXIT_BAD, "%s", error.text);
	if (!arguments->no_lids)
		sim_preset_lids(sim);

	bool served = server_run(sim, arguments->socket, &error);
	sim_destroy(sim);
	clock_free(&clock);
	return served ? EXIT_SUCCESS : complain(EXIT_USAGE, "%s", error.text);
}

/* Returns the reply for the caller to free, or complains and returns NULL. */
static char *ask(const char *socket, enum message_kind kind, const char *text, size_t length)
{
	struct reply reply;
	int result =
		protocol_ask(socket, (struct message_header){ 0, kind, 0, length }, text, &reply);

	if (result >= 0)
		return reply.bytes;
	if (result == -EINVAL && reply.bytes)
		complain(EXIT_USAGE, "%s", reply.bytes);
	else
		complain(EXIT_USAGE, "no simulator answers at %s: %s", socket, strerror(-result));
	free(reply.bytes);
	return NULL;
}

/* Beside the program in a build tree, then wherever the installed tree has been put. */
static bool find_library(char *found)
{
	static const char *const near[] = { "", "../libexec/" PACKAGE "/" };
	char program[PATH_MAX], path[2 * PATH_MAX];

	if (realpath("/proc/self/exe", program)) {
		const char *directory = dirname(program);

		for (size_t i = 0; i < ARRAY_LENGTH(near); i++) {
			snprintf(path, sizeof(path), "%s/%s" LIBRARY_NAME, directory, near[i]);
			if (realpath(path, found))
				return true;
		}
	}
	return realpath(PKGLIBEXECDIR "/" LIBRARY_NAME, found);
}

static bool preload_library(struct error *error)
{
	const char *others = getenv("LD_PRELOAD");
	char library[PATH_MAX];

	if (!find_library(library))
		return FAIL(error, PKGLIBEXECDIR "/" LIBRARY_NAME " is missing");
	if (strpbrk(library, " :"))
		return FAIL(error, "cannot preload %s: its path has a space or a colon", library);

	SCRATCH char *list = xasprintf("%s%s%s", others ? others : "", others ? ":" : "", library);
	setenv("LD_PRELOAD", list, true);
	return true;
}

static int execute(const struct arguments *arguments)
{
	const char *node = arguments->node ? arguments->node : "";
	char absolute[PATH_MAX];
	struct error error;

	if (!arguments->count)
		return complain(EXIT_USAGE, "exec needs a command to run");

	/* The command may change its directory. */
	const char *socket = realpath(arguments->socket, absolute) ? absolute : arguments->socket;
	SCRATCH char *guid = ask(socket, MESSAGE_RESOLVE, node, strlen(node));
	if (!guid)
		return EXIT_USAGE;
	if (!preload_library(&error))
		return complain(EXIT_USAGE, "%s", error.text);
	setenv(SOCKET_VARIABLE, socket, true);
	setenv(NODE_VARIABLE, guid, true);
	execvp(arguments->operands[0], arguments->operands);
	return complain(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s",
			arguments->operands[0], strerror(errno));
}

/* Each word is followed by the separator. The caller frees the text. */
static char *join(int count, char **words, char separator, size_t *length)
{
	char *text;
	FILE *out = allocated(open_memstream(&text, length));

	for (int i = 0; i < count; i++)
		fprintf(out, "%s%c", words[i], separator);
	fclose(out);
	return text;
}

static int control(const struct arguments *arguments)
{
	size_t length;

	if (!arguments->count)
		return complain(EXIT_USAGE, "ctl needs a command; see ibfm-sim --help");

	SCRATCH char *words = join(arguments->count, arguments->operands, '\0', &length);
	SCRATCH char *output = ask(arguments->socket, MESSAGE_CONTROL, words, length);

	if (!output)
		return EXIT_USAGE;
	fputs(output, stdout);
	return finish_output();
}

static int generate(int count, char **words)
{
	struct error error;
	size_t length;
	SCRATCH char *recipe = join(count, words, ' ', &length);
	struct fabric *fabric = topology_generate(recipe, &error);

	if (!fabric)
		return complain(EXIT_USAGE, "%s; see ibfm-sim --help", error.text);
	topology_write(fabric, stdout);
	fabric_destroy(fabric);
	return finish_output();
}

static const struct option options[] = {
	{ "socket", required_argument, NULL, 's' },   { "node", required_argument, NULL, 'n' },
	{ "seed", required_argument, NULL, 'r' },     { "no-lids", no_argument, NULL, 'l' },
	{ "profiles", required_argument, NULL, 'p' }, { NULL },
};

static const struct subcommand {
	const char *name;
	const char *options;  /* their codes */
	bool ends_at_operand; /* what follows is not ours to interpret */
	int (*run)(const struct arguments *arguments);
} subcommands[] = {
	{ "serve", "srlp", false, serve },
	{ "exec", "sn", true, execute },
	{ "ctl", "s", false, control },
};

static int run_subcommand(const struct subcommand *subcommand, int count, char **words)
{
	struct arguments arguments = { .seed = 1 };
	const char *order = subcommand->ends_at_operand ? "+:" : ":";

	for (int code, which; (code = getopt_long(count, words, order, options, &which)) != -1;) {
		if (code == ':')
			return complain(EXIT_USAGE, "%s needs a value", words[optind - 1]);
		if (!strchr(subcommand->options, code))
			return complain(EXIT_USAGE, "%s has no option %s%s", subcommand->name,
					code == '?' ? "" : "--",
					code == '?' ? words[optind - 1] : options[which].name);
		if (code == 's')
			arguments.socket = optarg;
		else if (code == 'n')
			arguments.node = optarg;
		else if (code == 'p')
			arguments.profiles = optarg;
		else if (code == 'l')
			arguments.no_lids = true;
		else if (!text_to_u64(optarg, &arguments.seed))
			return complain(EXIT_USAGE, "--seed takes a whole number");
	}
	if (!arguments.socket)
		return complain(EXIT_USAGE, "%s needs --socket PATH", subcommand->name);
	arguments.count = count - optind;
	arguments.operands = words + optind;
	return subcommand->run(&arguments);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

int main(int count, char **words)
{
	if (count < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (asks_for_help(words[1]) || (count == 3 && asks_for_help(words[2]))) {
		print_usage(stdout);
		return finish_output();
	}
	if (!strcmp(words[1], "--version")) {
		puts("ibfm-sim " PACKAGE_VERSION);
		return finish_output();
	}
	if (!strcmp(words[1], "generate"))
		return generate(count - 2, words + 2);
	for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++)
		if (!strcmp(words[1], subcommands[i].name))
			return run_subcommand(&subcommands[i], count - 1, words + 1);
	return complain(EXIT_USAGE, "unknown command \"%s\"; see ibfm-sim --help", words[1]);
}
