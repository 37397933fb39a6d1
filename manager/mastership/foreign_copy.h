/* A standby beside another kind of master, such as OpenSM, copies what that one's SA will tell:
 * groups and their members, services and alias GUIDs. What it cannot get whole it does without;
 * clients are asked to register again after a takeover in any case. */
#pragma once

#include "manager/mastership/mastership.h"

struct foreign_copy {
	struct manager *manager;
	uint64_t master;   /* its port GUID */
	usec_t current_at; /* when the last pass ended, or 0 */
	bool whole;	   /* whether that got every table */

	struct records *gathered; /* NULL between passes */
	unsigned table, tables_missed;
	usec_t began_at;
	struct timer wake;
};

/* Deletes the registrations that are held, which this master's have superseded. */
struct foreign_copy *foreign_copy_create(struct manager *manager, uint64_t master);
void foreign_copy_destroy(struct foreign_copy *copy);
