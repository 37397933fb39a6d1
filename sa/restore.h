/* Taking up the stored registrations. Those of a large fabric take several turns of the loop. */
#pragma once

#include "sa/state.h"

/* Copies the records, and sets sa->restoration. */
void restoration_begin(struct sa *sa);
/* Takes up some records that fit the subnet, and deletes the others. True once none is left. */
bool restoration_advance(struct sa *sa);
void restoration_end(struct sa *sa);
