/* SPDX-License-Identifier: GPL-2.0 */
/* What the module and the bridge say to each other over /dev/vhca. One open descriptor is one
 * adapter, and one read or write is one message. Closing it unplugs the adapter. */
#pragma once

#include <linux/types.h>

enum { VHCA_PORTS = 2, VHCA_PKEYS = 128, VHCA_PAYLOAD_BYTES = 4096, VHCA_NAME_BYTES = 64 };

enum vhca_kind {
	VHCA_PACKET,	   /* either way */
	VHCA_MAD,	   /* for the node's agents; comes back with their verdict */
	VHCA_CAPABILITIES, /* to the bridge: software changed a port's capability mask */
	VHCA_PORT,	   /* to the module: a port's state */
	VHCA_PLUG,	   /* to the module, once all ports are described: register the adapter */
};

enum vhca_verdict { VHCA_CONSUMED, VHCA_ANSWERED, VHCA_PASSED_ON };

enum vhca_event {
	VHCA_NEW_LID = 1 << 0,
	VHCA_NEW_SM = 1 << 1,
	VHCA_NEW_PKEYS = 1 << 2,
	VHCA_NEW_GID = 1 << 3,
	VHCA_REREGISTER = 1 << 4,
};

struct vhca_packet {
	__u32 source_qp, destination_qp, qkey, flow_label;
	__u16 slid, dlid, pkey;
	__u16 pkey_index; /* on receipt: the entry that admitted it */
	__u8 sl, has_grh, traffic_class, hop_limit;
	__u8 sgid[16], dgid[16];
};

struct vhca_mad {
	__u32 call;
	__u16 slid;
	__u8 verdict; /* enum vhca_verdict */
};

struct vhca_capabilities {
	__u32 set, clear;
};

/* Its P_Key table is the payload. */
struct vhca_port {
	__u64 guid, prefix;
	__u32 capabilities;
	__u32 events; /* enum vhca_event */
	__u16 lid, sm_lid;
	__u8 state, physical, lmc, sm_sl, subnet_timeout, mtu;
};

/* The device's name is the payload. */
struct vhca_plug {
	__u64 guid;
	__u8 port_count;
	__u8 needs_grh; /* as a virtual function does */
};

struct vhca_header {
	__u16 kind;   /* enum vhca_kind */
	__u16 port;   /* from 1 */
	__u32 length; /* of the payload that follows */
	union {
		struct vhca_packet packet;
		struct vhca_mad mad;
		struct vhca_capabilities capabilities;
		struct vhca_port state;
		struct vhca_plug plug;
	};
};
