#include "daemon/daemon.h"

bool daemon_attach_capture(struct daemon *daemon, struct error *error)
{
	return !daemon->options.capture || FAIL(error, "this build cannot write captures");
}
