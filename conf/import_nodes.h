/* Importing by way of the schema: a part of the import builds the document that an operator would
 * have written, with the places of OpenSM's files in it. So it is checked like any other, and a
 * mistake is reported where it can be mended. */
#pragma once

#include "conf/import.h"

/* Whatever is made next comes from `place`. */
struct node_maker {
	struct arena *arena;
	struct place place;
};

struct conf_node *make_placed(const struct node_maker *maker, struct conf_node *node);
#define make_scalar(maker, ...) make_placed(maker, conf_scalar((maker)->arena, __VA_ARGS__))
#define make_map(maker) make_placed(maker, conf_collection((maker)->arena, CONF_MAP))
/* The member of a map, which is added if it is missing. */
struct conf_node *make_member(const struct node_maker *maker, struct conf_node *map,
			      const char *key, enum conf_kind kind);
void make_number(const struct node_maker *maker, struct conf_node *map, const char *key,
		 uint64_t number);

/* Reads a number as OpenSM does, where a leading zero means octal, and the blanks around it. */
bool import_scan_number(const char **cursor, uint64_t *number);
/* The same for the whole text, which must be no more than `most`. */
bool import_number(const char *text, uint64_t most, uint64_t *number);
/* Reads "A:B" in the same way, and a comma after it. */
bool import_scan_pair(const char **cursor, uint64_t *first, uint64_t *second);

/* As much of a name as fits, with a dash for each character that ibfm's names cannot have. */
const char *import_name(struct arena *arena, const char *given, int longest);

/* Warnings become notes. */
bool import_section(struct import *import, const struct conf_section *section,
		    const struct conf_node *node, void *object);

/* Adds the classes and rules of a qos-policy.conf to the node of the qos section. */
bool import_qos_policy(struct import *import, const struct policy_source *source,
		       struct conf_node *qos);
