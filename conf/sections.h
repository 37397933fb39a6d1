/* The sections of the configuration file. Each is a table in a file of its own. */
#pragma once

#include "conf/files.h"
#include "conf/schema.h"

/* These fill a whole struct policy. */
extern const struct conf_section policy_section, routing_section, keys_section;

extern const struct conf_section partition_section, partitioning_section, sa_section, qos_section,
	congestion_section, mastership_section, damping_section, health_section, jobs_section,
	http_section, api_section, link_limit_section, virtual_ports_section;

extern const struct conf_type conf_groups;    /* the policy's groups */
extern const struct conf_type conf_name_map;  /* struct name_map */
extern const struct conf_type conf_partition; /* struct partition_policy */
extern const struct conf_type conf_tables;    /* struct fixed_tables */

/* Reads one name, pattern, GUID or group. */
bool conf_read_selector(struct conf_reader *reader, const struct conf_node *node,
			struct host_selector *selector);
/* Fails unless `name` is fit for a group or a partition. */
bool conf_check_name(const char *name, struct error *error);
/* Checks the partitions against each other. */
bool conf_check_partitions(struct conf_reader *reader, const struct conf_node *root, void *policy);

/* Reads the name of a file into `path`, and then the file. */
bool conf_read_file(struct conf_reader *reader, const struct conf_node *node, enum file_kind kind,
		    const char **path, struct policy_source *source);
