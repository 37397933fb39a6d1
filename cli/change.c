/* The result of a change as text: what all changes have in common, around the command's own. */
#include "cli/parse.h"
#include "report/table.h"

enum { CHANGES_SHOWN = 200, NAMED_IN_ERROR = 4 };

void cli_print_changes(const json_t *result, const char *kind, const char *title,
		       const char *const *columns)
{
	const json_t *rows = json_object_get(result, kind);
	/* A list that the daemon may have cut short has its full length in "counts". */
	json_int_t count = MAX(json_get_integer(json_object_get(result, "counts"), kind),
			       (json_int_t)json_array_size(rows));
	json_auto_t *shown = json_array();

	print_line(stdout, count ? TONE_WARNING : TONE_PLAIN, "%s: %lld", title, count);
	for (json_int_t i = 0; i < MIN(count, CHANGES_SHOWN); i++)
		json_array_append(shown, json_array_get(rows, i));
	if (count)
		print_json_columns(stdout, shown, columns);
	if (count > CHANGES_SHOWN)
		print_line(stdout, TONE_PLAIN, "and %lld more; see --json", count - CHANGES_SHOWN);
}

static void print_effects(const json_t *result)
{
	const char *const *of_partitions =
		CHOICES("description", "port", "partition", "before", "after");

	cli_print_changes(result, "memberships", "Memberships gained, lost or changed",
			  of_partitions);
	cli_print_changes(result, "index_moves", "P_Key indices that move", of_partitions);
	cli_print_changes(result, "lid_changes", "LIDs that change",
			  CHOICES("description", "port", "before", "after"));
	cli_print_changes(result, "link_restarts", "Links that go down and up",
			  CHOICES("description", "port", "reason"));
	print_line(stdout, TONE_PLAIN, "Routes that move: %lld (engine %s)",
		   json_get_integer(result, "routes_moved"), json_get_text(result, "engine"));
}

void cli_print_change(const struct cli_call *call, const json_t *result)
{
	bool failed = json_object_get(result, "error");

	if (json_object_get(result, "counts"))
		print_effects(result);
	if (!failed)
		call->command->print(call, result);
	else if (json_array_size(json_object_get(result, "behind")) > NAMED_IN_ERROR)
		cli_print_changes(result, "behind", "Ports that are behind",
				  CHOICES("description", "port", "guid"));
	if (json_get_flag(result, "dry_run"))
		print_line(stdout, TONE_GOOD, "Dry run: nothing was changed.");
	else if (!failed && json_get_flag(call->arguments, "no_wait") &&
		 json_object_get(result, "change"))
		print_line(stdout, TONE_PLAIN,
			   "Change %lld is accepted; `ibfm status` shows how far the changes have "
			   "come.",
			   json_get_integer(result, "change"));
	if (json_object_get(result, "confirm_seconds"))
		print_line(stdout, TONE_WARNING,
			   "Run `ibfm confirm` within %lld s, or it is rolled back.",
			   json_get_integer(result, "confirm_seconds"));
}
