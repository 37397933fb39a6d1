/* The features that serve operators. They need only a manager, so tests add them to any. */
#pragma once

#include "manager/core/feature.h"

extern const struct feature reports_feature, trace_feature, events_feature;

/* Answers the call, and returns true, if no subnet has been published yet. */
bool reports_refuse_if_unknown(const struct manager *manager, struct command_call *call);

/* Has `listen` called with each event as JSON, once it is in the history. */
void events_set_listener(struct manager *manager,
			 void (*listen)(void *context, const json_t *event), void *context);
