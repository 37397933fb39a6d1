/* Names the ports and functions that are not set up, once as an event and then in the status. */
#include "fabric/names.h"
#include "sm/virtual/internal.h"

#include <inttypes.h>

enum { LOG_BURST = 100 };

#define LOG_INTERVAL (1 * SECONDS)

static struct sm_problem problem_at_carrier(const struct carrier *carrier, const char *kind)
{
	return (struct sm_problem){ kind, live_node(carrier->sm, carrier->port)->guid,
				    live_port(carrier->sm, carrier->port)->number,
				    .is_warning = true };
}

static struct name label_of(const struct sm *sm, uint32_t port)
{
	return port_label(sm->live, live_port(sm, port));
}

static struct sm_problem carrier_problem(const struct carrier *carrier)
{
	static const struct {
		const char *what, *outcome;
	} texts[] = {
		[CARRIER_LEFT_ON] = { "has virtualization left on",
				      "set virtual-ports.enabled, or virtual-ports.switch-off" },
		[CARRIER_REVISION] = { "has an unknown kind of virtualization",
				       "its virtual ports are left alone" },
		[CARRIER_UNREADABLE] = { "does not show its virtual ports", "it is tried again" },
		[CARRIER_CONTRADICTS] = { "contradicts itself about its virtual ports",
					  "nothing is written to them" },
		[CARRIER_PUT_BACK] = { "is put back to no virtualization",
				       "`ibfm reload` tries it again" },
	};
	struct sm_problem problem = problem_at_carrier(carrier, "virtualization");

	snprintf(problem.text, sizeof(problem.text), "%s %s: %s; %s",
		 label_of(carrier->sm, carrier->port).text, texts[carrier->trouble].what,
		 carrier->cause, texts[carrier->trouble].outcome);
	return problem;
}

static struct sm_problem function_problem(const struct function *function)
{
	static const char *const texts[] = {
		[FUNCTION_NO_GUID] =
			"has no GUID, and is left out until the hypervisor gives it one",
		[FUNCTION_GUID_TAKEN] = "has the GUID of a physical port or node, and is left out",
		[FUNCTION_WAITS] = "waits until its GUID is given up by ",
		[FUNCTION_NO_TABLE] = "shows no usable P_Key table, and is left out",
		[FUNCTION_REFUSES] = "does not take its P_Keys, LID or state; it is tried again",
	};
	const struct sm *sm = function->carrier->sm;
	struct sm_problem problem = problem_at_carrier(function->carrier, "virtual-port");
	uint32_t holder = function->trouble == FUNCTION_WAITS
				  ? map_get(&sm->virtual->port_by_guid, vport_guid(function->info))
				  : NO_INDEX;

	snprintf(problem.text, sizeof(problem.text), "vport %u (0x%016" PRIx64 ") of %s %s%s",
		 function->index, vport_guid(function->info),
		 label_of(sm, function->carrier->port).text, texts[function->trouble],
		 holder != NO_INDEX		       ? label_of(sm, holder).text
		 : function->trouble == FUNCTION_WAITS ? "another"
						       : "");
	return problem;
}

static void announce(struct sm *sm, struct sm_problem problem)
{
	if (rate_limit_allows(&sm->virtual->log_limit, clock_now(sm->clock), LOG_INTERVAL,
			      LOG_BURST))
		announce_shortfall(sm, &problem);
}

void function_blame(struct function *function, enum function_trouble trouble)
{
	bool is_news = trouble && trouble != function->trouble;

	function->trouble = trouble;
	if (is_news)
		announce(function->carrier->sm, function_problem(function));
}

void carrier_blame(struct carrier *carrier, enum carrier_trouble trouble)
{
	bool is_news = trouble && trouble != carrier->trouble;

	carrier->trouble = trouble;
	if (is_news)
		announce(carrier->sm, carrier_problem(carrier));
}

void carrier_put_back(struct carrier *carrier)
{
	carrier->closing = carrier->due = true;
	carrier->failures = 0;
	carrier->read_again_at = 0;
	carrier_blame(carrier, CARRIER_PUT_BACK);
}

/* The first of a port's functions stands for the others. */
void virtual_each_shortfall(const struct sm *sm, sm_problem_fn *visit, void *context)
{
	VEC_FOREACH (each, &sm->virtual->carriers) {
		struct sm_problem problem;
		unsigned count = 0;

		if ((*each)->trouble) {
			problem = carrier_problem(*each);
			visit(context, &problem);
		}
		VEC_FOREACH (function, &(*each)->functions)
			if ((*function)->trouble && !count++)
				problem = function_problem(*function);
		if (count > 1)
			snprintf(strchr(problem.text, '\0'),
				 sizeof(problem.text) - strlen(problem.text),
				 "; %u more of that port's are not set up", count - 1);
		if (count)
			visit(context, &problem);
	}
}
