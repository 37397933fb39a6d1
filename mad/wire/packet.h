/* The headers around a MAD on the wire, and the ERF record that holds a packet in a capture. */
#pragma once

enum {
	ERF_BYTES = 16, /* time, type, flags, record length, loss counter, wire length */
	ERF_TYPE = 8,
	ERF_FLAGS = 9,
	ERF_RECORD_LENGTH = 10,
	ERF_WIRE_LENGTH = 14,
	ERF_EXTENSION_BYTES = 8,
	ERF_MORE = 0x80, /* in the type, and in each extension: an extension follows */
	ERF_TYPE_ETHERNET = 2,
	ERF_TYPE_INFINIBAND = 21,
	ERF_VARYING_LENGTH = 0x04,

	LRH_BYTES = 8, /* VL, SL and next header, DLID, length in words, SLID */
	LRH_DLID = 2,
	LRH_WORDS = 4,
	LRH_SLID = 6,
	LRH_NEXT_BTH = 2,
	LRH_NEXT_GRH = 3,

	GRH_BYTES = 40, /* laid out as an IPv6 header */
	GRH_LENGTH = 4,
	GRH_NEXT = 6,
	GRH_HOP_LIMIT = 7,
	GRH_SOURCE = 8,
	GRH_DESTINATION = 24,
	GRH_NEXT_BTH = 0x1b,
	GID_BYTES = 16,

	BTH_BYTES = 12,
	BTH_PKEY = 2,
	BTH_QPN = 4,
	BTH_UD_SEND = 0x64,
	DETH_BYTES = 8, /* Q_Key and source QP */
	DETH_QPN = 4,
	QPN_MASK = 0xffffff,

	ICRC_BYTES = 4,
	VCRC_BYTES = 2,
};
