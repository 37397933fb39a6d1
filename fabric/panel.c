#include "fabric/panel.h"

#include <ctype.h>

enum { QUANTUM_2_PORTS = 64, PORTS_IN_CAGE = 2 };

bool panel_is_label(const char *text)
{
	size_t length = strlen(text);

	if (length >= sizeof(struct panel_label) || !length ||
	    !isdigit((unsigned char)text[length - 1]))
		return false;
	if (!strncasecmp(text, "sw", 2))
		return isdigit((unsigned char)text[2]) &&
		       2 + strspn(text + 2, "0123456789psPS") == length;
	return *text != '/' && strchr(text, '/') && !strstr(text, "//") &&
	       strspn(text, "0123456789/") == length;
}

/* One more port leads to the aggregation node. In split mode there are twice as many, and in a
 * director (MCS...) the chips are not wired to the panel in this way. */
static bool has_twin_cages(const struct node *node)
{
	return node->type == NODE_SWITCH && node->vendor_id == VENDOR_MELLANOX &&
	       node->device_id == DEVICE_QUANTUM_2 &&
	       (node->port_count == QUANTUM_2_PORTS || node->port_count == QUANTUM_2_PORTS + 1) &&
	       !strstr(node->description, ":MCS");
}

struct panel_label panel_label(const struct fabric *fabric, const struct node *node,
			       unsigned number)
{
	struct panel_label label = { "" };

	if (node->panel && number <= node->port_count)
		label = ((const struct panel_label *)intern_bytes(&fabric->blobs,
								  node->panel))[number];
	if (!*label.text && number && number <= QUANTUM_2_PORTS && has_twin_cages(node))
		snprintf(label.text, sizeof(label.text), "1/%u/%u",
			 (number - 1) / PORTS_IN_CAGE + 1, (number - 1) % PORTS_IN_CAGE + 1);
	return label;
}

unsigned panel_find(const struct fabric *fabric, const struct node *node, const char *label)
{
	unsigned found = 0;

	for (unsigned number = 1; *label && number <= node->port_count; number++) {
		if (strcasecmp(panel_label(fabric, node, number).text, label) != 0)
			continue;
		if (found)
			return 0;
		found = number;
	}
	return found;
}

void panel_set(struct fabric *fabric, struct node *node, const struct panel_label *labels)
{
	node->panel = intern_add(&fabric->blobs, labels, (node->port_count + 1) * sizeof(*labels));
}
