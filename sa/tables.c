/* Records that hold a block of a P_Key table or of a forwarding table. */
#include "mad/wire/ib.h"
#include "sa/query.h"

enum { PKEYS_IN_BLOCK = 32, POSITION_SHIFT = 12 };

static void visit_pkeys(struct query *query, const struct port *port)
{
	if (port->number && port->peer == NO_INDEX)
		return;

	struct pkey_table table = effective_pkeys(query->fabric, port);
	unsigned capacity = port_pkey_capacity(query->fabric, port);
	for (unsigned first = 0; first < capacity; first += PKEYS_IN_BLOCK) {
		ib_pkey_table_record_t record = {
			.lid = query_lid(query, port),
			.block_num = htobe16(first / PKEYS_IN_BLOCK),
			.port_num = port->number,
		};

		for (unsigned i = 0; i < PKEYS_IN_BLOCK && first + i < table.count; i++)
			record.pkey_tbl.pkey_entry[i] = htobe16(table.keys[first + i]);
		query_offer(query, &record);
	}
}

static void visit_lft(struct query *query, const struct port *port)
{
	const struct tables *tables = query->subnet->tables;
	const uint8_t *row = tables_row(tables, port_node(query->fabric, port)->switch_index);

	for (unsigned block = 0; block < tables->stride / LFT_BLOCK; block++) {
		ib_lft_record_t record = { .lid = query_lid(query, port),
					   .block_num = htobe16(block) };

		memcpy(record.lft, row + block * LFT_BLOCK, LFT_BLOCK);
		query_offer(query, &record);
	}
}

static void visit_mft(struct query *query, const struct port *port)
{
	const struct multicast_tables *tables = query->sa->builder.installed;

	if (!tables)
		return;

	const struct node *node = port_node(query->fabric, port);
	unsigned mlids = MIN(sa_mlid_end(query->sa) - LID_MULTICAST_FIRST,
			     query->fabric->switches.items[node->switch_index].mft_cap);
	for (unsigned block = 0; block < howmany(mlids, MFT_BLOCK); block++)
		for (unsigned position = 0; position < mft_positions(node); position++) {
			ib_mft_record_t record = {
				.lid = query_lid(query, port),
				.position_block_num = htobe16(position << POSITION_SHIFT | block),
			};

			multicast_tables_block(tables, node->guid, block, position,
					       (uint8_t *)record.mft);
			query_offer(query, &record);
		}
}

const struct record_type pkey_table_type = { UMAD_SA_ATTR_PKEY_TABLE_REC, &pkey_table_layout,
					     .trusted_only = true, .visit_port = visit_pkeys };

const struct record_type lft_type = { UMAD_SA_ATTR_LINEAR_FT_REC, &lft_layout,
				      .visit_port = visit_lft, OF_SWITCHES };
const struct record_type mft_type = { UMAD_SA_ATTR_MCAST_FT_REC, &mft_layout,
				      .visit_port = visit_mft, OF_SWITCHES };
