/* A port's P_Key and QoS tables as blocks on the wire. The encoders are as in struct table_kind. */
#pragma once

#include "sm/tables/port_tables.h"

/* A port's QoS blocks are those of arbitration, and then its SL to VL maps. */
enum { VLARB_BLOCKS = 4, SL2VL_BYTES = SERVICE_LEVELS / 2 };

/* The input of a switch's map that stands for all of them. */
enum { EVERY_INPUT = 0x200 };

/* The port's number if it is a switch's, which the modifier must name, and else 0. */
unsigned external_number(const struct sm *sm, uint32_t port);

unsigned encode_pkeys(const struct sm *sm, uint32_t port, struct pkey_table table, unsigned block,
		      struct mad_request *request, uint8_t *data);
unsigned encode_vlarb(const struct sm *sm, uint32_t port, const struct qos_table *table,
		      unsigned block, struct mad_request *request, uint8_t *data);
unsigned encode_sl_to_vl(const struct sm *sm, uint32_t port, const uint8_t *sl_to_vl,
			 unsigned input, struct mad_request *request, uint8_t *data);
