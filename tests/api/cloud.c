#include "tests/api/cloud.h"

#include "manager/api/tokens.h"
#include "tests/mastership/managers.h"

#include <inttypes.h>
#include <sys/stat.h>

struct cloud *cloud_create(const char *yaml)
{
	struct cloud *cloud = NEW(struct cloud);
	char text[64];

	chmod(test_file("m.key", "0x5ec2e71\n"), 0600);
	chmod(test_file("sm.key", "0x5ec2e72\n"), 0600);
	chmod(test_file("sa.key", "0x5ec2e73\n"), 0600);
	*cloud = (struct cloud){ cluster_create(yaml, 0), .certificate = "" };
	cloud->address = cloud->rig->first;
	cloud->address->options.priority = 9;
	rig_start(cloud->address);
	rig_wait_up(cloud->address);
	for (enum caller role = CALLER_READ; role <= CALLER_ADMIN; role++) {
		snprintf(text, sizeof(text), "{'name': 'the-%s', 'role': '%s'}", role_name(role),
			 role_name(role));
		cloud->tokens[role - CALLER_READ] = json_get_text(
			rig_command(cloud->address, "api tokens create", text), "token");
	}
	cloud_be(cloud, CALLER_TENANTS);
	return cloud;
}

struct cloud *cloud_up(const char *more_yaml)
{
	SCRATCH char *yaml = xasprintf(KEYS "%s", more_yaml);
	struct cloud *cloud = cloud_create(yaml);

	rig_command(cloud->address, "partitions isolate", "{'wait': true}");
	return cloud;
}

struct rig_manager *cloud_add_standby(struct cloud *cloud, const char *yaml)
{
	struct rig_manager *standby = rig_add_manager(cloud->rig, "h6");

	rig_write_config(standby, yaml);
	rig_start(standby);
	RIG_UNTIL(cloud->rig, has_role(standby, ROLE_STANDBY));
	rig_run(cloud->rig, 3 * SECONDS);
	return standby;
}

void cloud_destroy(struct cloud *cloud)
{
	rig_destroy(cloud->rig);
	free(cloud->answer.body);
	free(cloud);
}

void cloud_be(struct cloud *cloud, enum caller role)
{
	snprintf(cloud->authorization, sizeof(cloud->authorization), "Basic %s",
		 cloud->tokens[role - CALLER_READ]);
}

const char *cloud_text(const struct cloud *cloud, const char *text)
{
	static char out[4096];
	char *at = out, host[8];

	for (; *text; text++) {
		if (sscanf(text, "<%7[^>]>", host) != 1) {
			*at++ = *text == '\'' ? '"' : *text;
			continue;
		}
		at += sprintf(at, "%016" PRIx64,
			      fabric_port(cloud->rig->fabric, rig_port(cloud->rig, host))->guid);
		text += strlen(host) + 1;
	}
	*at = '\0';
	return out;
}

static void take_answer(void *context, struct api_answer answer)
{
	struct cloud *cloud = context;

	free(cloud->answer.body);
	cloud->answer = answer;
	cloud->waits = false;
}

void cloud_send(struct cloud *cloud, const char *method, const char *path, const char *body)
{
	SCRATCH char *address = xstrdup(cloud_text(cloud, path));
	json_auto_t *pairs = json_array();
	char *rest = address, *pair;

	strsep(&rest, "?");
	while ((pair = strsep(&rest, "&"))) {
		const char *name = strsep(&pair, "=");

		json_array_append_new(pairs, json_pack("[ss]", name, pair ? pair : ""));
	}

	SCRATCH char *query = json_dumps(pairs, 0);
	body = cloud_text(cloud, body ? body : "");
	cloud->waits = true;
	api_serve(cloud->address->manager,
		  api_request_pack(&(struct api_request){ method, address, query,
							  cloud->authorization, cloud->certificate,
							  "192.0.2.1", body, strlen(body) }),
		  take_answer, cloud);
}

unsigned cloud_ask(struct cloud *cloud, const char *method, const char *path, const char *body)
{
	cloud_send(cloud, method, path, body);
	RIG_UNTIL(cloud->rig, !cloud->waits);
	return cloud->answer.code;
}
