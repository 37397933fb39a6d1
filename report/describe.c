#include "report/describe.h"

#include "base/clock.h"
#include "policy/bindings.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

const char *node_type_name(const struct node *node)
{
	return node->type == NODE_SWITCH ? "switch" : node->type == NODE_ROUTER ? "router" : "host";
}

const char *link_state_name(unsigned state)
{
	static const char *const states[] = { "unknown", "down", "init", "armed", "active" };

	return states[MIN(state, PORT_ACTIVE)];
}

static int by_title(const void *a_, const void *b_, void *titles_)
{
	const struct name *titles = titles_;
	uint32_t a = *(const uint32_t *)a_, b = *(const uint32_t *)b_;
	int order = strverscmp(titles[a].text, titles[b].text);

	return order ? order : COMPARE(a, b);
}

uint32_t *nodes_in_order(const struct fabric *fabric)
{
	uint32_t *order = index_sequence(fabric->nodes.count);
	SCRATCH struct name *titles = NEW_ARRAY(struct name, fabric->nodes.count);

	for (uint32_t i = 0; i < fabric->nodes.count; i++)
		titles[i] = node_title(fabric, fabric_node(fabric, i));
	qsort_r(order, fabric->nodes.count, sizeof(*order), by_title, titles);
	return order;
}

/* The first word of a factory's description is a part number or a maker. */
json_t *node_name_json(const struct fabric *fabric, const struct node *node)
{
	return node->type == NODE_CA &&
			       !description_names_a_host(node, node_description(fabric, node))
		       ? json_guid(node->guid)
		       : json_text(node_name(fabric, node).text);
}

json_t *node_reference_json(const struct fabric *fabric, const struct node *node)
{
	return json_pack("{so so so so*}", "guid", json_guid(node->guid), "name",
			 node_name_json(fabric, node), "description",
			 json_text(node_description(fabric, node)), "has_namesake",
			 node->has_namesake ? json_true() : NULL);
}

json_t *port_reference_json(const struct fabric *fabric, const struct port *port)
{
	json_t *reference = node_reference_json(fabric, port_node(fabric, port));

	json_object_set_new(reference, "port", json_integer(port->number));
	return with_panel_label(reference, fabric, port);
}

struct name reference_title(const json_t *node)
{
	const char *name = json_get_text(node, "name"),
		   *description = json_get_text(node, "description");
	const char *guid = json_get_text(node, "guid");
	bool needs_guid = json_get_flag(node, "has_namesake") && strcmp(name, guid) != 0;
	struct name title;

	snprintf(title.text, sizeof(title.text), needs_guid ? "%.100s (%.18s)" : "%.127s%.0s",
		 strncmp(description, name, strlen(name)) ? name : description, guid);
	return title;
}

json_t *with_panel_label(json_t *object, const struct fabric *fabric, const struct port *port)
{
	struct panel_label label = port_panel(fabric, port);

	if (*label.text)
		json_object_set_new(object, "label", json_string(label.text));
	return object;
}

struct name port_text(const json_t *object)
{
	return port_number_text(json_get_integer(object, "port"), json_get_text(object, "label"));
}

json_t *figure_json(double value)
{
	return json_real(round(value * 1e4) / 1e4);
}

json_t *time_json(int64_t wall)
{
	time_t seconds = wall / SECONDS;
	char text[32];

	strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &(struct tm){ 0 }));
	return json_sprintf("%s.%03dZ", text, (int)(wall % SECONDS / MILLISECONDS));
}
