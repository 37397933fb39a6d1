#include "manager/health/findings.h"

#include "manager/commands/dispatch.h"
#include "manager/health/problems.h"

#include <inttypes.h>

/* The command refuses what would cut anyone off. */
static void drain(struct manager *manager, const struct finding *finding)
{
	manager_order(
		manager, "drain",
		json_pack("{so ss}", "place",
			  json_sprintf("0x%016" PRIx64 ":%u", finding->node_guid, finding->port),
			  "reason", "too many errors"),
		"ibfmd", "a link with errors was not drained");
}

void findings_drain(struct manager *manager, const struct assessment *assessment)
{
	unsigned drained = assessment->links_drained, budget = manager->policy->health.drain_budget;

	VEC_FOREACH (finding, &assessment->findings) {
		if (!budget || manager->role != ROLE_MASTER || finding->severity != LOG_LEVEL_ERROR)
			return;
		if (finding->trouble != TROUBLE_LINK_ERRORS || !finding->is_news ||
		    !finding->text || !finding->between_switches ||
		    (fabric_port(assessment->census->fabric, finding->index)->avoid &
		     AVOID_DRAINED))
			continue;
		if (drained++ < budget)
			drain(manager, finding);
		else
			log_warning("not drained, since the budget of %u is spent: %s", budget,
				    finding->text);
	}
}

void findings_tell(struct manager *manager, const struct assessment *assessment)
{
	unsigned untold[TROUBLES] = { 0 };

	VEC_FOREACH (finding, &assessment->findings) {
		struct event event = { finding->severity, trouble_kind(finding->trouble),
				       finding->node_guid, finding->port, finding->peer_guid };

		if (finding->is_news && finding->text)
			event_emit(&manager->events, event, "%s", finding->text);
		else
			untold[finding->trouble] += finding->is_news;
	}
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (untold[trouble])
			event_emit(&manager->events,
				   (struct event){ LOG_LEVEL_WARNING, trouble_kind(trouble) },
				   "and %u more of the kind %s", untold[trouble],
				   trouble_kind(trouble));
}

static void add_finding(json_t *status, const struct finding *finding)
{
	json_t *problem = status_add_problem(status, finding->severity,
					     trouble_kind(finding->trouble), "%s", finding->text);

	problem_place(problem, finding->node_guid, finding->port);
	json_object_update_new(
		problem,
		json_pack("{so* so* so* so* so*}", "peer_guid",
			  finding->peer_guid ? json_guid(finding->peer_guid) : NULL, "peer_port",
			  finding->peer_port ? json_integer(finding->peer_port) : NULL, "hosts",
			  finding->hosts && *finding->hosts ? json_string(finding->hosts) : NULL,
			  "extent", finding->extent ? json_integer(finding->extent) : NULL, "last",
			  finding->last ? json_integer(finding->last / SECONDS) : NULL));
}

void findings_add_problems(const struct assessment *assessment, json_t *status)
{
	enum log_level worst_unlisted[TROUBLES] = { 0 };

	VEC_FOREACH (finding, &assessment->findings)
		if (finding->is_listed)
			add_finding(status, finding);
		else if (!finding->is_part)
			worst_unlisted[finding->trouble] =
				MAX(worst_unlisted[finding->trouble], finding->severity);
	for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
		if (assessment->unlisted[trouble])
			status_add_rest(status, worst_unlisted[trouble], trouble_kind(trouble),
					assessment->unlisted[trouble]);
	if (assessment->unanswered)
		json_object_update_new(
			status_add_problem(status, LOG_LEVEL_WARNING, "counters-unanswered",
					   "the counters of %s are not known: no answer came",
					   assessment->unanswered),
			json_pack("{sb ss si}", "unknown", true, "hosts",
				  assessment->unanswered_hosts, "extent",
				  assessment->nodes_unanswered));
}
