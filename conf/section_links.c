/* An entry of subnet.link-limits. */
#include "conf/sections.h"

#include <string.h>

static bool read_speed(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	struct link_rate rate;

	if (!conf_expect_scalar(reader, node, "a speed such as EDR"))
		return false;

	SCRATCH char *text = xasprintf("4x%s", node->text);
	if (!link_rate_parse(text, &rate) || rate.speed == SPEED_FDR10)
		return CONF_FAIL(
			reader, node,
			"\"%.40s\" is no speed that a link can be limited to; give SDR, DDR, "
			"QDR, FDR, EDR, HDR, NDR or XDR",
			node->text);
	*(uint8_t *)value = rate.speed;
	return true;
}

static struct conf_node *write_speed(struct conf_writer *writer, const struct conf_field *field,
				     const void *value)
{
	struct link_rate rate = { 4, *(const uint8_t *)value };
	const char *text = arena_strdup(writer->arena, link_rate_text(rate).text + strlen("4x"));

	return rate.speed ? conf_write_text(writer, field, &text) : NULL;
}

static bool read_width(struct conf_reader *reader, UNUSED const struct conf_field *field,
		       const struct conf_node *node, void *value)
{
	struct link_rate rate;

	if (!conf_expect_scalar(reader, node, "a width such as 4x"))
		return false;

	SCRATCH char *text = xasprintf(strpbrk(node->text, "xX") ? "%sSDR" : "%sxSDR", node->text);
	if (!link_rate_parse(text, &rate))
		return CONF_FAIL(reader, node, "\"%.40s\" is no width; give 1x, 2x, 4x, 8x or 12x",
				 node->text);
	*(uint8_t *)value = rate.lanes;
	return true;
}

static struct conf_node *write_width(struct conf_writer *writer, const struct conf_field *field,
				     const void *value)
{
	unsigned lanes = *(const uint8_t *)value;
	const char *text = arena_printf(writer->arena, "%ux", lanes);

	return lanes ? conf_write_text(writer, field, &text) : NULL;
}

static const struct conf_type speed_type = { "SDR|DDR|QDR|FDR|EDR|HDR|NDR|XDR", read_speed,
					     write_speed };
static const struct conf_type width_type = { "1x|2x|4x|8x|12x", read_width, write_width };

static const struct conf_field fields[] = {
	{ "links", &conf_list, CONF_LIST_AT(struct link_limit, links), .item = &conf_place,
	  .doc = "Cables, or all those of a node. Without this key, every link." },
	{ "speed", &speed_type, CONF_AT(struct link_limit, rate.speed),
	  .doc = "The highest speed of a lane." },
	{ "width", &width_type, CONF_AT(struct link_limit, rate.lanes), .doc = "The most lanes." },
	{ "only-below-fdr", &conf_flag, CONF_AT(struct link_limit, only_below_fdr),
	  .doc = "Leaves out the links that can run at FDR or faster, as OpenSM's force_link_speed "
		 "does." },
	{ 0 },
};

static bool check(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct link_limit *limit = object;

	if (conf_member(node, "links") && !limit->links.count)
		return CONF_FAIL(
			reader, conf_at(node, "links"),
			"the list of links is empty; leave the key out to limit every link");
	return limit->rate.lanes || limit->rate.speed ||
	       CONF_FAIL(reader, node, "this limits nothing; give a speed or a width");
}

const struct conf_section link_limit_section = { .fields = fields, .check = check };
