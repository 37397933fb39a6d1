#include "config.h"

#include "daemon/daemon.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	struct daemon_options options;
	struct error error;

	if (!daemon_options_parse(&options, argc, argv, &error)) {
		log_error("%s; see ibfmd --help", error.text);
		return DAEMON_UNUSABLE;
	}
	if (options.help || options.version) {
		fputs(options.help ? daemon_usage : "ibfmd " PACKAGE_VERSION "\n", stdout);
		return DAEMON_OK;
	}
	if (options.verbose)
		log_set_threshold(LOG_LEVEL_DEBUG);
	return daemon_run(&options);
}
