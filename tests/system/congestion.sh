#!/bin/bash
# Congestion control, as ibccquery and ibccconfig see it, beside OpenSM.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# lid_of NAME
lid_of() {
	on_fabric ibnetdiscover -p |
		awk -v name="( '$1" '!found && (index($0, name "\047") || index($0, name " ")) { print $2; found = 1 }'
}

# field NAME FILE: each value of a field in ibccquery's output.
field() {
	sed -n "s/^[[:space:]]*$1:\?\.\.*//p" "$2"
}

start_managed() {
	need_programs ibccquery ibccconfig
	generate fattree2 4 >fabric.topo
	[ -e ibfm.yaml ] || echo 'congestion: {enabled: true}' >ibfm.yaml
	"$1" fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_log ibfmd 'congestion control is on'
}

# Everything that can be set on one host and one switch.
settings() {
	local host switch
	host=$(lid_of h5)
	switch=$(lid_of leaf1)
	{
		on_fabric ibccquery CK "$host"
		on_fabric ibccquery CS "$host"
		on_fabric ibccquery CT "$host"
		on_fabric ibccquery SS "$switch"
	} | grep -v '^#'
}

settings_are() {
	settings | cmp -s - "$1"
}

test_reads_back_as_planned_and_is_mended() {
	start_managed start_sim
	ask congestion table h5 --json >plan.json
	settings >planned
	expect_equal "$(field CCT_Multiplier planned | head -n "$(jq '.table | length' plan.json)")" \
		"$(jq '.table[].multiplier' plan.json)" "the multipliers"
	expect_equal "$(field CCT_Shift planned | head -n "$(jq '.table | length' plan.json)")" \
		"$(jq '.table[].shift' plan.json)" "the shifts"
	expect_equal "$(field CCTI_Limit planned | tail -n 1)" "$(jq '.table | length - 1' plan.json)"
	expect_equal "$(field CCTI_Timer planned)" "$(jq '.service_levels[].timer_ticks' plan.json)"
	expect_equal "$(field CCTI_Increase planned)" "$(jq '.service_levels[].increase' plan.json)"
	expect_equal "$(($(field Threshold planned)))" "$(jq .switch.threshold plan.json)"
	expect_equal "$(field Marking_Rate planned)" "$(jq .switch.marking_rate plan.json)"
	expect_in planned 'Victim_Mask:\.+(0x)?0*6$'

	on_fabric ibccconfig SS "$(lid_of leaf1)" 0x1f 0 0 1 0 0 0:0 77
	on_fabric ibccconfig CS "$(lid_of h5)" 0 0x4 9 9 9 9
	on_fabric ibccconfig CT "$(lid_of h5)" 2 0 0:1 0:2 0:3
	POLL=0.5 wait_until settings_are planned
	ask congestion --json >status.json
	expect_equal "$(jq .counts.in_step status.json)" 14
	jq -r '.nodes[].node' status.json | sort --check --version-sort
	expect_equal "$(jq '[.nodes[] | select(.mended > 0)] | length' status.json)" 2

	sim_do congested leaf2 2 "$(lid_of h1)" "$(lid_of h5)" 3
	ask congestion log >out
	expect_in out '^leaf2 port 2, towards h5'
	expect_in out 'h1 mlx5_0 +h5 mlx5_0 +3 +1'
}

test_literal_table_matches_opensm() {
	need_programs ibccquery
	generate fattree2 4 >fabric.topo
	cat >opensm.conf <<-EOF
		congestion_control TRUE
		cc_sw_cong_setting_control_map 0x1d
		cc_sw_cong_setting_victim_mask 0x0000000000000000000000000000000000000000000000000000010000000a1e
		cc_sw_cong_setting_credit_mask 0xff
		cc_sw_cong_setting_threshold 0x0f
		cc_sw_cong_setting_packet_size 8
		cc_sw_cong_setting_credit_starvation_threshold 0x02
		cc_sw_cong_setting_credit_starvation_return_delay 2:77
		cc_sw_cong_setting_marking_rate 10
		cc_ca_cong_setting_port_control 0x0001
		cc_ca_cong_setting_control_map 0x800b
		cc_ca_cong_setting_ccti_timer 0 150
		cc_ca_cong_setting_ccti_timer 1 150
		cc_ca_cong_setting_ccti_timer 2 5
		cc_ca_cong_setting_ccti_timer 15 65535
		cc_ca_cong_setting_ccti_increase 0 1
		cc_ca_cong_setting_ccti_increase 1 1
		cc_ca_cong_setting_trigger_threshold 15 2
		cc_ca_cong_setting_ccti_min 15 3
		cc_cct 0:0,$(seq -s , -f '3:%g' 1 40),$(seq -s , -f '1:%g' 11 69)
	EOF
	start_sim fabric.topo
	start_opensm -F opensm.conf
	wait_up 1 opensm
	settings >opensm.settings
	expect_in opensm.settings 'CCTI_Limit:\.+99'
	stop opensm
	stop sim

	ibfm import --conf opensm.conf >ibfm.yaml
	start_managed start_sim
	settings | diff opensm.settings -
}

# ibsim takes this class for subnet management, so a Set would land in its P_Key or SL2VL tables.
test_ibsim_is_left_undamaged() {
	generate fattree2 4 >fabric.topo
	echo 'version: 1' >ibfm.yaml
	start_ibsim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up
	port_tables() {
		on_fabric smpquery pkeys "$(lid_of h5)"
		on_fabric smpquery sl2vl "$(lid_of h5)"
		on_fabric smpquery pkeys "$(lid_of leaf1)" 0
	}
	port_tables >before
	echo 'congestion: {enabled: true}' >ibfm.yaml
	ask reload
	wait_log ibfmd 'congestion control is on: 0 in step \(0 written\), 14 without support'
	expect_equal "$(ask congestion --recheck --json | jq .counts.skipped)" 14
	port_tables | diff before -
	judge
}

test_simulate() {
	generate fattree2 12 >fabric.topo
	ibfm congestion simulate fabric.topo --senders 8 --plot plot.svg --json >result.json
	jq -e '.off.victims_keep < 0.7 and .on.victims_keep > 0.9 and .on.hot_link_busy > 0.9' result.json
	expect_equal "$(grep -c '<polyline' plot.svg)" 4
	expect_status 2 ibfm congestion simulate fabric.topo --senders 72
	expect_in err 'from 1 to 71 senders'
	expect_status 2 ibfm congestion simulate fabric.topo --pattern storm
	expect_status 2 ibfm congestion simulate fabric.topo --duration 0
	expect_status 1 ibfm congestion simulate missing.topo
}

run_cases "$@"
