/* The table of text commands. A command's usage line is also its grammar: each word names a kind of
 * argument, so all are checked before anything is changed. Words in brackets may be left out. */
#pragma once

#include "sim/internal.h"

enum { MAX_ARGUMENTS = 5 };

/* A number that can be set by name. */
struct field {
	const char *name;
	size_t offset, size;
	uint64_t least, most;
};

union argument {
	uint32_t node, port;
	uint64_t number; /* of a NAME, its place in the list */
	double share;
	usec_t time;
	struct link_rate rate;
	const char *text;
};

struct call {
	struct sim *sim;
	const struct sim_verb *verb;
	int count;
	union argument arguments[MAX_ARGUMENTS];
	uint32_t node;	/* the last that was named, or NO_INDEX */
	bool says_none; /* in place of a GUID */
	FILE *out;
	struct error *error;
};

struct sim_verb {
	const char *name, *usage, *help;
	bool (*run)(struct call *call, const union argument *arguments);
	enum { ANY_PORT, EXTERNAL_PORT, CABLED_PORT } ports; /* what PORT may be */
	bool needs_switch;				     /* NODE must be one */
	const struct field *names; /* what NAME may be; NULL for a counter's */
	size_t fault;		   /* for some: the offset of a member of struct sim_faults */
	/* For some: the one call that they make, with no argument or with their last, a node or
	 * port. */
	void (*on_fabric)(struct sim *sim);
	void (*on_last)(struct sim *sim, uint32_t index);
};

/* functions.c */
extern const struct field sim_variant_fields[];
bool sim_set_function(struct call *call, const union argument *arguments);
bool sim_describe_function(struct call *call, const union argument *arguments);
bool sim_give_functions_to_all(struct call *call, const union argument *arguments);
bool sim_list_functions(struct call *call, const union argument *arguments);

/* It ends with a nameless entry, as each list of names does. */
extern const struct sim_verb sim_verbs[];
