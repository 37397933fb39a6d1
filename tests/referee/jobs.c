/* How well the routes suit jobs that run at once. */
#include "referee.h"

/* A job's hosts in rank order. Each is its first entry in `hosts`; rail r is the r-th after that.
 */
struct job {
	int *host, size, rails;
};

static int is_named(int h, const char *name)
{
	const char *description = hosts[h].port->node->nodedesc;

	return strcspn(description, " ") == strlen(name) &&
	       !strncmp(description, name, strlen(name));
}

static int read_jobs(const char *path, struct job *jobs)
{
	FILE *f = fopen(path, "r");
	char *line = NULL;
	size_t room;
	int count = 0;

	if (!f)
		IBPANIC("cannot read %s", path);
	while (count < ncompute && getline(&line, &room, f) > 0) {
		struct job job = { zeroed(strlen(line), sizeof(int)), 0, ncompute };

		for (char *name = strtok(line, " \n"); name; name = strtok(NULL, " \n")) {
			int first = 0, rails = 0;

			while (first < ncompute && !is_named(first, name))
				first++;
			while (first + rails < ncompute && is_named(first + rails, name))
				rails++;
			if (!rails)
				IBPANIC("no host \"%s\"", name);
			job.host[job.size++] = first;
			job.rails = rails < job.rails ? rails : job.rails;
		}
		if (job.size > 1)
			jobs[count++] = job;
		else
			free(job.host);
	}
	free(line);
	fclose(f);
	return count;
}

/* Adds a job's flows to the cables (adding), or returns the share that its slowest flow gets. */
static double job_step(const struct job *job, int shift, int adding)
{
	double slowest = 1;

	for (int i = 0; i < job->size * job->rails; i++) {
		int from = job->host[i % job->size] + i / job->size;
		int to = job->host[(i + shift) % job->size] + i / job->size,
		    lid = hosts[to].port->base_lid;
		double line = host_rate(from) < host_rate(to) ? host_rate(from) : host_rate(to);

		for (struct channel *c = out_of(hosts[from].sw, lid); c->to >= 0;
		     c = out_of(c->to, lid))
			if (adding)
				c->flows++;
			else if (c->rate / c->flows / line < slowest)
				slowest = c->rate / c->flows / line;
	}
	return slowest;
}

/* All jobs take one step at once, each at the pace of its slowest flow. Jobs weigh by their size.
 */
static double jobs_step(const struct job *jobs, int count, int ring)
{
	int *shift = zeroed(count, sizeof(int));
	double sum = 0, weight = 0;

	for (int c = 0; c < nchan; c++)
		chans[c].flows = 0;
	for (int j = 0; j < count; j++)
		job_step(&jobs[j], shift[j] = ring ? 1 : 1 + lrand48() % (jobs[j].size - 1), 1);
	for (int j = 0; j < count; j++) {
		sum += jobs[j].size * job_step(&jobs[j], shift[j], 0);
		weight += jobs[j].size;
	}
	free(shift);
	return weight ? sum / weight : 1;
}

void print_jobs(const char *path)
{
	enum { ROUNDS = 200 };
	struct job *jobs = zeroed(ncompute, sizeof(*jobs));
	int count = read_jobs(path, jobs);
	double shift_sum = 0;

	srand48(1);
	for (int round = 0; round < ROUNDS; round++)
		shift_sum += jobs_step(jobs, count, 0);
	printf("job_ring=%.4f\njob_all_to_all=%.4f\n", jobs_step(jobs, count, 1),
	       shift_sum / ROUNDS);
	for (int j = 0; j < count; j++)
		free(jobs[j].host);
	free(jobs);
}
