/* The parts of the import that import.c runs, beside those of import.h. */
#pragma once

#include "conf/import.h"

bool import_read_options(struct import *import);
bool import_partitions(struct import *import);
bool import_routing(struct import *import);
bool import_keys(struct import *import);
/* Lists every option that no part took and that is not at its default. */
bool import_leftovers(struct import *import);

/* The value, or with a note `fallback` if it is outside what ibfm's setting takes. */
uint64_t import_take_within(struct import *import, const char *name, uint64_t fallback,
			    uint64_t min, uint64_t max);
/* Reads a file of OpenSM's cache, such as guid2lid, if there is one. */
bool import_read_cache(struct import *import, const char *name, struct policy_source *source);
/* Where an option was last set; nowhere if it was not. */
struct place import_place_of(struct import *import, const char *name);
