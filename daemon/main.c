#include "config.h"

#include "daemon/daemon.h"

#include <stdio.h>

int main(int argc, char **argv)
{
	json_auto_t *given = json_object();
	struct daemon_options options;
	struct error error;

	if (!daemon_options_parse(&options, given, argc, argv, &error)) {
		log_error("%s; see ibfmd --help", error.text);
		return DAEMON_UNUSABLE;
	}
	if (json_get_flag(given, "verbose"))
		log_set_threshold(LOG_LEVEL_DEBUG);
	if (json_get_flag(given, "help"))
		daemon_print_usage();
	else if (json_get_flag(given, "version"))
		puts("ibfmd " PACKAGE_VERSION);
	else
		return daemon_run(&options);
	return DAEMON_OK;
}
