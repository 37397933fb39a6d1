/* Asking a node for what it need not know. Each such Get is sent once: the engine takes a repeated
 * SMP for a sign of a dead link or a wrong M_Key, and would act on that. */
#pragma once

#include "sm/sm.h"

/* The end port by which a node is asked, or NULL if it has no link. */
const struct port *ask_port(const struct fabric *fabric, const struct node *node);
/* A Get for sm_submit, which waits as long as the node advertises. */
struct mad_request ask_once(uint16_t attribute, uint32_t modifier, mad_done_fn *done,
			    void *context);
