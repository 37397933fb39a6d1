/* What a recording says: whether each thing holds that ibfm takes for granted, and the answers to
 * what no public source tells. It needs nothing but the recording. */
#pragma once

#include "probe/recording/recording.h"

/* {"name", "text"}, with "holds" for an assumption and "settled" for a question. "holds" is null
 * if the answers cannot tell. What does not apply to the kind is left out. */
json_t *probe_assumptions(const struct recorded_kind *kind);
json_t *probe_open_questions(const struct recorded_kind *kind);

/* For those two. `verdict` is taken over. */
void finding_add(json_t *findings, const char *name, const char *member, json_t *verdict,
		 const char *format, ...) PRINTF_LIKE(5, 6);
