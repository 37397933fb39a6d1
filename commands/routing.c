/* Routing without a daemon: planning for a file, and auditing a live fabric. */
#include "commands/commands.h"
#include "commands/live.h"
#include "commands/planning.h"

const struct command routing_commands[] = {
	{ .name = "plan",
	  .summary = "route, verify and score a topology file, offline",
	  .details =
		  "Makes the plan that the daemon would make for the fabric in FILE, such as the "
		  "output of ibnetdiscover; - is standard input. It needs no daemon and no "
		  "adapter. Throughput is the mean share of line rate when each host sends to one "
		  "other: at random, or a fixed number of places on in the order of names.",
	  .arguments =
		  ARGUMENTS({ "file", .operand = REQUIRED },
			    { "config", "FILE", "plan with this configuration" },
			    { "routing", "ENGINE",
			      "auto, tree, general, updown or file; name several to compare them",
			      .repeats = true },
			    { "fail", "NODE[:PORT]",
			      "show what losing this node or cable would cost; may be repeated",
			      .repeats = true },
			    { "jobs", "FILE",
			      "show what these jobs gain from routes of their own; each line has "
			      "one job's hosts" },
			    { "html", "FILE", "write a map of the fabric as one web page" },
			    { "tables", "DIRECTORY",
			      "write the tables there, for ibdmchk and for OpenSM's file engine" }),
	  .run = IN_IBFM(run_plan),
	  .print = IN_IBFM(print_plan) },
	{ .name = "audit",
	  .summary = "verify and score a live fabric's tables, whoever manages it",
	  .details =
		  "Reads every switch's forwarding table and writes nothing. It needs no daemon. "
		  "It names a route that does not arrive and the ports of a credit loop, and "
		  "exits with 1 if there is either. It also shows what ibfm's own plan would gain, "
		  "and which switches route adaptively.",
	  .arguments =
		  ARGUMENTS({ "config", "FILE",
			      "score and compare with this configuration, and use its M_Keys" },
			    CLI_PORT_OPTIONS),
	  .run = IN_IBFM(run_audit),
	  .print = IN_IBFM(print_audit) },
	{ 0 },
};
