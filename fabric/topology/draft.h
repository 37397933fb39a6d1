/* What a file claims, before it is believed. Every format states each cable twice, once from
 * either end, so the parsers may skip whatever they do not recognise: if that was part of the
 * fabric, some cable is left with one end, and draft_assemble refuses the file. */
#pragma once

#include "base/arena.h"
#include "base/place.h"
#include "fabric/panel.h"
#include "fabric/topology/topology.h"

struct draft_node {
	struct place place;
	uint64_t guid, system_guid, port_guid; /* the last two may be 0 */
	const char *description;
	uint32_t identifier; /* in `identifiers` */
	uint32_t vendor_id;
	uint16_t device_id, lid;
	uint8_t type, port_count, lmc;
	bool base_port0;
};

/* One end of a cable. GUIDs and rate are 0 where the file gives none. */
struct draft_end {
	struct place place;
	uint64_t guid, peer_guid;
	uint32_t node;
	uint32_t peer_identifier;
	uint16_t lid;
	uint8_t number, peer_number, lmc;
	struct link_rate rate;
	struct panel_label label;
};

struct draft {
	struct arena arena;
	struct intern_pool identifiers;
	VEC(struct draft_node) nodes;
	VEC(struct draft_end) ends;
	uint64_t origin_node, origin_port; /* where the dump was taken, or 0 */
	struct error *error;
};

/* "H-0002c90300000010" */
uint32_t draft_guid_identifier(struct draft *draft, enum node_type type, uint64_t guid);
struct fabric *draft_assemble(struct draft *draft);
void draft_free(struct draft *draft);

/* The last step for any fabric made here: brings up what is cabled, and chooses manager_port. */
void topology_power_on(struct fabric *fabric);

static inline char node_type_letter(enum node_type type)
{
	return type == NODE_SWITCH ? 'S' : type == NODE_ROUTER ? 'R' : 'H';
}
