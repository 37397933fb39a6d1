/* The damping section: how long a link that flaps is kept out of the routes. */
#include "conf/sections.h"

#define WEEK (7 * 24 * 3600 * SECONDS)
#define DURATION(member) \
	&conf_duration, CONF_AT(struct damping_policy, member), .min = 1 * SECONDS, .max = WEEK

static const struct conf_field fields[] = {
	{ "enabled", &conf_flag, CONF_AT(struct damping_policy, enabled),
	  .doc = "Whether links that flap are kept out of the routes. They are named either way." },
	{ "hold", DURATION(hold),
	  .doc = "How long a link that returns for the second time must stay up before it gets "
		 "routes again. Each further return doubles this." },
	{ "hold-max", DURATION(hold_max), .doc = "The longest that a link is damped." },
	{ "forget-after", DURATION(forget_after),
	  .doc = "How long a link must go without a change, after any hold, for its failures to be "
		 "forgotten." },
	{ 0 },
};

static bool check(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	const struct damping_policy *damping = object;

	return damping->hold <= damping->hold_max ||
	       CONF_FAIL(reader, conf_at(node, "hold"),
			 "hold is longer than hold-max; lower it, or raise hold-max");
}

const struct conf_section damping_section = { .fields = fields, .check = check };
