/* Who a node says it is, and its place in the model. */
#pragma once

#include "sm/state.h"

struct identity {
	uint64_t guid, port_guid;
	uint8_t type, port_count, arrival_port;
	void *node_info;
};

/* Returns false for a NodeInfo that makes no sense. `who` points into it. */
bool identity_read(const uint8_t *node_info, struct identity *who);
/* The port that is present and answers to the same name as `who`, or NO_INDEX. */
uint32_t identity_holder(const struct sm *sm, const struct identity *who);
/* The agent of a node that is not present, created if need be. */
struct agent *identity_admit(struct sm *sm, const struct identity *who);
/* Asks the local port who it is, unless that is known. Discovery starts from the answer. */
void identity_seek_root(struct sm *sm);
