/* The subnet's managers, and passing the role between them. */
#include "commands/commands.h"
#include "manager/mastership/meeting.h"
#include "manager/mastership/outlook.h"
#include "report/table.h"

static void add_note(json_t *notes, bool applies, const char *note)
{
	if (applies)
		json_array_append_new(notes, json_string(note));
}

static void print_managers(UNUSED const struct cli_call *call, const json_t *result)
{
	json_t *managers = json_deep_copy(json_object_get(result, "managers"));

	FOR_EACH_JSON (manager, managers) {
		json_t *notes = json_array();

		add_note(notes, json_get_flag(manager, "self"), "this one");
		add_note(notes, !json_get_flag(manager, "answers"), "does not answer");
		add_note(notes, !json_get_flag(manager, "same_key"), "ANOTHER SM_KEY");
		add_note(notes, json_get_flag(manager, "up_to_date"), "up to date");
		json_object_set_new(manager, "notes", notes);
	}
	print_json_table(stdout, managers, "name", "guid", "lid", "role", "priority", "software",
			 "notes");
	json_decref(managers);
}

static void print_handover(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *master = json_object_get(result, "master"),
		     *successor = json_object_get(result, "successor");

	if (master)
		print_line(stdout, TONE_PLAIN,
			   "%s (%s) is master now. This one takes over only if no other can.",
			   json_get_text(master, "name"), json_get_text(master, "guid"));
	else if (successor)
		print_line(stdout, TONE_PLAIN, "The successor is %s (%s).",
			   json_get_text(successor, "name"), json_get_text(successor, "guid"));
	else if (!json_get_flag(result, "dry_run"))
		puts("This manager takes part in the election as usual.");
}

static void print_preview(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *examples = json_object_get(result, "examples");

	print_json_members(stdout, result, "examples");
	if (json_array_size(examples)) {
		putchar('\n');
		print_json_table(stdout, examples, "port", "change");
	}
}

static void print_conflicts(UNUSED const struct cli_call *call, const json_t *result)
{
	const json_t *conflicts = json_object_get(result, "conflicts");

	FOR_EACH_JSON (conflict, conflicts)
		print_line(stdout, TONE_BAD, "%s", json_get_text(conflict, "text"));
	if (!json_array_size(conflicts))
		print_line(stdout, TONE_GOOD, "No conflicts.");
	FOR_EACH_JSON (guid, json_object_get(result, "managers_away"))
		print_line(stdout, TONE_PLAIN, "The manager of port %s is away.",
			   json_string_value(guid));
}

static void print_settled(UNUSED const struct cli_call *call, const json_t *result)
{
	print_line(stdout, TONE_PLAIN, "Conflicts to settle: %zu. Managers to forget: %zu.",
		   json_array_size(json_object_get(result, "settled")),
		   json_array_size(json_object_get(result, "forgot")));
}

const struct command mastership_commands[] = {
	{ .name = "managers",
	  .summary = "list the subnet's managers, with role and priority",
	  .serve = serve_managers,
	  .print = print_managers },
	{ .name = "handover",
	  .summary = "pass the master's role to a standby, for maintenance",
	  .details = "Without NODE, the role goes to the best standby. This manager then\n"
		     "takes over only if no other can, until --end or a restart.\n"
		     "While tenants are isolated, a standby that does not hold the state gets the "
		     "role\n"
		     "only as NODE, or if mastership.allow lists it.",
	  .arguments = ARGUMENTS(
		  { "node", .type = ARGUMENT_NODE, .operand = OPTIONAL },
		  { "end",
		    .help = "stand by as usual again; a higher priority gets the role back" }),
	  .change = &handover_change,
	  .waits = true,
	  .while_frozen = true,
	  .timeout = 40,
	  .print = print_handover },
	{ .name = "conflicts",
	  .summary = "list what two managers changed in different ways while they were apart",
	  .details = "What grants less access is in force. Change whatever should be otherwise, "
		     "and then\nrun `ibfm conflicts settle`.",
	  .serve = serve_conflicts,
	  .print = print_conflicts },
	{ .name = "conflicts settle",
	  .summary = "accept what is in force, and clear the conflicts",
	  .arguments =
		  ARGUMENTS({ "forget_managers", .help = "also give up on managers that are away, "
							 "and grant the keys withheld for them" }),
	  .needs = NEEDS_MASTER,
	  .feature = &meeting_feature,
	  .change = &settle_change,
	  .timeout = 30,
	  .print = print_settled },
	{ .name = "preview",
	  .summary = "show what this standby or observer would change on taking over",
	  .details =
		  "It reads every forwarding table, plans as a master would, and writes nothing.",
	  .audience = FOR_NO_OTHERS,
	  .feature = &outlook_feature,
	  .serve = serve_preview,
	  .print = print_preview },
	{ 0 },
};
