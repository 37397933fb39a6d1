#include "commands/unfit.h"

#include "manager/health/reports.h"
#include "report/table.h"

void print_unfit(const struct cli_call *call, const json_t *result)
{
	const json_t *hosts = json_object_get(result, "unfit");
	struct table table = { 0 };

	if (json_get_flag(call->arguments, "hostlist")) {
		if (*json_get_text(result, "hostlist"))
			puts(json_get_text(result, "hostlist"));
		return;
	}
	if (json_array_size(hosts))
		table_headings(&table, "HOST", "KIND", "REASON");
	else
		print_line(stdout, TONE_GOOD, "No host is unfit, of the %lld that were checked.",
			   json_get_integer(result, "hosts_checked"));
	FOR_EACH_JSON (host, hosts) {
		FOR_EACH_JSON (reason, json_object_get(host, "reasons")) {
			table_cell(&table, "%s", json_get_text(host, "host"));
			table_cell(&table, "%s", json_get_text(reason, "kind"));
			table_cell(&table, "%s", json_get_text(reason, "text"));
		}
	}
	table_print(&table, stdout);
}

void serve_nodes_or_unfit(void *manager, struct command_call *call)
{
	(json_get_flag(call->arguments, "unfit") ? serve_unfit : serve_nodes)(manager, call);
}

/* A health check must be able to tell an unfit host from a manager that does not know. */
int run_nodes(struct cli_call *call)
{
	int status;

	if (!json_get_flag(call->arguments, "unfit"))
		return json_object_get(call->arguments, "hostlist") ||
				       json_object_get(call->arguments, "ignore")
			       ? cli_fail(call, CLI_USAGE,
					  "--hostlist and --ignore go with --unfit")
			       : cli_forward(call);

	json_t *result = cli_ask(call, "nodes", &status);
	if (!result)
		return CLI_USAGE;
	status = json_array_size(json_object_get(result, "unfit")) ? CLI_BAD : CLI_OK;
	cli_print(call, result);
	return status;
}
