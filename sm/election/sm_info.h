/* SMInfo: what subnet managers tell each other about themselves.
 *
 * The attribute fills 21 of an SMP's 64 bytes. ibfm signs the unused rest, which others ignore, so
 * that its own kind can be recognised without sending a stranger anything strange. */
#pragma once

#include "mad/wire/mad.h"

enum sm_state { SM_NOT_ACTIVE, SM_DISCOVERING, SM_STANDBY, SM_MASTER };

/* The modifiers of a Set. */
enum sm_control { SM_HANDOVER = 1, SM_ACKNOWLEDGE, SM_DISABLE, SM_GO_STANDBY, SM_DISCOVER };

enum { SM_PRIORITY_HIGHEST = 15 };

struct manager_info {
	uint64_t guid; /* of its port */
	uint64_t key;
	uint32_t activity;
	uint8_t priority;
	enum sm_state state;

	bool is_ibfm;	 /* the rest is known only then */
	bool in_reserve; /* shows itself as not active, yet stands by */
	bool isolates;	 /* tenants, and so keeps the role from strangers */
	uint16_t lid;
};

/* Requests and responses are signed differently, so that an echo is not taken for a signature. */
void manager_info_write(uint8_t *data, const struct manager_info *info, bool in_response);
struct manager_info manager_info_read(const uint8_t *data, bool in_response);

bool manager_outranks(const struct manager_info *a, const struct manager_info *b);
/* "not-active", "discovering", "standby" or "master". */
const char *sm_state_name(enum sm_state state);

/* Fills a whole MAD with trap 144, by which a port says that its manager's priority has changed. */
void priority_trap_write(uint8_t *mad, uint64_t tid, uint16_t lid, bool from_switch,
			 uint32_t capabilities);
