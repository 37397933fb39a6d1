/* Import from OpenSM. Each part takes the options that it knows and fills in the policy, which is
 * then printed. What no part took is at its default, or is listed with the reason. */
#pragma once

#include "conf/files.h"
#include "conf/lines.h"

enum import_weight {
	IMPORT_NOTE,	  /* makes no difference to the hosts */
	IMPORT_WARNING,	  /* the fabric will behave differently */
	IMPORT_IMPORTANT, /* bears on isolation or connectivity, or is a feature that ibfm lacks */
};

struct import_note {
	enum import_weight weight;
	const char *text;
};

struct opensm_option {
	const char *name, *value;
	struct place place;
	bool taken;
};

struct import_request {
	const char *conf, *partitions, *qos_policy; /* files; any may be NULL */
	const char *cache_dir; /* where OpenSM keeps guid2lid and guid2mkey, or NULL */
	const char *keys_dir;  /* receives keys, unless NULL */
};

/* As OpenSM's files call it, which the policy's names may not allow. */
struct given_name {
	const char *name;
	uint16_t pkey;
};

struct import {
	struct import_request request;
	struct policy *policy; /* partitions are in it before the QoS part runs */
	struct arena *arena;   /* the policy's */
	struct error *error;
	struct conf_files files;
	POLICY_LIST(struct opensm_option) options; /* in the file's order; a name may repeat */
	POLICY_LIST(struct given_name) partition_names;
	POLICY_LIST(struct import_note) notes;
	bool unreadable; /* a file is there but cannot be read, which fails the import */
};

/* Marks the option as dealt with, and returns its last setting: NULL if it has none,
 * or "(null)". */
const struct opensm_option *import_take(struct import *import, const char *name);
/* Gives an option that was taken back to import_leftovers. */
void import_leave(struct import *import, const char *name);
/* These give `fallback` for an option that is absent, and with a note for one that
 * is unreadable. */
uint64_t import_take_number(struct import *import, const char *name, uint64_t fallback);
bool import_take_flag(struct import *import, const char *name, bool fallback);
/* The value, or with a note `fallback` if it is outside what ibfm's setting takes. */
uint64_t import_take_within(struct import *import, const char *name, uint64_t fallback,
			    uint64_t min, uint64_t max);
/* Where an option was last set; nowhere if it was not. */
struct place import_place_of(struct import *import, const char *name);
/* Reads the file that `given` names, or else the one that the option does. Returns false if neither
 * names one, and with a note if it is missing. */
bool import_take_file(struct import *import, const char *name, const char *given,
		      enum import_weight if_missing, struct policy_source *source);
/* Reads a file of OpenSM's cache, such as guid2lid, if there is one. */
bool import_read_cache(struct import *import, const char *name, struct policy_source *source);
void import_note(struct import *import, enum import_weight weight, struct place place,
		 const char *format, ...) PRINTF_LIKE(4, 5);

/* The parts. They fail, with import->error set, only if a file makes no sense at all. */
bool import_read_options(struct import *import);
bool import_routing(struct import *import);
bool import_partitions(struct import *import);
bool import_qos(struct import *import);
bool import_congestion(struct import *import); /* cc_key is taken with the other keys */
bool import_keys(struct import *import);
/* Lists every option that no part took and that is not at its default. */
bool import_leftovers(struct import *import);
