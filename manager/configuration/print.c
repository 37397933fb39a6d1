/* The configuration in force, as YAML that reads back. Keys appear only as the names of their
 * files. */
#include "conf/conf.h"
#include "manager/commands/report_job.h"
#include "manager/configuration/configuration.h"
#include "manager/partitions/partitions.h"

static json_t *print_policy(struct report *report)
{
	bool with_defaults = json_get_flag(report->call->arguments, "defaults");
	SCRATCH char *yaml = conf_print(report->policy, with_defaults);
	json_t *result = json_pack("{ss so s[]}", "yaml", yaml, "config",
				   conf_print_json(report->policy, with_defaults), "warnings");

	if (report->policy->fallback_reason)
		json_array_append_new(json_object_get(result, "warnings"),
				      json_string("this is the last good configuration, not the "
						  "file's; see `ibfm status`"));
	return result;
}

void serve_config(void *state, struct command_call *call)
{
	struct manager *manager = state;
	const struct policy *deciding = rules_policy(&manager_partitions(manager)->rules);
	struct policy *policy = policy_derive(manager->policy);

	if (deciding != manager->policy && deciding->partitions.items) {
		policy->partitioning = deciding->partitioning;
		policy->partitions = partition_list_copy(&deciding->partitions, &policy->arena);
	}
	if (manager->options.priority >= 0)
		policy->mastership.priority = manager->options.priority;
	if (manager->options.engine) {
		policy->routing.engines = (text_list){
			arena_memdup(&policy->arena, &manager->options.engine, sizeof(char *)), 1
		};
		if (strcmp(manager->options.engine, "file") != 0)
			policy->routing.tables.path = NULL;
	}
	report_later(manager, (struct report){ call, print_policy, .policy = policy });
}
