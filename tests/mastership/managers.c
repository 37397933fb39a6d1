#include "tests/mastership/managers.h"

struct rig_manager *start_manager(struct rig *rig, const char *host, int priority)
{
	struct rig_manager *manager = rig_add_manager(rig, host);

	manager->options.priority = priority;
	rig_start(manager);
	return manager;
}

static bool replica_is_current(struct rig_manager *manager)
{
	json_t *status = manager_status(manager->manager);
	bool current = !strcmp(json_get_text(status, "replica"), "current");

	json_decref(status);
	return current;
}

struct rig_manager *start_standby(struct rig *rig, const char *host, int priority)
{
	struct rig_manager *manager = start_manager(rig, host, priority);

	RIG_UNTIL(rig, has_role(manager, ROLE_STANDBY) && replica_is_current(manager));
	rig_run(rig, SECONDS); /* until the master knows that too */
	return manager;
}

struct rig *rig_with_master(int priority)
{
	struct rig *rig = rig_create(SMALL_TREE, 0);

	rig_wait_up(start_manager(rig, "h0", priority));
	return rig;
}

const char *status_text(struct rig_manager *manager)
{
	return rig_text(manager->rig, rig_command(manager, "status", NULL));
}

bool has_role(const struct rig_manager *manager, enum manager_role role)
{
	return manager->manager && manager->manager->role == role;
}

void fall_silent(struct rig_manager *manager)
{
	mad_engine_handle(manager->manager->engine, UMAD_CLASS_SUBN_LID_ROUTED,
			  UMAD_SM_ATTR_SM_INFO, NULL, NULL);
}
