/* Times as people type them, and as Slurm's commands print and take them. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"

/* 90s, "10 minutes", 1h30m, 2d, or Slurm's 1-02:03:04. */
bool span_parse(const char *text, usec_t *span);
/* An age, or a time: local unless it ends in a zone. A time of day alone is the last such that has
 * passed. `now` and the result count from 1970. */
bool since_parse(const char *text, usec_t now, usec_t *since);

struct period {
	usec_t since, until;
};

/* Reads the arguments "since" and "until" into a period that has their defaults. */
bool period_read(const json_t *arguments, usec_t now, struct period *period, struct error *error);
