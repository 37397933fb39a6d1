/* The times that `ibfm events --since` takes. */
#pragma once

#include "base/clock.h"

/* An age, or a time: local unless it ends in a zone. A time of day alone is today's. `now` and the
 * result count from 1970. */
bool since_parse(const char *text, usec_t now, usec_t *since);
