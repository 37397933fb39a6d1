#!/bin/bash
# Healing and maintenance with the built programs, judged by the referee and infiniband-diags.
# shellcheck source=lib.sh disable=SC2317 # run_cases finds the cases by name
source "$(dirname "$0")/lib.sh"

identifier() {
	awk -v name="\"$1\"" '$1 == "Switch" && $5 == name { print $3 }' fabric.topo
}

lid_of() {
	on_fabric ibnetdiscover | sed -nE "s/^Switch.*# \"$1\" .* lid ([0-9]+) .*/\1/p"
}

# host_routes SWITCH PORT: how many hosts the switch sends out of that port.
host_routes() {
	on_fabric ibroute "$(lid_of "$1")" | grep -cE "^0x[0-9a-f]+ 0*$2 : \(Channel Adapter" || true
}

busiest_is() {
	referee_passes && [ "$(figure busiest_link)" = "$1" ]
}

test_a_lost_uplink_moves_only_broken_routes_on_ibsim() {
	local busiest
	generate fattree3 8 >fabric.topo
	start_ibsim fabric.topo
	start_ibfmd
	wait_up 1
	judge --save before
	busiest=$(figure busiest_link)
	ibsim_do Unlink "$(identifier leaf1.1)[6]"
	wait_up 2
	judge --since before
	[ "$(figure routes_broken)" -gt 0 ] || fail "the cable carried nothing"
	expect_equal "$(figure intact_routes_moved)" 0 intact_routes_moved
	expect_equal "$(status_of .engine)" tree "the engine"
	ibsim_do ReLink "$(identifier leaf1.1)[6]"
	wait_up 3
	wait_until busiest_is "$busiest"
}

test_a_drain_empties_a_link_and_outlasts_a_restart_on_ibsim() {
	generate fattree2 8 >fabric.topo
	start_ibsim fabric.topo
	start_ibfmd
	wait_up 1
	expect_equal "$(host_routes spine1 3)" 4 "routes before"
	expect_status 0 ask drain spine1:3 --reason 'bent cable'
	expect_in out 'no traffic'
	expect_equal "$(host_routes leaf2 6)" 0 "routes up the drained link"
	expect_status 1 ask drain leaf2
	expect_in err 'only way to .*--force'
	judge

	stop ibfmd
	start_ibfmd
	wait_up 1
	expect_status 0 ask maintenance
	expect_in out '"spine1".* port 3 +drained +0 .*bent cable'
	expect_equal "$(host_routes leaf2 6)" 0 "routes after a restart"
	expect_status 0 ask undrain leaf2:6
	expect_equal "$(host_routes leaf2 6)" 7 "routes afterwards"
	judge
}

physical_state_is() {
	on_fabric smpquery portinfo "$(lid_of spine1)" 3 | grep -q "^PhysLinkState:\.*$1"
}

test_ports_are_disabled_and_a_freeze_holds() {
	generate fattree2 6 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	expect_status 0 ask port disable spine1:3
	wait_until physical_state_is Disabled
	expect_status 2 ask port enable spine1
	expect_status 0 ask freeze --reason 'acceptance run'
	expect_status 1 ask port enable spine1:3
	expect_in err 'frozen by .*acceptance run'
	expect_status 0 ask rebalance --dry-run
	expect_in out 'would move'
	expect_status 0 ask unfreeze
	expect_status 0 ask port enable spine1:3
	wait_until physical_state_is LinkUp
	wait_until referee_passes
}

test_a_freeze_and_a_drain_outlast_a_kill_right_after_the_answer() {
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	local command
	for command in 'drain spine2' 'drain spine1:3 --no-wait' freeze; do
		start_ibfmd
		wait_up 1
		# shellcheck disable=SC2086
		ask $command
		stop ibfmd KILL
	done
	start_ibfmd
	wait_up 1
	expect_equal "$(status_of '[.frozen, .drains, .changes.stored] | @csv')" true,2,3
}

test_a_stop_tells_a_waiting_command_that_its_change_is_stored() {
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	ask drain spine1
	sim_do drop-sets leaf1 on
	start waiting ibfm --socket ibfmd.sock undrain spine1
	wait_until status_is .changes.stored 2
	stop ibfmd
	expect_status 1 finish waiting
	expect_in waiting.log 'the change is stored, but the daemon is stopping'
}

test_a_change_says_what_it_would_do_and_what_it_has_done() {
	generate fattree2 6 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	expect_status 0 ask drain spine1 --dry-run
	expect_in out '^Routes that move: [1-9]'
	expect_in out '^Dry run: nothing was changed'
	expect_not_in out 'is drained'
	expect_status 0 ask drain spine1 --no-wait
	expect_equal "$(cut -d ';' -f 1 out | cut -d : -f 1)" $'cost\nrandom throughput\nChange 1 is accepted'
	wait_until status_is .changes.confirmed 1
	expect_status 2 ask undrain spine1 --wait --no-wait
	expect_status 2 ask partitions add default h1 --membership ''
	expect_in err 'membership takes full, limited or both, not ""'
}

test_a_spare_switch_takes_the_place_of_the_old() {
	local lid
	generate fattree2 6 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	lid=$(lid_of spine1)
	sim_do power spine1 off
	wait_until status_is .switches 8
	sim_do describe spine1 spare
	sim_do guid spine1 0x5000
	wait_until status_is .switches 9
	expect_status 0 ask replace spine1 spare
	expect_equal "$(lid_of spare)" "$lid" "the spare's LID"
	judge
}

run_cases "$@"
