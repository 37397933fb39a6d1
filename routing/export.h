/* Tables as files for other programs. */
#pragma once

#include "base/error.h"
#include "fabric/subnet.h"

/* Writes into a directory, which it creates if need be:
 *	lfts                        for OpenSM's file engine, and for ours
 *	subnet.lst, fdbs, mcfdbs    for ibdmchk; the last is empty */
bool export_tables(const struct subnet *subnet, const char *directory, struct error *error);
