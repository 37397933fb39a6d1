/* MTU, rate and packet lifetime, which a request bounds with a selector: greater than, less than,
 * exactly, or the best there is. Selector and code share one byte. */
#pragma once

#include "policy/sa.h"

enum quantity { QUANTITY_MTU, QUANTITY_RATE, QUANTITY_LIFETIME };

/* What a request that leaves out the selector or the value asks for. */
enum { SELECT_ANY = 0xff };

bool selector_is_valid(enum quantity quantity, uint8_t asked);
bool selector_holds(enum quantity quantity, uint8_t asked, uint8_t code);
/* Lowers `code`, the most that can be had, to the highest that was asked for. False if none is. */
bool selector_settle(enum quantity quantity, uint8_t asked, uint8_t *code);
/* The byte for a reply. */
uint8_t selector_exactly(uint8_t code);
uint8_t selector_code(uint8_t byte);

/* The code to hand out for a rate: under a cap, neither faster than it nor newer than its code. */
uint8_t rate_to_give(const struct sa_policy *policy, uint32_t mbps);
