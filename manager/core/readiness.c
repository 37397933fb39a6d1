/* Between faults a master has time, and spends some of it on the next repair
 * (routing/repair/groundwork.h). A plan never waits for that. */
#include "manager/core/cycle.h"
#include "routing/repair/groundwork.h"

/* Plans that follow each other faster would have no use for it. */
#define CALM (100 * MILLISECONDS)

struct readiness {
	struct manager *manager;
	void (*refuted)(struct manager *manager, const struct error *why);
	struct subnet *wanted; /* that groundwork is due for, or NULL */
	struct groundwork *ready;
	struct timer calm;

	struct job job;
	struct subnet *in_work; /* NULL unless the job runs */
	struct groundwork *made;
};

static void run(struct job *job)
{
	struct readiness *self = CONTAINER_OF(job, struct readiness, job);

	self->made = groundwork_create(self->in_work, self->made);
}

static void finish(struct job *job)
{
	struct readiness *self = CONTAINER_OF(job, struct readiness, job);
	bool is_wanted = self->in_work == self->wanted;

	subnet_release(self->in_work);
	self->in_work = NULL;
	if (self->wanted && !is_wanted)
		timer_start_within(&self->calm, CALM);
	if (is_wanted && !self->made->record)
		self->refuted(self->manager, &self->made->refusal);
	readiness_take_back(self, self->made);
}

static void start(void *context)
{
	struct readiness *self = context;

	if (self->in_work)
		return;
	self->in_work = subnet_retain(self->wanted);
	self->made = self->ready;
	self->ready = NULL;
	self->job = (struct job){ .run = run, .finish = finish };
	workers_submit(self->manager->workers, &self->job);
}

static void want_none(struct readiness *self)
{
	timer_stop(&self->calm);
	subnet_release(self->wanted);
	self->wanted = NULL;
}

void readiness_follow(struct readiness *readiness, const struct plan *plan)
{
	want_none(readiness);
	if (plan && !plan->reroute.routing.has_credit_loop) {
		readiness->wanted = subnet_retain(plan->subnet);
		timer_start(&readiness->calm, CALM);
	} else {
		readiness_take_back(readiness, readiness_lend(readiness));
	}
}

struct groundwork *readiness_lend(struct readiness *readiness)
{
	struct groundwork *groundwork = readiness->ready;

	want_none(readiness);
	readiness->ready = NULL;
	return groundwork;
}

void readiness_take_back(struct readiness *readiness, struct groundwork *groundwork)
{
	if (readiness->ready || readiness->manager->role != ROLE_MASTER)
		groundwork_destroy(groundwork);
	else
		readiness->ready = groundwork;
}

struct readiness *readiness_create(struct manager *manager,
				   void (*refuted)(struct manager *manager,
						   const struct error *why))
{
	struct readiness *self = NEW(struct readiness);

	*self = (struct readiness){ manager, refuted };
	timer_init(&self->calm, manager->clock, start, self);
	return self;
}

void readiness_destroy(struct readiness *readiness)
{
	groundwork_destroy(readiness_lend(readiness));
	free(readiness);
}
