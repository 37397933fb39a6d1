#include "manager/commands/behind.h"

#include "fabric/names.h"
#include "plan/changes.h"

enum { MOST_NAMED = 4, MOST_LISTED = 1000 };

struct search {
	const struct manager *manager;
	const struct fabric *planned; /* NULL while there is no plan */
	bool only_switches;
	VEC(const struct port *) behind; /* of `planned` */
};

static struct search begin(const struct manager *manager)
{
	return (struct search){ manager, manager->plan ? manager->plan->subnet->fabric : NULL };
}

static bool qos_differs(const struct qos_table *held, const struct qos_table *wanted)
{
	return wanted && (!held || memcmp(held, wanted, sizeof(*held)) != 0);
}

static void look_at(struct search *search, const struct port *wanted)
{
	const struct fabric *live = sm_fabric(search->manager->sm), *planned = search->planned;
	const struct node *node = port_node(planned, wanted);
	bool is_end = port_is_endpoint(planned, wanted);
	uint32_t index = wanted->vport ? fabric_find_end_port(live, wanted->guid)
			 : is_end || wanted->peer != NO_INDEX
				 ? fabric_find_port(live, node->guid, wanted->number)
				 : NO_INDEX;
	const struct port *port = index == NO_INDEX ? NULL : fabric_port(live, index);

	if (!port || (port->number && port->state != PORT_ACTIVE) ||
	    !sm_node_present(search->manager->sm, port->node))
		return;
	if ((port_owns_lid(planned, wanted) && port->lid != wanted->lid) ||
	    (is_end && sm_virtual_port_lags(search->manager->sm, index)) ||
	    (wanted->enforce_partitions && !port->enforce_partitions) ||
	    ((is_end || wanted->enforce_partitions) && wanted->pkeys &&
	     !pkeys_equal(port_pkeys(live, port), port_pkeys(planned, wanted))) ||
	    (node->silent && qos_differs(port_qos(live, port), port_qos(planned, wanted))))
		VEC_PUSH(&search->behind, wanted);
}

/* Such a node is owed a write, be it of something that look_at cannot see. */
static void note_unwritable(void *context, const struct sm_problem *problem)
{
	struct search *search = context;
	uint32_t index = fabric_find_port(search->planned, problem->node_guid, problem->port);

	if (index == NO_INDEX || strcmp(problem->kind, "unwritable") != 0)
		return;

	const struct port *port = fabric_port(search->planned, index);
	VEC_FOREACH (known, &search->behind)
		if ((*known)->node == port->node)
			return;
	if (port_is_end(search->planned, port) && !(search->only_switches && port->number))
		VEC_PUSH(&search->behind, port);
}

static void note_refusal(void *context, const struct sm_problem *problem)
{
	struct search *search = context;
	uint32_t index = fabric_find_port(search->planned, problem->node_guid, problem->port);

	if (index == NO_INDEX || problem->is_warning)
		return;
	VEC_FOREACH (known, &search->behind)
		if (*known == fabric_port(search->planned, index))
			return;
	VEC_PUSH(&search->behind, fabric_port(search->planned, index));
}

static struct search search_fabric(const struct manager *manager, bool only_routes)
{
	struct search search = begin(manager);

	if (!search.planned)
		return search;
	if (!only_routes)
		VEC_FOREACH (port, &search.planned->ports)
			look_at(&search, port);
	if (!only_routes)
		sm_each_shortfall(manager->sm, note_refusal, &search);
	search.only_switches = only_routes;
	sm_each_problem(manager->sm, note_unwritable, &search);
	return search;
}

bool fabric_holds_plan(const struct manager *manager)
{
	struct search search = search_fabric(manager, false);
	bool holds = search.planned && !search.behind.count;

	VEC_FREE(&search.behind);
	return holds;
}

void each_port_behind(const struct manager *manager,
		      void (*visit)(void *context, const struct fabric *planned,
				    const struct port *port),
		      void *context)
{
	struct search search = search_fabric(manager, false);

	VEC_FOREACH (port, &search.behind)
		visit(context, search.planned, *port);
	VEC_FREE(&search.behind);
}

/* An operator knows a switch's port by its host. */
static struct error name_of(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);
	struct error name;

	error_set(&name, "%s", port_label(fabric, port).text);
	if (peer && !port_is_end(fabric, port) && port_is_end(fabric, peer))
		error_set(&name, "%s (to \"%s\")", name.text,
			  node_description(fabric, port_node(fabric, peer)));
	return name;
}

static enum change_verdict conclude(struct change *change, struct search search)
{
	size_t count = search.behind.count;
	struct error names = { "" };
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
		json_array_append_new(list, port_as_json(search.planned, search.behind.items[i]));
		if (i < MOST_NAMED)
			error_set(&names, "%s%s%s", names.text,
				  !i		  ? ""
				  : i + 1 < count ? ", "
						  : " and ",
				  name_of(search.planned, search.behind.items[i]).text);
	}
	if (count > MOST_NAMED)
		error_set(&names, "%s and %zu more", names.text, count - MOST_NAMED);
	change_report(change, json_pack("{so}", "behind", list));
	VEC_FREE(&search.behind);
	if (!search.planned)
		return PENDING(change, "there is no plan yet");
	return count ? PENDING(change, "%s %s still behind", names.text, count == 1 ? "is" : "are")
		     : CHANGE_CONFIRMED;
}

enum change_verdict confirm_fabric(struct change *change)
{
	enum change_verdict verdict = conclude(change, search_fabric(change->manager, false));

	if (verdict == CHANGE_CONFIRMED && change->manager->plan->partitions->awaited.count)
		return PENDING(change, "a new partition waits for its P_Key to be given up");
	return verdict;
}

enum change_verdict confirm_routes(struct change *change)
{
	return conclude(change, search_fabric(change->manager, true));
}

enum change_verdict confirm_ports(struct change *change, const uint64_t *guids, size_t count)
{
	struct search search = begin(change->manager);

	for (size_t i = 0; search.planned && i < count; i++) {
		uint32_t index = fabric_find_end_port(search.planned, guids[i]);
		const struct port *port =
			index == NO_INDEX ? NULL : fabric_port(search.planned, index);

		if (port)
			look_at(&search, port);
		if (port && port_physical(search.planned, port)->peer != NO_INDEX)
			look_at(&search,
				port_peer(search.planned, port_physical(search.planned, port)));
	}
	return conclude(change, search);
}
