# shellcheck shell=bash disable=SC2317 # cases are called by name
# A running job does not notice a change of manager.
. "$(dirname "$0")/../guest/lib.sh"

# One ping runs throughout, between two hosts whose managers come and go.
test_a_ping_loses_nothing_across_handover_restart_and_takeover() {
	start_tree h0 h2 h4
	NODE=h4 start_opensm -p 1
	wait_active
	start_ipoib h0 h2
	start_ping h0 h2

	NODE=h0 start_ibfmd --priority 9
	wait_up
	wait_log opensm 'Entering STANDBY'
	stop opensm

	stop ibfmd
	NODE=h0 start_ibfmd --priority 9
	wait_up

	NAME=b NODE=h4 start_ibfmd
	wait_log b 'state is copied'
	stop ibfmd KILL
	PATIENCE=30 wait_up 1 b # well within the grace
	expect_no_loss

	# A new neighbour needs the new master's SA, and its multicast tree.
	start_ipoib h4
	expect_ping h4 h2
}

run_cases "$@"
