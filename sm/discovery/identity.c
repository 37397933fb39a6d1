/* Who a node says it is, and its place in the model. A node keeps its place while it is away. */
#include "sm/discovery/internal.h"

/* Above the largest subnet. A node that keeps changing its GUID must not fill the memory. */
enum { MOST_PORTS_REMEMBERED = 1 << 19 };

bool identity_read(const uint8_t *node_info, struct identity *who)
{
	void *fields = (void *)node_info;

	*who = (struct identity){
		.guid = mad_get_field64(fields, 0, IB_NODE_GUID_F),
		.port_guid = mad_get_field64(fields, 0, IB_NODE_PORT_GUID_F),
		.type = mad_get_field(fields, 0, IB_NODE_TYPE_F),
		.port_count = mad_get_field(fields, 0, IB_NODE_NPORTS_F),
		.arrival_port = mad_get_field(fields, 0, IB_NODE_LOCAL_PORT_F),
		.node_info = fields,
	};
	return who->guid && who->port_guid && who->type >= NODE_CA && who->type <= NODE_ROUTER &&
	       who->port_count && who->port_count <= MAX_PORTS &&
	       who->arrival_port <= who->port_count &&
	       (who->arrival_port || who->type == NODE_SWITCH);
}

static bool has_shape_of(const struct node *node, const struct identity *who)
{
	return node->type == who->type && node->port_count == who->port_count;
}

/* The place of a node of this shape that has gone, or NO_INDEX. */
static uint32_t reusable_node(struct sm *sm, const struct identity *who)
{
	for (size_t tried = 0; tried < sm->live->nodes.count; tried++) {
		uint32_t index = sm->discovery->identity.next_to_reuse++ % sm->live->nodes.count;

		if (has_shape_of(fabric_node(sm->live, index), who) && !sm_node_present(sm, index))
			return index;
	}
	return NO_INDEX;
}

static void reuse_node(struct sm *sm, uint32_t index, uint64_t guid)
{
	struct node *node = fabric_node(sm->live, index);

	if (fabric_find_node(sm->live, node->guid) == index)
		map_remove(&sm->live->node_by_guid, node->guid);
	node->guid = guid;
	node->description[0] = '\0';
	map_put(&sm->live->node_by_guid, guid, index);
}

static uint32_t node_for(struct sm *sm, const struct identity *who)
{
	uint32_t index = fabric_find_node(sm->live, who->guid);

	if (index != NO_INDEX && has_shape_of(fabric_node(sm->live, index), who))
		return index;
	/* A switch that returns with its ports split keeps its GUID. */
	map_remove(&sm->live->node_by_guid, who->guid);
	index = sm->live->ports.count > MOST_PORTS_REMEMBERED ? reusable_node(sm, who) : NO_INDEX;
	if (index != NO_INDEX) {
		reuse_node(sm, index, who->guid);
		return index;
	}
	index = fabric_add_node(sm->live, who->type, who->guid, who->port_count, "");
	while (sm->discovery->watches.count < sm->live->ports.count)
		VEC_PUSH(&sm->discovery->watches, (struct port_watch){ 0 });
	return index;
}

struct agent *identity_admit(struct sm *sm, const struct identity *who)
{
	uint32_t index = node_for(sm, who);
	struct node *node = fabric_node(sm->live, index);
	uint32_t end_port = node->first_port + (who->type == NODE_SWITCH ? 0 : who->arrival_port);
	struct agent *agent = watch_of(sm, end_port)->agent;

	node->system_guid = mad_get_field64(who->node_info, 0, IB_NODE_SYSTEM_GUID_F);
	node->vendor_id = mad_get_field(who->node_info, 0, IB_NODE_VENDORID_F);
	node->device_id = mad_get_field(who->node_info, 0, IB_NODE_DEVID_F);
	node->revision = mad_get_field(who->node_info, 0, IB_NODE_REVISION_F);
	node->partition_cap = mad_get_field(who->node_info, 0, IB_NODE_PARTITION_CAP_F);
	fabric_set_port_guid(sm->live, end_port, who->port_guid);
	if (!agent) {
		agent = agent_create(sm, end_port);
		agent->m_key = candidate_m_key(sm, who->port_guid, 0);
	}
	return agent;
}

uint32_t identity_holder(const struct sm *sm, const struct identity *who)
{
	uint32_t node = fabric_find_node(sm->live, who->guid);
	uint32_t by_guid = fabric_find_end_port(sm->live, who->port_guid);

	if (node != NO_INDEX) {
		const struct node *known = fabric_node(sm->live, node);
		bool same = has_shape_of(known, who);

		for (unsigned number = 0; number <= known->port_count; number++) {
			const struct agent *agent = watch_of(sm, known->first_port + number)->agent;

			if (agent && agent->present && (!same || number == who->arrival_port))
				return known->first_port + number;
		}
	}
	/* A virtual port has to give way. */
	return by_guid != NO_INDEX && !live_port(sm, by_guid)->vport &&
			       watch_of(sm, by_guid)->agent->present
		       ? by_guid
		       : NO_INDEX;
}

static void took_root(void *context, const struct mad_result *result)
{
	struct sm *sm = context;
	struct identity who;

	sm->discovery->identity.seeking_root = false;
	if (result->outcome != MAD_ANSWERED || !identity_read(result->data, &who)) {
		if (!sm->discovery->identity.root_missed)
			log_warning("the local port does not answer; is its driver working, and "
				    "its M_Key this manager's?");
		sm->discovery->identity.root_missed = true;
		return;
	}
	sm->discovery->identity.root_missed = false;
	sm->discovery->root = identity_admit(sm, &who);
	sm->live->manager_port = sm->discovery->root->port;
	agent_arrive(sm, sm->discovery->root, NO_INDEX);
}

void identity_seek_root(struct sm *sm)
{
	if (sm->discovery->root || sm->discovery->identity.seeking_root)
		return;
	sm->discovery->identity.seeking_root = true;
	mad_submit(sm->engine, &(struct mad_request){
				       .class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
				       .class_version = 1,
				       .method = UMAD_METHOD_GET,
				       .attribute = UMAD_SM_ATTR_NODE_INFO,
				       .router = &sm->discovery->paths.root_router,
				       .done = took_root,
				       .context = sm,
			       });
}
