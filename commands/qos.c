/* Traffic classes need no state in the manager: the plan has their tables, and the SA applies their
 * rules. These commands only answer questions about them. */
#include "commands/commands.h"
#include "commands/offline.h"
#include "manager/commands/report_job.h"
#include "manager/traffic/qos_report.h"

static json_t *report_offline(UNUSED const struct cli_call *call, const struct subnet *subnet,
			      const struct policy *policy, UNUSED struct error *error)
{
	return qos_report(subnet ? subnet->fabric : NULL, policy);
}

static json_t *build_report(struct report *report)
{
	return qos_report(report->subnet->fabric, report->policy);
}

static void serve_qos(void *manager, struct command_call *call)
{
	report_later(manager, (struct report){ call, build_report });
}

static int run_qos(struct cli_call *call)
{
	return offline_is_wanted(call) ? offline_run(call, cli_text(call, "from"), report_offline)
				       : cli_forward(call);
}

static struct name limits_text(const json_t *owner)
{
	const json_t *limits = json_object_get(owner, "limits");
	struct name out = { "" };
	FILE *text = allocated(fmemopen(out.text, sizeof(out.text), "w"));

	if (json_get_integer(limits, "mtu"))
		fprintf(text, "MTU %d", (int)json_get_integer(limits, "mtu"));
	if (json_get_number(limits, "rate_gbps"))
		fprintf(text, "%s%gGb/s", ftell(text) ? ", " : "",
			json_get_number(limits, "rate_gbps"));
	if (json_get_number(limits, "lifetime_seconds"))
		fprintf(text, "%slifetime %.3gs", ftell(text) ? ", " : "",
			json_get_number(limits, "lifetime_seconds"));
	if (!ftell(text))
		fputc('-', text);
	fclose(text);
	return out;
}

static void real_share_cell(struct table *table, const json_t *class)
{
	bool merged = json_get_flag(class, "shares_vl");

	table_toned_cell(table, merged ? TONE_WARNING : TONE_PLAIN, "%s%.1f%%",
			 merged ? "part of " : "", json_get_number(class, "real_share"));
}

static void add_class_rows(struct table *table, const json_t *class, bool is_default)
{
	const json_t *rules = json_object_get(class, "rules");
	size_t row = 0;

	table_cell(table, "%s", json_get_text(class, "name"));
	table_json_cell(table, json_object_get(class, "sl"));
	table_json_cell(table, json_object_get(class, "vl"));
	if (json_is_real(json_object_get(class, "share")))
		table_cell(table, "%g%%", json_get_number(class, "share"));
	else
		table_cell(table, "%s", json_get_flag(class, "priority") ? "priority" : "-");
	real_share_cell(table, class);
	table_cell(table, "%s", limits_text(class).text);
	if (!json_array_size(rules))
		table_cell(table, "%s", is_default ? "everything else" : "-");
	for (; row < json_array_size(rules); row++) {
		for (unsigned column = 1; row && column < table->columns; column++)
			table_cell(table, "%s", "");
		table_cell(table, "%s", json_get_text(json_array_get(rules, row), "match"));
	}
}

/* Ports on which the classes fare otherwise than on most. */
static void print_exception(const json_t *group)
{
	struct table table = { .indent = 2 };

	putchar('\n');
	print_line(stdout, TONE_PLAIN,
		   "On %d %s ports with %d VLs, such as %s:", (int)json_get_integer(group, "count"),
		   json_get_text(group, "kind"), (int)json_get_integer(group, "vls"),
		   json_get_text(group, "example"));
	table_headings(&table, "CLASS", ">VL", ">REAL SHARE");
	FOR_EACH_JSON (class, json_object_get(group, "classes")) {
		table_cell(&table, "%s", json_get_text(class, "name"));
		table_json_cell(&table, json_object_get(class, "vl"));
		real_share_cell(&table, class);
	}
	table_print(&table, stdout);
}

static void print_weak_priority(const json_t *result)
{
	json_int_t ports = 0;
	bool has_priority = false;

	FOR_EACH_JSON (class, json_object_get(result, "classes"))
		has_priority |= json_get_flag(class, "priority");
	FOR_EACH_JSON (group, json_object_get(result, "ports"))
		ports += json_get_flag(group, "strict_priority") ? 0
								 : json_get_integer(group, "count");
	if (has_priority && ports)
		printf("\n%lld switch ports cannot give strict priority; it gets the real share "
		       "there.\n",
		       ports);
}

static void print_qos(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *groups = json_object_get(result, "ports"), *most = json_array_get(groups, 0);
	struct table table = { 0 };
	json_t *item;
	size_t i;

	if (!most) {
		puts("There are no traffic classes, so the ports keep the tables that they have.");
		return;
	}
	table_headings(&table, "CLASS", ">SL", ">VL", ">SHARE", ">REAL SHARE", "LIMITS", "MATCH");
	json_array_foreach (json_object_get(result, "classes"), i, item)
		add_class_rows(&table, item, !i);
	table_print(&table, stdout);
	printf("\nReal shares are for packets of %d bytes, on ports with %d VLs.\n",
	       (int)json_get_integer(most, "mtu"), (int)json_get_integer(most, "vls"));
	json_array_foreach (groups, i, item)
		if (!json_equal(json_object_get(item, "classes"), json_object_get(most, "classes")))
			print_exception(item);
	print_weak_priority(result);
}

static json_t *explain_offline(const struct cli_call *call, const struct subnet *subnet,
			       const struct policy *policy, struct error *error)
{
	return qos_explain(subnet, policy, &policy->partitions, call->arguments, error);
}

static void serve_explanation(void *state, struct command_call *call)
{
	const struct manager *manager = state;
	struct error error;
	json_t *result = qos_explain(manager->published, manager->policy,
				     manager->plan ? &manager->plan->partitions->in_force
						   : &manager->policy->partitions,
				     call->arguments, &error);

	if (result)
		command_reply(call, result);
	else
		command_fail(call, COMMAND_MISUSED, "%s", error.text);
}

static int run_explain(struct cli_call *call)
{
	return offline_or_forward(call, explain_offline);
}

static void print_explanation(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *rule = json_object_get(result, "rule");
	const char *service = json_get_text(result, "service_id");
	struct table table = { .columns = 2 };

	table_cell(&table, "From");
	table_cell(&table, "%s", json_get_text(result, "source"));
	table_cell(&table, "To");
	table_cell(&table, "%s", json_get_text(result, "destination"));
	table_cell(&table, "Asks for");
	table_cell(&table, "%s%s in partition %s", *service ? "service " : "no service", service,
		   json_get_text(result, "pkey"));
	table_cell(&table, "Class");
	table_cell(&table, "%s", json_get_text(result, "class"));
	table_cell(&table, "Because");
	if (json_is_object(rule))
		table_cell(&table, "the rule \"%s\" at %s:%d is the first that matches",
			   json_get_text(rule, "match"), json_get_text(rule, "file"),
			   (int)json_get_integer(rule, "line"));
	else
		table_cell(&table, "no rule matches%s",
			   strcmp(json_get_text(result, "decided_by"), "partition")
				   ? ""
				   : ", and the partition has an SL of its own");
	table_cell(&table, "SL");
	table_json_cell(&table, json_object_get(result, "sl"));
	table_cell(&table, "VL at the source");
	table_json_cell(&table, json_object_get(result, "vl"));
	table_cell(&table, "Limits");
	table_cell(&table, "%s", limits_text(result).text);
	table_print(&table, stdout);
	if (*json_get_text(result, "no_path"))
		print_line(stdout, TONE_BAD, "There is no path: %s.",
			   json_get_text(result, "no_path"));
}

const struct command qos_commands[] = {
	{ .name = "qos",
	  .summary = "show the traffic classes, with their SL, VL and real share",
	  .details = "The real share is what the port's arbiter gives a class while all are busy. "
		     "With --config alone, it is shown for a port with 8 VLs and 8 table entries.",
	  .arguments = ARGUMENTS(OFFLINE_OPTIONS),
	  .needs = NEEDS_FABRIC,
	  .serve = serve_qos,
	  .run = IN_IBFM(run_qos),
	  .print = print_qos },
	{ .name = "qos explain",
	  .summary = "name the rule that decides the class of some traffic",
	  .arguments = ARGUMENTS(
		  { "source", .type = ARGUMENT_NODE, .operand = REQUIRED },
		  { "destination", .type = ARGUMENT_NODE, .operand = REQUIRED },
		  { "service", "SERVICE",
		    "a protocol such as nfs-rdma, a port such as tcp:4420, or a service ID" },
		  { "partition", "PARTITION",
		    "a name or P_Key (default: the first that both share)" },
		  { "traffic_class", "N", "the type of service, or IPv6 traffic class",
		    ARGUMENT_INTEGER },
		  OFFLINE_OPTIONS),
	  .needs = NEEDS_FABRIC,
	  .serve = serve_explanation,
	  .run = IN_IBFM(run_explain),
	  .print = print_explanation },
	{ 0 },
};
