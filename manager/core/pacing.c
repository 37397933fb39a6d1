#include "manager/core/pacing.h"

#define FIRST_PAUSE (50 * MILLISECONDS)
#define LONGEST_PAUSE (1 * SECONDS)
#define QUIET_SPELL (2 * SECONDS)

/* A plan made in the midst of a discovery would be for half a fabric, so it waits while reading
 * still finds changes. It also waits while traffic flows where reading has not yet got to, since
 * it would take the routes of all that lies there for broken. But a repair must not wait for any
 * other node that does not answer, nor for ever. */
#define WAIT_FOR_NEXT_CHANGE (100 * MILLISECONDS)
#define LONGEST_WAIT_FOR_READING (10 * SECONDS)

usec_t pacing_wait(struct pacing *pacing, usec_t now, const struct sm *sm)
{
	uint64_t generation = sm_generation(sm);
	usec_t ready_at = pacing->prompt ? now : pacing->planned_at + pacing->pause;

	if (!pacing->due_since)
		pacing->due_since = now;
	if (pacing->generation != generation) {
		pacing->generation = generation;
		pacing->changed_at = now;
		pacing->fabric_changed = true;
	}
	if (!sm_observing(sm))
		return ready_at - now;

	usec_t deadline = pacing->due_since + LONGEST_WAIT_FOR_READING;
	ready_at = MAX(ready_at, MIN(pacing->changed_at + WAIT_FOR_NEXT_CHANGE, deadline));
	if (ready_at <= now && now < deadline && sm_has_blind_spot(sm))
		return MIN(WAIT_FOR_NEXT_CHANGE, deadline - now);
	return ready_at - now;
}

void pacing_plan_starts(struct pacing *pacing, usec_t now)
{
	bool in_burst =
		pacing->planned_at && now - pacing->planned_at < pacing->pause + QUIET_SPELL;

	/* Commands alone must not make a repair wait. */
	if (!pacing->prompt || pacing->fabric_changed) {
		pacing->pause = in_burst ? MIN(pacing->pause * 2, LONGEST_PAUSE) : FIRST_PAUSE;
		pacing->planned_at = now;
	}
	pacing->due_since = 0;
	pacing->prompt = pacing->fabric_changed = false;
}
