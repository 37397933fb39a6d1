#include "tests/perf/on_call.h"

#include "manager/health/past.h"
#include "manager/health/reports.h"

static void start_watched(struct rig_manager *manager)
{
	rig_start(manager);
	manager_add_feature(manager->manager, &events_feature);
	manager_add_feature(manager->manager, &past_feature);
	rig_wait_up(manager);
	rig_run(manager->rig, 3 * SECONDS);
}

struct rig *rig_watched(const char *topology, const char *config)
{
	struct rig *rig = rig_create(topology, 1);

	rig_write_config(rig_add_manager(rig, NULL), config ? config : "version: 1");
	if (config && strstr(config, "history"))
		rig->first->options.state_dir = test_path(".");
	start_watched(rig->first);
	return rig;
}

void restart_watched(struct rig_manager *manager)
{
	rig_kill(manager);
	start_watched(manager);
}

const char *verdict_of(struct rig_manager *manager)
{
	return json_get_text(rig_command(manager, "status", NULL), "verdict");
}

json_t *problems_of(struct rig_manager *manager)
{
	return json_object_get(rig_command(manager, "problems", NULL), "problems");
}

json_t *problem_of(struct rig_manager *manager, const char *kind)
{
	FOR_EACH_JSON (problem, problems_of(manager))
		if (!strcmp(json_get_text(problem, "kind"), kind))
			return problem;
	return NULL;
}

json_t *order(struct rig_manager *manager, enum command_status expected, const char *name,
	      const char *format, ...)
{
	char arguments[512];

	FORMAT_ARGUMENTS(arguments, format);
	return rig_command_expecting(manager, expected, name, arguments);
}
