#include "daemon/options.h"

#include "base/text.h"
#include "policy/policy.h"
#include "routing/routing.h"

#include <getopt.h>
#include <string.h>

const char daemon_usage[] =
	"Usage: ibfmd [OPTION...]\n"
	"\n"
	"Manages an InfiniBand subnet. Runs in the foreground and logs to standard error.\n"
	"\n"
	"Options:\n"
	"      --config FILE     default: " SYSCONFDIR "/ibfm/ibfm.yaml, if it exists\n"
	"      --state-dir DIR   default: " LOCALSTATEDIR "/lib/ibfm/PORT-GUID\n"
	"      --socket PATH     default: " RUNSTATEDIR "/ibfm/PORT-GUID.sock\n"
	"      --once            exit at SUBNET UP: with 0, or 1 if a node was left out\n"
	"      --priority N      from 0 (the default) to 15; the highest becomes master\n"
	"      --observe         follow the fabric, but never manage it or write to it\n"
	"      --routing ENGINE  in place of the configured one\n"
	"      --capture FILE    write the MADs that are sent and received, for Wireshark\n"
	"  -C, --device DEVICE   the adapter, as `ibfm ports` names it\n"
	"  -P, --port PORT       its port\n"
	"  -g, --guid GUID       the port, by its GUID\n"
	"  -v, --verbose         log debugging detail\n"
	"  -h, --help            show this help\n"
	"      --version         show the version\n"
	"\n"
	"SIGHUP reloads the configuration. SIGTERM stops the daemon and leaves the fabric "
	"running.\n";

enum {
	OPTION_CONFIG = 256,
	OPTION_STATE_DIR,
	OPTION_SOCKET,
	OPTION_ONCE,
	OPTION_PRIORITY,
	OPTION_OBSERVE,
	OPTION_ROUTING,
	OPTION_CAPTURE,
	OPTION_VERSION,
	OPTION_END,
};

static const struct option long_options[] = {
	{ "config", required_argument, NULL, OPTION_CONFIG },
	{ "state-dir", required_argument, NULL, OPTION_STATE_DIR },
	{ "socket", required_argument, NULL, OPTION_SOCKET },
	{ "once", no_argument, NULL, OPTION_ONCE },
	{ "priority", required_argument, NULL, OPTION_PRIORITY },
	{ "observe", no_argument, NULL, OPTION_OBSERVE },
	{ "routing", required_argument, NULL, OPTION_ROUTING },
	{ "capture", required_argument, NULL, OPTION_CAPTURE },
	{ "device", required_argument, NULL, 'C' },
	{ "port", required_argument, NULL, 'P' },
	{ "guid", required_argument, NULL, 'g' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{ 0 },
};

/* Fills `given`, by option code, with each value, or with "" for an option that takes none. */
static bool gather(const char **given, int argc, char **argv, struct error *error)
{
	int code;

	optind = 0;
	while ((code = getopt_long(argc, argv, ":C:P:g:vh", long_options, NULL)) >= 0) {
		if (code == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
			return FAIL(error, "unknown option -%c", optopt);
		if (code == '?')
			return FAIL(error, "unknown option %s", argv[optind - 1]);
		if (code == ':' || (optarg && !*optarg))
			return FAIL(error, "%s needs a value",
				    argv[optind - 1 - !*argv[optind - 1]]);
		given[code] = optarg ? optarg : "";
	}
	return optind == argc || FAIL(error, "unexpected argument \"%s\"", argv[optind]);
}

bool daemon_options_parse(struct daemon_options *options, int argc, char **argv,
			  struct error *error)
{
	const char *given[OPTION_END] = { 0 };
	uint64_t priority;

	if (!gather(given, argc, argv, error))
		return false;
	*options = (struct daemon_options){ .config = given[OPTION_CONFIG],
					    .state_dir = given[OPTION_STATE_DIR],
					    .socket = given[OPTION_SOCKET],
					    .engine = given[OPTION_ROUTING],
					    .capture = given[OPTION_CAPTURE],
					    .priority = -1,
					    .once = given[OPTION_ONCE],
					    .observe = given[OPTION_OBSERVE],
					    .verbose = given['v'],
					    .help = given['h'],
					    .version = given[OPTION_VERSION] };
	if (given[OPTION_PRIORITY]) {
		if (!text_to_u64(given[OPTION_PRIORITY], &priority) || priority > PRIORITY_MAX)
			return FAIL(error, "--priority takes a number from 0 to %d, not \"%s\"",
				    PRIORITY_MAX, given[OPTION_PRIORITY]);
		options->priority = (int)priority;
	}
	if (options->engine && !routing_check_engine(options->engine, error))
		return false;
	if (options->once && options->observe)
		return FAIL(error,
			    "--once waits for SUBNET UP, which --observe never brings about");
	return port_choice_parse(&options->port, given['C'], given['P'], given['g'], error);
}
