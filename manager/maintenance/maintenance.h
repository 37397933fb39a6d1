/* What the files of the maintenance feature share.
 *
 * All that it remembers is in the records and is read from there when needed, so a restart or a
 * change of master needs no step of its own. A command that moves routes is answered when the
 * fabric holds the result: the operator can then pull the cable. */
#pragma once

#include "manager/core/feature.h"
#include "manager/maintenance/cables.h"

struct maintenance {
	struct manager *manager;
	VEC(struct operation *) operations;
	char *frozen;		  /* what manager->frozen points to */
	bool inherited_imbalance; /* from a master that was frozen when a cable returned */
};

/* A command that has not been answered yet. */
struct operation {
	struct maintenance *maintenance;
	struct command_call *call;
	json_t *result;
	struct spot spot;
	bool drains_spot; /* while it lasts */
	void (*when_up)(struct operation *operation);
	struct timer patience;
};

/* Fails the call if not. */
bool maintenance_is_master(const struct maintenance *maintenance, struct command_call *call);
/* Reads NODE or NODE:PORT, of a node that is there, was there, or goes by its GUID. */
bool maintenance_resolve(const struct maintenance *maintenance, const char *text, struct spot *spot,
			 struct error *error);

/* For messages; the caller frees it. */
char *maintenance_label(const struct maintenance *maintenance, struct spot spot);
/* Stores a JSON object with the caller's name and reason and the time added, and takes it over. */
void maintenance_record(struct maintenance *maintenance, const struct command_call *call,
			const char *section, const char *key, json_t *value);
/* A section as one JSON object, by key. */
json_t *maintenance_records(const struct maintenance *maintenance, const char *section);

/* Takes over `result`. */
struct operation *operation_begin(struct maintenance *maintenance, struct command_call *call,
				  json_t *result);
/* Plans again, and calls `when_up` once the fabric holds that plan; or else fails the operation. */
void operation_await_plan(struct operation *operation, void (*when_up)(struct operation *));
void operation_succeed(struct operation *operation);
void operation_fail(struct operation *operation, const char *format, ...) PRINTF_LIKE(2, 3);
void operation_warn(struct operation *operation, const char *format, ...) PRINTF_LIKE(2, 3);

/* drains.c */
void drain_command(void *state, struct command_call *call);
void undrain_command(void *state, struct command_call *call);
void drains_apply(const struct maintenance *maintenance, struct fabric *fabric);
void drains_carry_over(struct maintenance *maintenance, uint64_t old_guid, uint64_t new_guid);
json_t *drains_list(const struct maintenance *maintenance);

/* port_commands.c */
void port_disable_command(void *state, struct command_call *call);
void port_enable_command(void *state, struct command_call *call);
void port_reset_command(void *state, struct command_call *call);
/* Disables again any port that a restart of its switch has enabled, once no route needs it. */
void disabled_ports_enforce(struct maintenance *maintenance);

/* replace.c */
void replace_command(void *state, struct command_call *call);
void replacements_apply(const struct maintenance *maintenance, struct plan_input *input);
void replacements_review(struct maintenance *maintenance, const struct fabric *planned);
json_t *replacements_list(const struct maintenance *maintenance);

/* rebalance.c */
void rebalance_command(void *state, struct command_call *call);
