/* What reports have in common. Any thread. */
#pragma once

#include "base/json.h"
#include "fabric/names.h"

/* "host", "switch" or "router". */
const char *node_type_name(const struct node *node);
/* "down", "init", "armed" or "active". */
const char *link_state_name(unsigned state);
/* The caller frees the indices of all nodes, in the natural order of their titles. */
uint32_t *nodes_in_order(const struct fabric *fabric);

/* Its name, or its GUID if it is an adapter that names no host. */
json_t *node_name_json(const struct fabric *fabric, const struct node *node);
/* {"guid", "name", "description"}, perhaps "has_namesake", and for a port also "port" and any
 * "label". */
json_t *node_reference_json(const struct fabric *fabric, const struct node *node);
json_t *port_reference_json(const struct fabric *fabric, const struct port *port);
/* From such a reference. A host's adapters share its name, so they go by their descriptions. */
struct name reference_title(const json_t *node);
/* Adds "label" if the port has one on the front panel. Returns the object. */
json_t *with_panel_label(json_t *object, const struct fabric *fabric, const struct port *port);
/* "14 (1/7/2)", from an object with "port" and perhaps "label". */
struct name port_text(const json_t *object);
/* To four decimals: further ones would be noise. */
json_t *figure_json(double value);
/* "2025-03-03T10:00:00.123Z", from microseconds since 1970. */
json_t *time_json(int64_t wall);
