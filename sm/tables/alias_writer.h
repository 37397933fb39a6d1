/* Writes alias GUIDs into ports' GUIDInfo. Each block is read first, so that entries which another
 * manager has set stay, and a block that is right is not written. */
#pragma once

#include "sm/sm.h"

/* For one term as master. */
struct alias_writer *alias_writer_create(struct sm *sm, struct mad_engine *engine,
					 struct clock *clock);
void alias_writer_destroy(struct alias_writer *writer);

/* Wants an entry of an end port to hold `guid`, or with 0 to be empty. */
void alias_writer_set(struct alias_writer *writer, const struct fabric *fabric,
		      const struct port *end, unsigned index, uint64_t guid);
/* Forgets ports that are gone, and checks those again that may have restarted. */
void alias_writer_follow(struct alias_writer *writer, const struct fabric *fabric);
