/* The hosts that a command names. Members are stored by port GUID, so names are resolved once, by
 * what the last plan has made of them. */
#pragma once

#include "manager/commands/change.h"

struct named_port {
	uint64_t guid;
	bool on_its_word; /* it only claims the name, which is enough to take it out */
};

struct member_request {
	struct host_set hosts;
	bool grants; /* so only a name that can be believed will do, and it gets bound */
	VEC(struct named_port) ports; /* each once, present or not */
};

/* Reads the argument "host": names, patterns, GUIDs and groups of the policy. */
bool member_request_read(struct change *change, const struct policy *policy,
			 struct host_set *hosts);
/* Finds the ports of the request's hosts. The change is one of partitions_feature. */
bool member_request_resolve(struct change *change, struct member_request *request);

/* NULL unless the last plan has it. */
const struct port *planned_port(const struct manager *manager, uint64_t guid);
/* What it is known as, or NULL. */
const char *known_description(struct change *change, uint64_t guid);
/* For messages, present or not. */
struct name member_label(struct change *change, uint64_t guid);
