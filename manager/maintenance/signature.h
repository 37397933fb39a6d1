/* Who has asked for some maintenance, why and when. Each record keeps that as member `by`. */
#pragma once

#include "manager/commands/change.h"

struct signature {
	const char *user, *reason;
	uint64_t since; /* seconds from 1970 */
};

#define SIGNATURE_FIELD(record, member, type)                                                   \
	{                                                                                       \
#member, offsetof(record, by.member), sizeof(((record *)0)->by.member), &(type) \
	}
#define SIGNATURE_FIELDS(record)                                                                \
	SIGNATURE_FIELD(record, user, field_text), SIGNATURE_FIELD(record, reason, field_text), \
		SIGNATURE_FIELD(record, since, field_decimal)

static inline struct signature change_signature(const struct change *change)
{
	return (struct signature){ change->user, json_get_text(change->arguments, "reason"),
				   clock_wall(change->manager->clock) / SECONDS };
}

/* Adds it to an object, and returns that. */
static inline json_t *signed_json(json_t *object, const struct signature *by)
{
	json_object_update_new(object,
			       json_pack("{so so sI}", "user", json_text(by->user), "reason",
					 json_text(by->reason), "since", (json_int_t)by->since));
	return object;
}
