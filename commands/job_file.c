#include "commands/job_file.h"

#include "conf/files.h"
#include "conf/lines.h"

static bool read_source(const char *path, struct arena *arena, struct policy_source *source,
			struct error *error)
{
	struct conf_files files = { arena };

	return conf_files_read(&files, strcmp(path, "-") != 0 ? path : "/dev/stdin", FILE_PLAIN,
			       source, error);
}

bool job_file_lines(const char *path, json_t *lines, struct error *error)
{
	struct policy_source source;
	struct job_record job;
	SCRATCH_ARENA(arena);

	if (!read_source(path, &arena, &source, error))
		return false;
	FOR_EACH_LINE (line, &source) {
		if (!job_parse(line.text, &job, &arena, error))
			return FAIL_AT(error, line.place, "%s", error->text);
		json_array_append_new(lines, json_text(line.text));
	}
	return true;
}

/* A host's name is no number, and none comes before a user. */
static bool starts_with_id(const char *text)
{
	size_t length = strcspn(text, " \t");

	return strspn(text, "0123456789_+") == length ||
	       !strncmp(text + length + strspn(text + length, " \t"), "user=", strlen("user="));
}

bool job_file_read(const char *path, job_record_list *jobs, struct arena *arena,
		   struct error *error)
{
	struct policy_source source;
	size_t all = 0, hosts;

	if (!read_source(path, arena, &source, error))
		return false;
	FOR_EACH_LINE (line, &source) {
		const char *text =
			starts_with_id(line.text)
				? line.text
				: arena_printf(arena, "%u %s", line.place.line, line.text);
		struct job_record job;

		if (!job_parse(text, &job, arena, error))
			return FAIL_AT(error, line.place, "%s", error->text);
		if (!job.hosts || !job_check(&job, &hosts, error))
			continue;
		job.number = jobs->count + 1;
		if (job.number > MAX_JOBS || (all += hosts) > MAX_HOSTS_IN_ALL_JOBS)
			return FAIL_AT(error, line.place,
				       "there can be %d jobs, with %d hosts in all", MAX_JOBS,
				       MAX_HOSTS_IN_ALL_JOBS);
		POLICY_LIST_PUSH(jobs, arena, job);
	}
	return jobs->count || FAIL(error, "%s lists no job", source.path);
}
