/* One client of bench/tenants.sh, on the control socket as a cloud's would be. It adds its hosts to
 * a partition one at a time, removes them again, and prints the microseconds of each change. */
#include "control/client.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SOCKET = 1, PARTITION, DURATION, FIRST_HOST };

static long long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static bool change(const char *socket, const char *command, const char *partition, const char *host)
{
	json_auto_t *arguments =
		json_pack("{ss s[s] sb}", "name", partition, "host", host, "wait", true);
	struct error error;
	int status;
	json_auto_t *result =
		control_call(&(struct control_request){ socket, command, arguments, .timeout = 60 },
			     &status, &error);

	if (result && !status && json_get_flag(result, "changed") &&
	    json_get_flag(result, "applied"))
		return true;
	fprintf(stderr, "%s %s %s has changed nothing: %s\n", command, partition, host,
		result ? json_get_text(result, "error") : error.text);
	return false;
}

int main(int count, char **words)
{
	if (count <= FIRST_HOST) {
		fprintf(stderr, "usage: %s SOCKET PARTITION SECONDS HOST...\n", words[0]);
		return 2;
	}

	long long deadline = microseconds() + strtoll(words[DURATION], NULL, 10) * 1000000, began;
	for (int turn = 0, hosts = count - FIRST_HOST; (began = microseconds()) < deadline;
	     turn++) {
		if (!change(words[SOCKET],
			    turn / hosts % 2 ? "partitions remove" : "partitions add",
			    words[PARTITION], words[FIRST_HOST + turn % hosts]))
			return 1;
		printf("%lld\n", microseconds() - began);
	}
	return 0;
}
