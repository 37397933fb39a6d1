#include "mad/wire/link.h"

#include "mad/wire/ib.h"
#include "mad/wire/port_info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

struct link_rate link_rate_of_lanes(uint64_t lanes, const char *speed)
{
	double mbps = strtod(speed, NULL) * 1000;

	if (lanes > UINT8_MAX || !memchr(width_lanes, (int)lanes, sizeof(width_lanes)))
		return (struct link_rate){ 0 };
	if (strstr(speed, "FDR10"))
		return (struct link_rate){ lanes, SPEED_FDR10 };
	/* The signalling rate is up to a sixteenth above the nominal one. */
	for (unsigned i = SPEED_SDR; i < SPEED_COUNT; i++)
		if (mbps >= speeds[i].nominal_mbps && mbps < speeds[i].nominal_mbps * 1.1)
			return (struct link_rate){ lanes, i };
	return (struct link_rate){ 0 };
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

static uint8_t lower_given(uint8_t a, uint8_t b)
{
	return a && b ? MIN(a, b) : MAX(a, b);
}

struct link_rate link_rate_within(struct link_rate rate, struct link_rate limit)
{
	return (struct link_rate){ lower_given(rate.lanes, limit.lanes),
				   lower_given(rate.speed, limit.speed) };
}

bool link_rate_exceeds(struct link_rate rate, struct link_rate limit)
{
	return (limit.lanes && rate.lanes > limit.lanes) ||
	       (limit.speed && (rate.speed == SPEED_FDR10 ? SPEED_QDR : rate.speed) > limit.speed);
}

uint8_t widths_up_to(unsigned lanes)
{
	uint8_t mask = 0;

	for (unsigned bit = 0; bit < sizeof(width_lanes); bit++)
		mask |= (width_lanes[bit] <= lanes) << bit;
	return mask;
}

struct link_rate link_limit_of_masks(unsigned widths, unsigned legacy, unsigned extended)
{
	struct link_rate limit = { most_lanes(widths) };

	if (extended == NO_EXTENDED_SPEEDS)
		limit.speed = legacy & 7 ? SPEED_SDR + highest_bit(legacy & 7) : SPEED_QDR;
	else if (extended & 0xf)
		limit.speed = SPEED_FDR + highest_bit(extended & 0xf);
	return limit;
}

/* `none` is the field's word for an empty mask, or 0 if it has no such. */
static bool enable(uint8_t *set, const uint8_t *held, enum port_field field, unsigned mask,
		   unsigned none)
{
	unsigned before = port_info_get(held, field);

	if (before == mask || (!mask && (!none || before == none)))
		return false;
	port_info_set(set, field, mask ? mask : none);
	return true;
}

bool port_info_limit_rate(uint8_t *set, const uint8_t *held, struct link_rate limit, bool extended)
{
	unsigned widths = widths_up_to(limit.lanes),
		 legacy = (1u << MIN(limit.speed, SPEED_QDR)) - 1;
	unsigned later = limit.speed < SPEED_FDR ? 0 : (2u << (limit.speed - SPEED_FDR)) - 1;
	bool changes = enable(set, held, FIELD_WIDTH_ENABLED,
			      widths & port_info_get(held, FIELD_WIDTH_SUPPORTED), 0);

	changes |= enable(set, held, FIELD_SPEED_ENABLED,
			  legacy & port_info_get(held, FIELD_SPEED_SUPPORTED), 0);
	if (extended && limit.speed)
		changes |= enable(set, held, FIELD_EXTENDED_SPEED_ENABLED,
				  later & port_info_get(held, FIELD_EXTENDED_SPEED_SUPPORTED),
				  NO_EXTENDED_SPEEDS);
	return changes;
}
