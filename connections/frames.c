/* Peels frames down to InfiniBand's transport header, or to TCP. */
#include "connections/decode.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <pcap/dlt.h>
#include <pcap/sll.h>

enum {
	ETHERTYPE_ROCE = 0x8915,
	ETHERTYPE_OUTER_VLAN = 0x88a8,
	VLAN_TAG_BYTES = 4,
	ROCE_V2_PORT = 4791,
	ERF_ETHERNET_PAD = 2,
	LOOPBACK_HEADER_BYTES = 4,
	ECN_BITS = 3,
};

static void decode_grh(struct connections *connections, struct envelope *envelope, struct bytes grh)
{
	if (grh.length < GRH_BYTES || grh.at[GRH_NEXT] != GRH_NEXT_BTH)
		return;
	envelope->traffic_class = get_be16(grh.at) >> 4;
	memcpy(envelope->source.gid, grh.at + GRH_SOURCE, GID_BYTES);
	memcpy(envelope->destination.gid, grh.at + GRH_DESTINATION, GID_BYTES);
	decode_transport(connections, envelope, bytes_after(grh, GRH_BYTES));
}

static void decode_lrh(struct connections *connections, struct bytes lrh)
{
	if (lrh.length < LRH_BYTES)
		return;

	struct envelope envelope = {
		.framing = FRAMING_INFINIBAND,
		.source.lid = get_be16(lrh.at + LRH_SLID),
		.destination.lid = get_be16(lrh.at + LRH_DLID),
		.sl = lrh.at[1] >> 4,
	};
	if ((lrh.at[1] & 3) == LRH_NEXT_GRH)
		decode_grh(connections, &envelope, bytes_after(lrh, LRH_BYTES));
	else if ((lrh.at[1] & 3) == LRH_NEXT_BTH)
		decode_transport(connections, &envelope, bytes_after(lrh, LRH_BYTES));
}

static void decode_ip_payload(struct connections *connections, struct envelope *envelope,
			      uint8_t protocol, struct bytes payload)
{
	envelope->traffic_class &= ~ECN_BITS; /* which switches change on the way */
	if (protocol == IPPROTO_TCP) {
		envelope->framing = FRAMING_IWARP;
		decode_tcp(connections, envelope, payload);
	} else if (protocol == IPPROTO_UDP && payload.length >= sizeof(struct udphdr) &&
		   get_be16(payload.at + offsetof(struct udphdr, dest)) == ROCE_V2_PORT) {
		envelope->framing = FRAMING_ROCE_V2;
		decode_transport(connections, envelope,
				 bytes_after(payload, sizeof(struct udphdr)));
	}
}

static void decode_ipv4(struct connections *connections, struct envelope *envelope,
			struct bytes packet)
{
	enum { LAST_WORD = GID_BYTES - sizeof(struct in_addr) };
	struct ip ip;

	if (packet.length < sizeof(ip))
		return;
	memcpy(&ip, packet.at, sizeof(ip));
	if (ntohs(ip.ip_off) & IP_OFFMASK)
		return;
	/* Ethernet pads short frames. A length of 0 is left by segmentation offload. */
	if (ip.ip_len)
		packet = bytes_first(packet, ntohs(ip.ip_len));
	envelope->traffic_class = ip.ip_tos;
	memcpy(envelope->source.ip + LAST_WORD, &ip.ip_src, sizeof(ip.ip_src));
	memcpy(envelope->destination.ip + LAST_WORD, &ip.ip_dst, sizeof(ip.ip_dst));
	decode_ip_payload(connections, envelope, ip.ip_p, bytes_after(packet, 4 * ip.ip_hl));
}

static void decode_ipv6(struct connections *connections, struct envelope *envelope,
			struct bytes packet)
{
	struct bytes payload = bytes_after(packet, sizeof(struct ip6_hdr));
	struct ip6_hdr ip;

	if (packet.length < sizeof(ip))
		return;
	memcpy(&ip, packet.at, sizeof(ip));
	if (ip.ip6_plen)
		payload = bytes_first(payload, ntohs(ip.ip6_plen));
	envelope->traffic_class = ntohl(ip.ip6_flow) >> 20;
	memcpy(envelope->source.ip, &ip.ip6_src, GID_BYTES);
	memcpy(envelope->destination.ip, &ip.ip6_dst, GID_BYTES);

	uint8_t next = ip.ip6_nxt;
	while ((next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) &&
	       payload.length >= sizeof(struct ip6_ext)) {
		next = payload.at[0];
		payload = bytes_after(payload, 8 * (payload.at[1] + 1));
	}
	decode_ip_payload(connections, envelope, next, payload);
}

static void decode_ip(struct connections *connections, struct bytes packet)
{
	struct envelope envelope = { .ip_version = packet.length ? packet.at[0] >> 4 : 0 };

	if (envelope.ip_version == 4)
		decode_ipv4(connections, &envelope, packet);
	else if (envelope.ip_version == 6)
		decode_ipv6(connections, &envelope, packet);
}

/* For a link header that has an Ethernet type at `type_offset`. */
static void decode_typed(struct connections *connections, struct bytes frame, size_t type_offset,
			 size_t header_bytes)
{
	if (frame.length < header_bytes)
		return;

	uint16_t type = get_be16(frame.at + type_offset);
	struct bytes payload = bytes_after(frame, header_bytes);

	while ((type == ETHERTYPE_VLAN || type == ETHERTYPE_OUTER_VLAN) &&
	       payload.length >= VLAN_TAG_BYTES) {
		type = get_be16(payload.at + 2);
		payload = bytes_after(payload, VLAN_TAG_BYTES);
	}
	if (type == ETHERTYPE_ROCE)
		decode_grh(connections, &(struct envelope){ .framing = FRAMING_ROCE_V1 }, payload);
	else if (type == ETHERTYPE_IP || type == ETHERTYPE_IPV6)
		decode_ip(connections, payload);
}

static void decode_ethernet(struct connections *connections, struct bytes frame)
{
	decode_typed(connections, frame, offsetof(struct ether_header, ether_type), ETHER_HDR_LEN);
}

static void decode_erf(struct connections *connections, struct bytes record)
{
	if (record.length < ERF_BYTES)
		return;

	uint8_t type = record.at[ERF_TYPE] & ~ERF_MORE;
	struct bytes packet = bytes_after(record, ERF_BYTES);

	for (bool more = record.at[ERF_TYPE] & ERF_MORE; more && packet.length;) {
		more = packet.at[0] & ERF_MORE;
		packet = bytes_after(packet, ERF_EXTENSION_BYTES);
	}
	if (type == ERF_TYPE_INFINIBAND)
		decode_lrh(connections, packet);
	else if (type == ERF_TYPE_ETHERNET)
		decode_ethernet(connections, bytes_after(packet, ERF_ETHERNET_PAD));
}

static const struct link {
	int type;
	/* Of what follows the header; NULL if that has an Ethernet type, at `type_offset`. */
	void (*decode)(struct connections *connections, struct bytes payload);
	size_t header_bytes, type_offset;
} links[] = {
	{ DLT_ERF, decode_erf },
	{ DLT_INFINIBAND, decode_lrh },
	{ DLT_EN10MB, decode_ethernet },
	{ DLT_LINUX_SLL, NULL, SLL_HDR_LEN, offsetof(struct sll_header, sll_protocol) },
	{ DLT_LINUX_SLL2, NULL, SLL2_HDR_LEN, offsetof(struct sll2_header, sll2_protocol) },
	{ DLT_NULL, decode_ip, LOOPBACK_HEADER_BYTES },
	{ DLT_RAW, decode_ip },
	{ DLT_IPV4, decode_ip },
	{ DLT_IPV6, decode_ip },
};

static const struct link *find_link(int type)
{
	for (size_t i = 0; i < ARRAY_LENGTH(links); i++)
		if (links[i].type == type)
			return &links[i];
	return NULL;
}

bool connections_reads_link(int link_type)
{
	return find_link(link_type);
}

void connections_add_frame(struct connections *connections, int link_type, const uint8_t *frame,
			   size_t length)
{
	const struct link *link = find_link(link_type);
	struct bytes bytes = { frame, length };

	connections->packets++;
	if (link && link->decode)
		link->decode(connections, bytes_after(bytes, link->header_bytes));
	else if (link)
		decode_typed(connections, bytes, link->type_offset, link->header_bytes);
}
