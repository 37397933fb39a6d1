/* Files that list jobs, one on each line. "-" is standard input. */
#pragma once

#include "manager/jobs/records.h"

/* For `jobs sync`: appends each line to the array, once job_parse has accepted it. */
bool job_file_lines(const char *path, json_t *lines, struct error *error);
/* For `plan`: a line may also be hosts alone, and its number is then its ID. */
bool job_file_read(const char *path, job_record_list *jobs, struct arena *arena,
		   struct error *error);
