/* The installed InfiniBand headers, in the one order in which they compile.
 *
 * libibmad supplies field codecs (mad_get_field, mad_set_field) and constants in host order;
 * its RPC functions block and are never used. ib_types.h supplies structures, and its constants
 * are big-endian. This header is large: include it from .c files only. */
#pragma once

#include <infiniband/mad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>

#include <iba/ib_types.h>
