/* The sa section: the limits that the SA sets to each port. */
#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "max-rate", &conf_rate, CONF_AT(struct sa_policy, max_rate_mbps),
	  .doc = "The highest rate that the SA hands out. It then also keeps to rate codes that "
		 "are no newer than this one's. Old kernels know none after 300Gb/s." },
	{ "max-groups", &conf_number, CONF_AT(struct sa_policy, max_groups), .min = 1,
	  .max = SA_MOST_GROUPS, .doc = "How many multicast groups one port may join." },
	{ "max-services", &conf_number, CONF_AT(struct sa_policy, max_services),
	  .max = SA_MOST_SERVICES, .doc = "How many services one port may register." },
	{ "max-subscriptions", &conf_number, CONF_AT(struct sa_policy, max_subscriptions),
	  .max = SA_MOST_SUBSCRIPTIONS,
	  .doc = "How many subscriptions to notices one port may have." },
	{ "rate-limit", &conf_number, CONF_AT(struct sa_policy, rate_limit), .max = 1000000,
	  .doc = "How many requests one port may send in a second, or 0 for no limit. The rest get "
		 "no answer, so that the host repeats them later." },
	{ 0 },
};

const struct conf_section sa_section = { .fields = fields };
