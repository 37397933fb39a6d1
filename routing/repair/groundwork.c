#include "routing/repair/groundwork.h"

/* Most plans move no route, as when a tenant changes. */
static void inherit(struct groundwork *self, struct groundwork *former)
{
	if (!former || !former->revision || former->subnet->tables != self->subnet->tables)
		return;
	self->revision = former->revision;
	former->revision = NULL;
	if (former->record &&
	    verify_revision(former->record, self->subnet->fabric, self->revision)) {
		self->record = former->record;
		former->record = NULL;
	}
}

struct groundwork *groundwork_create(struct subnet *subnet, struct groundwork *former)
{
	struct groundwork *self = NEW(struct groundwork);

	self->subnet = subnet_retain(subnet);
	inherit(self, former);
	groundwork_destroy(former);
	if (!self->record)
		self->record = verify_and_record(subnet->fabric, subnet->tables, &self->refusal);
	graph_init_with_lids(&self->graph, subnet->fabric, subnet->tables->top_lid);
	if (!self->revision)
		self->revision = tables_revise(subnet->tables);
	return self;
}

void groundwork_destroy(struct groundwork *groundwork)
{
	if (!groundwork)
		return;
	graph_free(&groundwork->graph);
	tables_release(groundwork->revision);
	proof_record_free(groundwork->record);
	subnet_release(groundwork->subnet);
	free(groundwork);
}

struct tables *groundwork_revise(struct groundwork *groundwork, const struct tables *tables)
{
	struct tables *revision = groundwork ? groundwork->revision : NULL;

	if (!revision || !tables_are_revision_of(revision, tables))
		return tables_revise(tables);
	groundwork->revision = NULL;
	return revision;
}
