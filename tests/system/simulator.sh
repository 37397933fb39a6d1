#!/bin/bash
# ibfm-sim, judged by programs that others wrote: OpenSM, osmtest, infiniband-diags and ibsim.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# bring_up RECIPE...
bring_up() {
	generate "$@" >fabric.topo
	start_sim fabric.topo
	start_opensm
	wait_up 1 opensm
}

lid_of() {
	NODE=$1 on_fabric ibstat | awk '/Base lid/ { print $3 }'
}

test_opensm_brings_it_up_and_mends_it() {
	bring_up fattree2 8 --shuffle
	judge
	expect_equal "$(figure hosts)" 32
	on_fabric ibnetdiscover >before
	local port
	port=$(sed -n '/^Switch.*"leaf1"/,/^$/s/^\[\([0-9]*\)\].*"spine0".*/\1/p' before)
	sim_do unlink leaf1 "$port"
	wait_up 2 opensm
	wait_until referee_passes
	expect_equal "$(on_fabric ibnetdiscover | grep -c '^\[')" $(($(grep -c '^\[' before) - 2))
}

test_the_link_list_of_opensm_gives_the_same_fabric() {
	generate fattree2 8 --shuffle >fabric.topo
	start_sim fabric.topo
	start_opensm -D 0x43
	wait_up 1 opensm
	wait_until ibfm topology --from fabric.topo --diff opensm.state/opensm-subnet.lst
	expect_status 0 ibfm topology --from opensm.state/opensm-subnet.lst --diff fabric.topo
}

test_osmtest_accepts_opensm() {
	need_programs osmtest
	bring_up fattree2 4
	local flow
	for flow in c v s m a; do
		NODE=h3 on_fabric osmtest -f "$flow" -i inventory -w 1 -t 250 -l "$SCRATCH/osmtest.log" >flow.log
		expect_in flow.log 'OSMTEST: TEST .* PASS'
	done
}

test_saquery_returns_whole_tables() {
	bring_up fattree2 24
	expect_equal "$(NODE=h200 on_fabric saquery NodeRecord | grep -c 'NodeRecord dump')" $((288 + 36))
	expect_equal "$(NODE=h200 on_fabric saquery LinkRecord | grep -c 'LinkRecord dump')" $((4 * 288))
}

# What the tools print of a fabric that OpenSM has brought up, less the intended differences.
run_tools() {
	local command
	start_opensm
	wait_up 1 opensm
	stop opensm
	for command in ibstat ibnetdiscover iblinkinfo 'ibroute 2' 'ibtracert 1 14' \
		'ibportstate -D 0,1 3 query' 'perfquery 2 3' 'smpquery portinfo 2 0' \
		'smpquery '{nodeinfo,nodedesc,switchinfo,pkeys,sl2vl}' 2'; do
		echo "$command"
		# shellcheck disable=SC2086
		on_fabric $command
	done | grep -vE 'generated on|(Data|Pkts):' |
		sed -E -f "$ROOT/tests/system/simulator-differences.sed"
}

test_tools_print_what_they_print_on_ibsim() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	run_tools >ours
	start_ibsim fabric.topo
	rm -r opensm.state
	run_tools >theirs
	expect_in ours 'To ca .*"h7 mlx5_0"'
	diff ours theirs
}

test_ibportstate_takes_a_link_down_and_up() {
	bring_up fattree2 4
	on_fabric ibportstate -D 0,1 2 disable
	NODE=h1 on_fabric ibstat >out
	expect_in out 'State: Down'
	on_fabric ibportstate -D 0,1 2 enable
	wait_until eval "NODE=h1 on_fabric ibstat | grep 'State: Active'"
}

test_congestion_settings_read_back() {
	bring_up fattree2 4
	local host switch
	host=$(lid_of h5)
	switch=$(lid_of leaf0)
	on_fabric ibccconfig SwitchCongestionSetting "$switch" 0x1f 0x6 0x0 0xa 4 0 0:0 9
	on_fabric ibccquery SwitchCongestionSetting "$switch" >out
	expect_in out '^Threshold:\.*0x0a$'
	expect_in out '^Marking_Rate:\.*9$'
	on_fabric ibccconfig CACongestionSetting "$host" 1 0x1 150 2 3 4
	on_fabric ibccquery CACongestionSetting "$host" >out
	expect_in out '^CCTI_Timer:\.*150$'
	on_fabric ibccconfig CongestionControlTable "$host" 1 0 0:1 1:77
	on_fabric ibccquery CongestionControlTable "$host" >out
	expect_in out 'CCT_Multiplier:\.*77$'
}

test_raised_counters_show_in_perfquery() {
	bring_up fattree2 4
	sim_do raise h5 1 SymbolErrorCounter 12
	on_fabric perfquery "$(lid_of h5)" 1 >out
	expect_in out '^SymbolErrorCounter:\.*12$'
	on_fabric perfquery -x "$(lid_of h5)" 1 >out
	expect_in out '^PortRcvPkts:'
}

is_sm() {
	local mask
	mask=$(on_fabric ibstat | awk '/Capability mask/ { print $3 }')
	[ $((mask & 2)) = "$(($1 * 2))" ]
}

test_issm_is_released_when_its_holder_dies() {
	bring_up ring 3 1
	is_sm 1
	stop opensm KILL
	wait_until is_sm 0
}

test_hundreds_of_clients_outlast_those_that_die_or_send_rubbish() {
	need_programs perl
	bring_up fattree2 24
	# Each holds its device open until all have theirs.
	local host
	mkfifo gate
	exec {gate}<>gate
	for host in $(seq 1 200); do
		NODE=h$host start_on_fabric "holder$host" sh -c \
			'exec 9<>/dev/infiniband/umad0 && echo open && read -r _ <gate'
	done
	for host in $(seq 1 200); do wait_log "holder$host" open; done
	perl -MSocket -e 'srand 1; for (1 .. 200) {
		socket my $s, AF_UNIX, SOCK_SEQPACKET, 0; connect $s, pack_sockaddr_un "sim.sock" or die;
		my $junk = join "", map { chr rand 256 } 1 .. rand 320;
		send $s, pack("QLlQ", 0, 0x1bf30001 + $_ % 10, 0, $_ % 3 ? length $junk : rand 1e9) . $junk, 0 }'
	stop holder1 KILL
	judge
	seq 199 >&"$gate"
}

test_a_removed_device_fails_and_returns() {
	bring_up ring 3 1
	sim_do remove-device h1
	NODE=h1 on_fabric ibstat -l >out || true
	expect_not_in out mlx5_0
	sim_do restore-device h1
	wait_until eval "NODE=h1 on_fabric ibstat | grep 'State: Active'"
}

test_mistakes_are_named() {
	generate ring 3 1 >fabric.topo
	head -n 30 fabric.topo >short.topo
	expect_status 1 ibfm-sim serve short.topo --socket sim.sock
	expect_in err 'short.topo:[0-9]+: .*truncated'
	expect_status 2 ibfm-sim exec --socket sim.sock -- true
	expect_in err 'no simulator answers'
	expect_status 2 ibfm-sim serve fabric.topo --socket short.topo
	expect_in err 'not a socket'
	start_sim fabric.topo
	expect_status 2 ibfm-sim serve fabric.topo --socket sim.sock
	expect_in err 'in use'
	expect_status 2 ibfm-sim exec --socket sim.sock --node nobody -- true
	expect_in err nobody
	expect_status 2 sim_do unlink sw0 99
	expect_status 127 on_fabric no-such-program
	stop sim KILL
	start_sim fabric.topo
	stop sim
	expect_equal "$STATUS" 0
}

run_cases "$@"
