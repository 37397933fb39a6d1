/* A command that changes partitions. It is checked, then recorded, then made durable, and only then
 * answered; with "wait", only when the ports themselves are seen to hold it. One is checked at a
 * time, so that each sees what the one before it did. */
#pragma once

#include "manager/partitions/member_request.h"
#include "manager/partitions/partitions.h"

enum edit_phase { QUEUED, CHECKING, STORING, WAITING };

struct edit {
	TAILQ_ENTRY(edit) link;
	struct partitions *partitions;
	struct command_call *call;
	void (*check)(struct edit *edit);
	enum edit_phase phase;
	struct timer timer;
	usec_t deadline;
	struct trial trial;
	struct arena arena;

	struct partition_policy partition;
	bool exists, changed;
	unsigned membership; /* that the ports are to have; 0 to leave */
	struct member_request request;
	VEC(uint64_t) guids; /* of the ports concerned */
	uint64_t times_up;   /* of the manager, when the change was recorded */
};

/* In its turn, `check` is called, and ends by committing or refusing, now or later. */
void edit_enqueue(struct partitions *partitions, struct command_call *call,
		  void (*check)(struct edit *edit), unsigned membership);
/* The records have been changed. `verb` is for the log. */
void edit_commit(struct edit *edit, const char *verb);
/* The call has been answered. */
void edit_end(struct edit *edit);

#define REFUSE(edit, ...) (command_fail((edit)->call, COMMAND_REFUSED, __VA_ARGS__), edit_end(edit))
