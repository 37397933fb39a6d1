/* Link widths and speeds from SDR to XDR, and the codes that stand for rates, MTUs and
 * VL counts. */
#pragma once

#include "base/util.h"

enum link_speed {
	SPEED_UNKNOWN,
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10, /* a vendor's extension, which PortInfo shows as QDR */
	SPEED_FDR,
	SPEED_EDR,
	SPEED_HDR,
	SPEED_NDR,
	SPEED_XDR,
	SPEED_COUNT,
};

struct link_rate {
	uint8_t lanes; /* 1, 2, 4, 8 or 12; 0 if unknown */
	uint8_t speed; /* enum link_speed */
};

struct link_rate_text {
	char text[16];
};

/* Bits of PortInfo's CapabilityMask, then of its CapabilityMask2. */
enum port_capability {
	CAP_IS_SM = 1 << 1,
	CAP_SL_MAPPING = 1 << 6,
	CAP_SM_DISABLED = 1 << 10,
	CAP_EXTENDED_SPEEDS = 1 << 14,
	CAP_MASK2 = 1 << 15,
	CAP_CLIENT_REREGISTER = 1 << 25,
	CAP_MULTICAST_TRAP_SUPPRESSION = 1 << 29,
	CAP_MULTICAST_FDB_TOP = 1 << 30,
	CAP2_EXTENDED_SPEEDS2 = 1 << 11,
};

/* "4xHDR", as ibnetdiscover writes it. */
struct link_rate_text link_rate_text(struct link_rate rate);
bool link_rate_parse(const char *text, struct link_rate *rate);
/* From one lane's speed as the diagnostic tools write it: "2.5", "53.125 Gbps" or "FDR10". The rate
 * is zero if either part is unknown. */
struct link_rate link_rate_of_lanes(uint64_t lanes, const char *speed);

/* Mb/s left for data after line coding: 32000 for 4xQDR. For balancing and modelling. */
uint32_t link_data_mbps(struct link_rate rate);
/* Mb/s as the rate is named: 40000 for 4xQDR. The scale of the SA's rate codes. */
uint32_t link_nominal_mbps(struct link_rate rate);

/* Rate codes are not in order of rate: compare their Mb/s. Gives 0 for an unknown code. */
uint32_t rate_code_mbps(uint8_t code);
/* The code of the highest rate that is at most `mbps`, among codes up to `highest_code`. */
uint8_t rate_code_at_most(uint32_t mbps, uint8_t highest_code);
enum { RATE_CODE_HIGHEST = 25 };

/* What a PortInfo says of its link. A switch's external ports carry no capability masks, so
 * `capable` is the PortInfo of its port 0; for other ports it is `info` again. */
struct link_rate port_info_active_rate(const uint8_t *info, const uint8_t *capable);
struct link_rate port_info_best_rate(const uint8_t *info, const uint8_t *capable);

/* In a limit, zero lanes or speed is no limit to that. This is the lower of each. */
struct link_rate link_rate_within(struct link_rate rate, struct link_rate limit);
/* FDR10 is not above QDR, since the same bit enables both. */
bool link_rate_exceeds(struct link_rate rate, struct link_rate limit);
/* The bits of a width mask for so many lanes, or fewer. */
uint8_t widths_up_to(unsigned lanes);
/* The limit that masks of enabled widths and speeds amount to. Their zero is no limit. */
struct link_rate link_limit_of_masks(unsigned widths, unsigned legacy, unsigned extended);
enum { NO_EXTENDED_SPEEDS = 30 }; /* in LinkSpeedExtEnabled */
/* Makes `set` enable what the port of `held` supports within the limit. Leaves the widths or the
 * speeds alone if the limit is silent on them. Returns whether that changes anything. */
bool port_info_limit_rate(uint8_t *set, const uint8_t *held, struct link_rate limit, bool extended);

/* MTU codes 1 to 5 are 256 to 4096 bytes. */
enum { MTU_256 = 1, MTU_512, MTU_1024, MTU_2048, MTU_4096 };

static inline unsigned mtu_bytes(uint8_t code)
{
	return 128u << code;
}

/* 0 if no MTU has that many. */
static inline uint8_t mtu_from_bytes(double bytes)
{
	for (unsigned code = MTU_256; code <= MTU_4096; code++)
		if (bytes == mtu_bytes(code))
			return code;
	return 0;
}

/* VL codes 1 to 5 are 1, 2, 4, 8 and 15 data VLs. */
enum { VLS_1 = 1, VLS_2, VLS_4, VLS_8, VLS_15 };

static inline unsigned vl_count(uint8_t code)
{
	return code >= VLS_15 ? 15 : code ? 1u << (code - 1) : 1;
}
