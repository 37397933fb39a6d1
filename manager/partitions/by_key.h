/* Partitions as clouds' tools know them: by P_Key. */
#pragma once

#include "fabric/names.h"
#include "manager/partitions/edit.h"

/* They differ in whether they may use the disk's reserve. */
extern const struct change_type grant_by_key_change, revoke_by_key_change;

/* Of a partition that they make. */
struct name name_by_key(uint16_t pkey);
