/* The list for the technician: the cables to change or to look at, worst first. Any thread. */
#pragma once

#include "base/json.h"
#include "perf/assessment.h"
#include "report/cabling.h"

/* What maintenance knows of a cable, by one of its ends; or with port 0, of all of a switch's. */
struct cable_note {
	uint64_t guid;
	uint8_t port;
	unsigned returns; /* if it flaps; or else it is drained, and the rest applies */
	unsigned routes;
	const char *text;
};

typedef VEC(struct cable_note) cable_note_vec;

json_t *report_cables(const struct survey *survey, const struct census *census,
		      const cable_note_vec *notes, const struct cabling_plan *plan);
void cables_write_csv(const json_t *result, FILE *out);
