/* The master's side of replication. */
#pragma once

#include "manager/mastership/mastership.h"

struct replica_source *replica_source_create(struct manager *manager);
void replica_source_destroy(struct replica_source *source);

void replica_source_set_digest(struct replica_source *source, uint64_t configuration);
bool replica_source_caught_up(const struct replica_source *source, uint64_t reader);
