#include "manager/maintenance/maintenance.h"

#include "manager/maintenance/damping.h"
#include "manager/maintenance/freeze.h"

void serve_maintenance(void *manager, struct command_call *call)
{
	command_reply(call, json_pack("{so? so so so}", "freeze", freeze_json(manager), "drains",
				      drains_list(manager), "flapping_links", damping_list(manager),
				      "replacements", replacements_list(manager)));
}
