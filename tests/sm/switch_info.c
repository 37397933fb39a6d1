#include "sm/sm.h"
#include "tests/support/rig.h"

TEST(a_new_multicast_top_keeps_a_linear_top_that_another_has_raised)
{
	enum { RAISED_TOP = 1023, MULTICAST_TOP = 0xc0ff };
	struct rig *rig = rig_up("fattree2 4");
	struct sma_switch *tables = &sim_node(rig->sim, rig_node(rig, "leaf1"))->forwarding;

	rig_settle(rig);
	tables->lft_top = RAISED_TOP;
	sm_set_multicast_top(rig->manager->sm, MULTICAST_TOP);
	RIG_UNTIL(rig, tables->mft_top == MULTICAST_TOP);
	ck_assert_uint_eq(tables->lft_top, RAISED_TOP);
	rig_destroy(rig);
}
