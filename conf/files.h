/* The files behind one policy. Every read goes through here and is kept with the policy, so that
 * the very same files can be read again from the last good copy when the disk has
 * something else. */
#pragma once

#include "conf/schema.h"

enum { CONF_MAX_FILE_BYTES = 16 << 20, CONF_MAX_TABLE_BYTES = 1 << 30 };

struct conf_files {
	struct arena *arena;	   /* for paths and contents */
	const source_list *stored; /* read in place of the disk, unless NULL */
	source_list read;
};

/* All but the first two are read by lines, and are refused if a NUL byte would cut that short. */
enum file_kind {
	FILE_YAML,
	FILE_COPY, /* the last good one, which may be large */
	FILE_PLAIN,
	FILE_TABLES, /* may be large */
	FILE_SECRET, /* refused if anyone but its owner has access */
};

/* The absolute path of `name`, which the file `from` mentions; NULL means the working directory. */
const char *conf_files_locate(struct conf_files *files, const char *from, const char *name);
bool conf_files_read(struct conf_files *files, const char *path, enum file_kind kind,
		     struct policy_source *source, struct error *error);
/* Appends the files that match a shell pattern, sorted. */
bool conf_files_glob(struct conf_files *files, const char *pattern, text_list *paths,
		     struct error *error);
