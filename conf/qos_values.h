/* Types of value that the sections on traffic classes and on congestion control share. */
#pragma once

#include "conf/schema.h"

/* struct qos_ranges: 7, 7-9, or a list of such, up to the row's .max. */
extern const struct conf_type conf_ranges, conf_hex_ranges;
/* The same for P_Keys, which may also be partitions' names. */
extern const struct conf_type conf_pkey_ranges;

/* One rule: a map of conditions, or the bare name of a protocol. */
extern const struct conf_type conf_qos_rule;
extern const struct conf_section qos_match_section, qos_rule_section;
/* Puts the rules in order of precedence, once the classes are in force. */
bool conf_order_qos_rules(struct conf_reader *reader, const struct conf_node *node,
			  struct qos_policy *qos);

extern const struct conf_section qos_tables_section;
/* Fills in qos->literal, if tables are given. */
bool conf_merge_qos_tables(struct conf_reader *reader, const struct conf_node *node,
			   struct qos_policy *qos);

/* Reads two numbers around `separator`, as in 3:200. */
bool conf_parse_pair(const char *text, char separator, uint64_t *first, uint64_t *second);
