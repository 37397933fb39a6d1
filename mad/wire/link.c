#include "mad/wire/link.h"

#include "mad/wire/ib.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* libibmad has no fields for XDR. This byte holds active (bits 6:5) and supported (4:3). */
enum { EXTENDED2_BYTE = 56 };

static const struct {
	const char *name;
	uint32_t data_mbps, nominal_mbps; /* for one lane */
} speeds[SPEED_COUNT] = {
	[SPEED_UNKNOWN] = { "???", 0, 0 },	   [SPEED_SDR] = { "SDR", 2000, 2500 },
	[SPEED_DDR] = { "DDR", 4000, 5000 },	   [SPEED_QDR] = { "QDR", 8000, 10000 },
	[SPEED_FDR10] = { "FDR10", 10000, 10000 }, [SPEED_FDR] = { "FDR", 13640, 14000 },
	[SPEED_EDR] = { "EDR", 25000, 25000 },	   [SPEED_HDR] = { "HDR", 50000, 50000 },
	[SPEED_NDR] = { "NDR", 100000, 100000 },   [SPEED_XDR] = { "XDR", 200000, 200000 },
};

static const uint32_t code_mbps[RATE_CODE_HIGHEST + 1] = {
	[2] = 2500,    [3] = 10000,   [4] = 30000,   [5] = 5000,    [6] = 20000,    [7] = 40000,
	[8] = 60000,   [9] = 80000,   [10] = 120000, [11] = 14000,  [12] = 56000,   [13] = 112000,
	[14] = 168000, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 28000,
	[20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000, [25] = 1600000,
};

/* The lanes that each bit of a width mask stands for. */
static const uint8_t width_lanes[] = { 1, 4, 8, 12, 2 };

struct link_rate_text link_rate_text(struct link_rate rate)
{
	struct link_rate_text out;

	snprintf(out.text, sizeof(out.text), "%ux%s", rate.lanes, speeds[rate.speed].name);
	return out;
}

bool link_rate_parse(const char *text, struct link_rate *rate)
{
	char *rest;
	unsigned long lanes = strtoul(text, &rest, 10);

	if (lanes > UINT8_MAX || !memchr(width_lanes, (int)lanes, sizeof(width_lanes)) ||
	    strncasecmp(rest, "x", 1) != 0)
		return false;
	for (unsigned speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
		if (!strcasecmp(rest + 1, speeds[speed].name)) {
			*rate = (struct link_rate){ lanes, speed };
			return true;
		}
	return false;
}

uint32_t link_data_mbps(struct link_rate rate)
{
	return rate.lanes * speeds[rate.speed].data_mbps;
}

uint32_t link_nominal_mbps(struct link_rate rate)
{
	return rate.lanes * speeds[rate.speed].nominal_mbps;
}

uint32_t rate_code_mbps(uint8_t code)
{
	return code <= RATE_CODE_HIGHEST ? code_mbps[code] : 0;
}

uint8_t rate_code_at_most(uint32_t mbps, uint8_t highest_code)
{
	uint8_t best = 2;

	for (int code = 3; code <= MIN(highest_code, RATE_CODE_HIGHEST); code++)
		if (code_mbps[code] <= mbps && code_mbps[code] > code_mbps[best])
			best = code;
	return best;
}

static uint8_t most_lanes(unsigned mask)
{
	uint8_t lanes = 0;

	for (unsigned bit = 0; bit < sizeof(width_lanes); bit++)
		if (mask >> bit & 1)
			lanes = MAX(lanes, width_lanes[bit]);
	return lanes;
}

static unsigned highest_bit(unsigned mask)
{
	return 31 - __builtin_clz(mask);
}

/* Each later speed field overrides the earlier ones, if the port has it and it is not zero. */
static uint8_t highest_speed(const uint8_t *capable, unsigned legacy, unsigned extended,
			     unsigned extended2)
{
	uint32_t mask = mad_get_field((void *)capable, 0, IB_PORT_CAPMASK_F);
	uint32_t mask2 = mad_get_field((void *)capable, 0, IB_PORT_CAPMASK2_F);

	if ((mask & CAP_MASK2) && (mask2 & CAP2_EXTENDED_SPEEDS2) && extended2)
		return SPEED_XDR;
	if ((mask & CAP_EXTENDED_SPEEDS) && extended)
		return SPEED_FDR + highest_bit(extended);
	return legacy & 7 ? SPEED_SDR + highest_bit(legacy & 7) : SPEED_UNKNOWN;
}

struct link_rate port_info_active_rate(const uint8_t *info, const uint8_t *capable)
{
	void *fields = (void *)info;

	return (struct link_rate){
		most_lanes(mad_get_field(fields, 0, IB_PORT_LINK_WIDTH_ACTIVE_F)),
		highest_speed(capable, mad_get_field(fields, 0, IB_PORT_LINK_SPEED_ACTIVE_F),
			      mad_get_field(fields, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F),
			      info[EXTENDED2_BYTE] >> 5 & 3),
	};
}

struct link_rate port_info_best_rate(const uint8_t *info, const uint8_t *capable)
{
	void *fields = (void *)info;

	return (struct link_rate){
		most_lanes(mad_get_field(fields, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F)),
		highest_speed(capable, mad_get_field(fields, 0, IB_PORT_LINK_SPEED_SUPPORTED_F),
			      mad_get_field(fields, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F),
			      info[EXTENDED2_BYTE] >> 3 & 3),
	};
}
