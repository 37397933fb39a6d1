#include "routing/repair/memory.h"

#include "routing/repair/order.h"

struct routing_memory *reroute_remember(struct reroute *reroute, struct home *home, bool own_routes)
{
	reroute->memory = NEW(struct routing_memory);
	*reroute->memory =
		(struct routing_memory){ reroute->routing, home, .own_routes = own_routes };
	tables_retain(reroute->routing.tables);
	return reroute->memory;
}

bool reroute_end_with(const struct reroute_input *input, struct reroute *reroute,
		      const struct graph *graph, struct tables *tables, const struct survey *survey,
		      const struct write_order *before)
{
	const struct groundwork *groundwork = input->thorough ? NULL : input->groundwork;
	struct routing_memory *memory = reroute->memory;

	/* With more edits than that, the whole proof is the quicker one. */
	reroute->proved_in_part = groundwork && groundwork->record &&
				  tables->edits.count <= tables->stride &&
				  verify_revision(groundwork->record, input->fabric, tables);
	if (!reroute->proved_in_part &&
	    !routing_prove(input->fabric, false, &(struct routing){ tables },
			   &(struct error){ 0 })) {
		tables_release(tables);
		reroute->order.writes.count = before->writes.count;
		reroute->order.entries_moved = before->entries_moved;
		return false;
	}
	tables_release(reroute->routing.tables);
	tables_release(memory->routing.tables);
	baseline_release(memory->baseline);
	reroute->routing.tables = tables;
	memory->routing.tables = tables_retain(tables);
	memory->baseline = survey ? baseline_create(survey) : baseline_of(graph, tables);
	return true;
}

void reroute_go_on(const struct reroute_input *input, struct reroute *reroute,
		   struct survey *survey, struct tables *goal)
{
	struct write_order before = reroute->order;
	struct tables *reached =
		order_move_on(&reroute->order, reroute->routing.tables, goal, &survey->turns);

	if (reroute->order.writes.count == before.writes.count)
		tables_release(reached);
	else
		reroute_end_with(input, reroute, survey->turns.graph, reached,
				 reached == goal ? survey : NULL, &before);
}

bool reroute_owes_balance(const struct reroute *reroute)
{
	return reroute->memory && reroute->memory->owes_restore;
}

void reroute_survey(const struct reroute *reroute, const struct graph *graph, struct survey *survey)
{
	if (reroute->memory->baseline)
		baseline_recall(reroute->memory->baseline, graph, survey);
	else
		survey_tables(survey, graph, reroute->routing.tables,
			      (struct survey_scope){ .skips_health = true });
}

struct home *reroute_home(const struct reroute *reroute)
{
	return reroute->memory->home;
}

void reroute_set_home(struct reroute *reroute, struct home *home)
{
	home_release(reroute->memory->home);
	reroute->memory->home = home;
}

void reroute_free(struct reroute *reroute)
{
	if (reroute->memory) {
		tables_release(reroute->memory->routing.tables);
		home_release(reroute->memory->home);
		baseline_release(reroute->memory->baseline);
		free(reroute->memory);
	}
	tables_release(reroute->routing.tables);
	VEC_FREE(&reroute->order.writes);
	*reroute = (struct reroute){ 0 };
}
