#include "base/text.h"
#include "tests/support/test.h"

TEST(only_visible_text_passes)
{
	char out[64];

	ck_assert_str_eq(text_printable(out, sizeof(out), "n\xc5\x93ud \033[2J\n\xff\xc2\x9b"),
			 "n\xc5\x93ud \\x1b[2J\\x0a\\xff\\xc2\\x9b");
	ck_assert_str_eq(text_printable(out, 5, "ab\n"), "ab");
}

TEST(numbers_are_decimal_or_hexadecimal)
{
	uint64_t value;

	ck_assert(text_to_u64("010", &value) && value == 10);
	ck_assert(text_to_u64("0XFFFFFFFFFFFFFFFF", &value) && value == UINT64_MAX);
	ck_assert(!text_to_u64("18446744073709551616", &value));
	ck_assert(!text_to_u64("-1", &value));
	ck_assert(!text_to_u64("0x", &value));
}
