#include "sa/selector.h"

#include "mad/wire/link.h"

#include <infiniband/umad_sa.h>

/* Every client knows the rate codes up to this one. */
enum { RATE_CODE_OLDEST = 10 };

uint8_t selector_exactly(uint8_t code)
{
	return umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, code);
}

uint8_t selector_code(uint8_t byte)
{
	return umad_sa_get_rate_mtu_or_life(byte);
}

static unsigned selector_of(uint8_t byte)
{
	return byte >> UMAD_SA_SELECTOR_SHIFT;
}

/* Rate codes are not in order. */
static uint32_t magnitude(enum quantity quantity, uint8_t code)
{
	return quantity == QUANTITY_RATE ? rate_code_mbps(code) : code;
}

static bool exists(enum quantity quantity, uint8_t code)
{
	if (quantity == QUANTITY_MTU)
		return code >= MTU_256 && code <= MTU_4096;
	return quantity == QUANTITY_LIFETIME ? code <= UMAD_SA_RATE_MTU_PKT_LIFE_MASK
					     : rate_code_mbps(code) != 0;
}

bool selector_is_valid(enum quantity quantity, uint8_t asked)
{
	return selector_of(asked) == UMAD_SA_SELECTOR_LARGEST_AVAIL ||
	       exists(quantity, selector_code(asked));
}

bool selector_holds(enum quantity quantity, uint8_t asked, uint8_t code)
{
	if (selector_of(asked) == UMAD_SA_SELECTOR_LARGEST_AVAIL)
		return true;

	uint32_t have = magnitude(quantity, code),
		 bound = magnitude(quantity, selector_code(asked));
	if (selector_of(asked) == UMAD_SA_SELECTOR_EXACTLY)
		return have == bound;
	return selector_of(asked) == UMAD_SA_SELECTOR_LESS_THAN ? have < bound : have > bound;
}

bool selector_settle(enum quantity quantity, uint8_t asked, uint8_t *code)
{
	uint8_t bound = selector_code(asked), lower;

	if (selector_holds(quantity, asked, *code))
		return true;
	if (selector_of(asked) == UMAD_SA_SELECTOR_EXACTLY)
		lower = bound;
	else if (quantity == QUANTITY_RATE) /* no newer code than those in play, for old clients */
		lower = rate_code_at_most(rate_code_mbps(bound) - 1,
					  MAX(MAX(bound, *code), RATE_CODE_OLDEST));
	else
		lower = bound - 1;
	if (!exists(quantity, lower) || !selector_holds(quantity, asked, lower) ||
	    magnitude(quantity, lower) > magnitude(quantity, *code))
		return false;
	*code = lower;
	return true;
}

uint8_t rate_to_give(const struct sa_policy *policy, uint32_t mbps)
{
	if (!policy->max_rate_mbps)
		return rate_code_at_most(mbps, RATE_CODE_HIGHEST);

	uint8_t newest = rate_code_at_most(policy->max_rate_mbps, RATE_CODE_HIGHEST);
	return rate_code_at_most(MIN(mbps, policy->max_rate_mbps), MAX(newest, RATE_CODE_OLDEST));
}
