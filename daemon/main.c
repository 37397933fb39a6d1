#include "config.h"

#include "daemon/daemon.h"

#include <malloc.h>
#include <stdio.h>

/* Each plan takes and frees megabytes, on whichever worker is free. Getting them from the kernel
 * again takes longer than a small repair, so they stay in one heap. */
static void keep_freed_memory(void)
{
#ifdef M_ARENA_MAX
	enum { MEGABYTE = 1 << 20 };

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 32 * MEGABYTE);
	mallopt(M_TRIM_THRESHOLD, 64 * MEGABYTE);
#endif
}

int main(int argc, char **argv)
{
	json_auto_t *given = json_object();
	struct daemon_options options;
	struct error error;

	keep_freed_memory();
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
