/* The congestion control class on the wire: attributes, and where their fields lie. */
#pragma once

#include "base/bytes.h"
#include "policy/congestion.h"

enum { CC_CLASS = 0x21, CC_CLASS_VERSION = 2 };

enum cc_attribute {
	CC_CLASS_PORT_INFO = 0x01,
	CC_INFO = 0x11,
	CC_KEY_INFO = 0x12,
	CC_LOG = 0x13,
	CC_SWITCH_SETTING = 0x14,
	CC_SENDER_SETTING = 0x16, /* CACongestionSetting */
	CC_TABLE = 0x17,
};

enum { CC_INFO_TABLE_BLOCKS = 2, CC_INFO_RESERVED = 4 };

enum { CC_KEY_AT = 0, CC_KEY_PROTECT = 8, CC_KEY_LEASE = 10 };

enum {
	CC_SWITCH_CONTROL = 0, /* enum cc_switch_control, in 32 bits */
	CC_SWITCH_VICTIM_MASK = 4,
	CC_SWITCH_CREDIT_MASK = 36,
	CC_SWITCH_THRESHOLD = 68, /* the upper four bits */
	CC_SWITCH_PACKET_SIZE = 69,
	CC_SWITCH_STARVATION_THRESHOLD = 70, /* likewise */
	CC_SWITCH_RETURN_DELAY = 72,
	CC_SWITCH_MARKING_RATE = 74,
	CC_SWITCH_BYTES = 76,
};

/* Which fields of a Set the switch takes. */
enum cc_switch_control {
	CC_SETS_VICTIM_MASK = 1,
	CC_SETS_CREDIT_MASK = 2,
	CC_SETS_THRESHOLD = 4, /* and the packet size */
	CC_SETS_STARVATION = 8,
	CC_SETS_MARKING_RATE = 16,
	CC_SETS_ALL = 31,
};

enum {
	CC_SENDER_PORT_CONTROL = 0, /* bit 0: one index for each SL, not for each queue pair */
	CC_SENDER_LEVELS = 2,	    /* bit n: the entry of SL n counts */
	CC_SENDER_ENTRIES = 4,
	CC_SENDER_BYTES = 132,

	CC_ENTRY_TIMER = 0,
	CC_ENTRY_INCREASE = 2,
	CC_ENTRY_TRIGGER = 3,
	CC_ENTRY_MINIMUM = 4,
	CC_ENTRY_USED_BYTES = 5,
	CC_ENTRY_BYTES = 8,

	CC_TIMER_NANOSECONDS = 1024,
};

enum { CC_TABLE_LIMIT = 0, CC_TABLE_ENTRIES = 4, CC_TABLE_BYTES = 132 };

static inline unsigned cc_entry_offset(unsigned sl)
{
	return CC_SENDER_ENTRIES + sl * CC_ENTRY_BYTES;
}
