/* Notices, and the Reports that carry them to subscribers.
 *
 * When every host subscribes and a rack comes up, there are millions of Reports to send. So notices
 * are kept once, in a ring, and each subscriber has only a place in it and one Report on its way.
 * One that falls a whole ring behind, or stops answering, misses some. */
#pragma once

#include "sa/groups.h"

enum notice_number {
	NOTICE_PORT_UP = 64,
	NOTICE_PORT_GONE = 65,
	NOTICE_GROUP_CREATED = 66,
	NOTICE_GROUP_DELETED = 67,
};

struct reports *reports_create(struct sa *sa);
void reports_destroy(struct reports *reports);

/* For a port that begins to subscribe: earlier notices are not for it. */
void reports_begin(struct registrant *registrant);
/* Before a registrant is freed. */
void reports_forget(struct registrant *registrant);

void report_port(struct sa *sa, enum notice_number number, const struct fabric *fabric,
		 const struct port *port);
void report_group(struct sa *sa, enum notice_number number, const struct group *group);

/* The traps for a wrong M_Key, P_Key or Q_Key. */
static inline bool trap_reveals_keys(uint16_t number)
{
	return number >= 256 && number <= 259;
}
