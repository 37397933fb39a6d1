/* Set and Delete of an MCMemberRecord: joining a group, which may create it, and leaving. */
#pragma once

#include "sa/query.h"

void member_join(struct query *query);
void member_leave(struct query *query);
