# shellcheck shell=bash disable=SC2317 # run_cases finds the cases by name
# The installed daemon on the kernel's umad device.
. "$(dirname "$0")/../guest/lib.sh"

readonly SERVICE_USER=900

# The cables of an ibnetdiscover dump, without the comments.
cables() {
	awk '/^(Switch|Ca)/ { node = $3 } /^\[/ { sub(/#.*/, ""); gsub(/[ \t]/, ""); print node, $0 }' | sort
}

expect_tools_agree() {
	NODE=$1 on_fabric sminfo >sminfo.out
	expect_in sminfo.out "sm lid $(($(port_value h0 lid))) .*SMINFO_MASTER"
	NODE=$1 on_fabric ibnetdiscover | cables >theirs
	ask topology | cables >ours
	[ -s theirs ] || fail "ibnetdiscover found no cable"
	diff theirs ours
}

is_down() {
	[ "$(port_value "$1" state)" = "1: DOWN" ]
}

# pull_and_return HOST
pull_and_return() {
	sim_do unlink "$1" 1
	wait_until is_down "$1"
	sim_do relink "$1" 1
	wait_active
}

test_ports_become_active_through_switches() {
	start_tree h0 h2
	start_ibfmd
	wait_up 1
	wait_active
	expect_tools_agree h2
	pull_and_return h2
	pull_and_return h0
	wait_until status_is .hosts 8
	expect_tools_agree h2
}

# The kernel drops an answer that comes after the timeout that it was given.
test_a_late_answer_passes_the_kernel() {
	start_tree h0 h2
	sim_do delay leaf1 700
	start_ibfmd
	wait_active
	expect_in ibfmd.log 'is slow'
	expect_not_in ibfmd.log 'does not answer'
}

test_ports_become_active_back_to_back() {
	start_pair
	start_ibfmd
	wait_up 1
	wait_active
	pull_and_return h1
	wait_until status_is .hosts 2
	expect_tools_agree h1
}

# Its name comes first, so it would be the one chosen. It cannot leave the first namespace, so h0's
# adapter joins it there.
test_soft_roce_is_named_and_passed_over() {
	start_pair
	ip link add ethernet type dummy
	ip link set ethernet up
	rdma link add rxe0 type rxe netdev ethernet
	local NODE=first
	ip netns attach first 1
	on h0 rdma dev set vhca_h0 netns first
	on_fabric ibfm ports >ports.out
	expect_in ports.out '^rxe0 .*RoCE'
	expect_in ports.out '^vhca_h0 .*InfiniBand'
	! on_fabric ibfmd --once --device rxe0 --state-dir rxe.state --socket rxe.sock 2>refusal ||
		fail "ibfmd took the RoCE port"
	expect_in refusal 'rxe0.*(RoCE|Ethernet)'
	start_ibfmd
	wait_up 1
	wait_active h1
	ip link delete ethernet
}

# As a udev rule would.
grant_devices() {
	chgrp "$SERVICE_USER" /dev/infiniband/{umad,issm}*
	chmod g+rw /dev/infiniband/{umad,issm}*
}

test_an_unprivileged_daemon_outlives_its_adapter() {
	local daemon=(setpriv --reuid "$SERVICE_USER" --regid "$SERVICE_USER" --clear-groups
		ibfmd --socket "$SCRATCH/ibfmd.sock" --state-dir "$SCRATCH/ibfmd.state")
	start_tree h0 h2
	chown "$SERVICE_USER" "$SCRATCH"
	! on_fabric "${daemon[@]}" --once 2>refusal || fail "ibfmd ran without access to the device"
	expect_in refusal '/dev/infiniband/umad'

	grant_devices
	start_on_fabric ibfmd "${daemon[@]}"
	wait_up 1
	local lid
	lid=$(port_value h0 lid)
	unplug h0
	wait_log ibfmd 'vhca_h0 port 1 is gone'
	sim_do unlink h2 1
	sim_do relink h2 1
	plug h0
	grant_devices
	wait_log ibfmd 'vhca_h0 port 1 is back'
	wait_active
	expect_equal "$(port_value h0 lid)" "$lid" "the manager's LID"
	wait_until status_is .hosts 8
	expect_tools_agree h2
}

run_cases "$@"
