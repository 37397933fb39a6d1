#!/bin/bash
# Firmware, labels and adaptive routing through the programs, and `ibfm probe`.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

# Quantum-2 and ConnectX-7.
generate_ndr() {
	generate "$@" | sed 's/devid=0xd2f0/devid=0xd2f2/; s/devid=0x101b/devid=0x1021/'
}

bring_up_once() {
	rm -rf ibfmd.state
	start_ibfmd --once "$@"
	finish ibfmd
}

expect_only_gets() {
	sim_do counters >counted
	expect_in counted '^gets=[1-9]'
	expect_in counted '^sets=0$'
}

test_nodes_and_audit_name_firmware_and_adaptive_routing() {
	generate_ndr fattree2 4 >fabric.topo
	start_sim fabric.topo
	sim_do firmware h3 28.39.1002
	sim_do adaptive-routing spine1 on
	start_ibfmd
	wait_until status_is .firmware.nodes_read 14
	expect_status 0 ask nodes
	expect_in out '^h3 .* ConnectX-7 +28\.39\.1002 +MT_0000001120 '
	expect_in err '28\.40\.1000 on 7 nodes; 28\.39\.1002 on h3 mlx5_0'
	expect_status 0 ask node spine1
	expect_in out 'Quantum-2, firmware 31\.2012\.1024, PSID MT_0000000577, adaptive routing on'
	stop ibfmd
	sim_do busy leaf2 100 0xff17
	sim_do clear-counters
	expect_status 0 on_fabric ibfm audit
	expect_in out 'adaptive routing is on in 1 of 6 switches: spine1;'
	expect_in out '^1 switches may route adaptively'
	expect_only_gets
}

test_a_real_clusters_plan_is_checked_by_labels() {
	need_shared fabrics/ndr-542.topo
	local dump=$SHARED/fabrics/ndr-542.topo
	ibfm topology --from "$dump" --format json |
		jq -r '.links[] | [(.a, .b) | .guid, (.label // .port)] | @csv' >plan.csv
	expect_in plan.csv '"1/7/2"'
	expect_status 0 ibfm topology --from "$dump" --diff plan.csv
	expect_status 0 ibfm plan "$dump" --fail A09-P1-IBLEAF-04-04:1/7/2
	expect_in out 'cuts off 1 host'
	expect_in out 'IBSPINE-[0-9]+:[0-9]+ \(1/[0-9]+/[12]\)'
}

# How many requests ibsim has shown with this method, in two hexadecimal digits.
ibsim_requests() {
	ibsim_do Verbose 3
	grep -aA1 -e '--- packet ---' ibsim.log | grep -cE "^01.. 0.$1 " || true
}

test_probe_sends_no_set_on_ibsim() {
	need_programs ibportstate
	generate fattree2 4 | sed '/^devid=0x101b/s/101b/1003/' >fabric.topo
	start_ibsim fabric.topo
	start_opensm --once
	finish opensm
	ibsim_do Verbose 3
	expect_status 1 on_fabric ibfm probe probe.tar.gz --json
	expect_equal "$(jq -c '[.kinds[].assumptions[] | select(.holds != true).name]' out)" '["firmware"]'
	# ibsim's library may add Gets of its own.
	[ "$(ibsim_requests 01)" -ge "$(jq .gets out)" ] || fail "ibsim has not shown every Get"
	expect_equal "$(ibsim_requests 02)" 0 Sets
	on_fabric ibportstate -D 0,1 1 width 3
	expect_equal "$(ibsim_requests 02)" 1 "Sets, with that of ibportstate"

	stop ibsim
	start_sim probe.tar.gz
	bring_up_once
	judge
}

verdicts() {
	jq -c '[.kinds[] | [.model, .firmware, .count, .adaptive_routing,
		[(.assumptions + .questions)[] | [.name, .holds, .settled]]]] | sort' "$1"
}

test_probe_holds_no_keys_and_its_archive_is_played() {
	local key
	generate_ndr fattree2 8 >fabric.topo
	for key in m:0x1122334455667701 sm:0x1122334455667702 cc:0x1122334455667703; do
		(umask 077 && echo "${key#*:}" >"${key%:*}.key")
	done
	cat >ibfm.yaml <<-END
		keys: {m-key-file: m.key, sm-key-file: sm.key, cc-key-file: cc.key, m-key-protection: 2}
		congestion: {enabled: true}
	END
	start_sim fabric.topo
	sim_do profile leaf1 switch-ib-2
	sim_do profile h5 connectx-3
	sim_do adaptive-routing spine0 on
	bring_up_once --config "$SCRATCH/ibfm.yaml"
	expect_status 255 on_fabric smpquery -t 50 -D nodeinfo 0,1
	expect_status 2 on_fabric ibfm probe probe.tar.gz
	expect_in err 'does not answer.*--config'
	on_fabric ibfm topology --live --config ibfm.yaml >live.topo
	expect_equal "$(grep -c ^Switch live.topo)" 12 switches
	sim_do clear-counters
	NODE=h2 expect_status 1 on_fabric ibfm probe probe.tar.gz --config ibfm.yaml --json
	mv out first.json
	expect_only_gets
	expect_equal "$(jq -c '[.failed, (.kinds | length), .nodes_left_out]' first.json)" '[1,5,0]'
	jq -e 'all(.kinds[].questions[] | select(.name == "congestion"); .settled)' first.json
	tar -xzOf probe.tar.gz >contents
	expect_in contents '"name": "PortInfo"'
	expect_not_in contents "11223344556677|$((0x1122334455667701 / 1000))"
	expect_status 2 on_fabric ibfm probe probe.tar.gz
	expect_in err 'cannot create probe.tar.gz: File exists'

	stop sim
	start_sim probe.tar.gz
	bring_up_once
	judge
	NODE=h2 expect_status 1 on_fabric ibfm probe again.tar.gz --json
	expect_equal "$(verdicts out)" "$(verdicts first.json)"

	stop sim
	generate_ndr ring 3 1 >other.topo
	start_sim other.topo --profiles probe.tar.gz
	sim_do profile sw1 "$(jq -r '.kinds[] | select(.model == "Switch-IB 2").profile' first.json)"
	on_fabric ibfm probe other.tar.gz >out
	expect_in out '1 x Switch-IB 2'
	expect_in out 'unknown +counters'
}

test_a_probe_that_is_cut_short_leaves_no_file() {
	need_programs prlimit
	generate_ndr ring 3 1 >fabric.topo
	start_sim fabric.topo
	sim_do delay sw1 550
	start_on_fabric probe ibfm probe probe.tar.gz
	wait_log probe 'is slow'
	stop probe KILL
	[ ! -e probe.tar.gz ] || fail "a killed probe has left its file"
	sim_do heal
	sim_do silent sw0 on
	expect_status 1 on_fabric ibfm probe probe.tar.gz
	expect_in err 'nothing was recorded'
	sim_do heal
	(
		trap '' XFSZ
		expect_status 1 on_fabric prlimit --fsize=1000 ibfm probe probe.tar.gz
	)
	expect_in err 'cannot write probe.tar.gz: File too large'
	on_fabric ibfm probe probe.tar.gz
	gzip -t probe.tar.gz
	expect_status 2 on_fabric ibfm probe probe.tar.gz
	expect_in err 'File exists'
}

# expect_refused PATTERN: of bad.tar.gz, packed anew unless it exists.
expect_refused() {
	[ -e bad.tar.gz ] || tar -czf bad.tar.gz ibfm-probe
	expect_status 1 timeout 10 ibfm-sim serve bad.tar.gz --socket bad.sock
	expect_in err "$1"
	rm -r bad.tar.gz ibfm-probe
	tar -xzf probe.tar.gz
}

test_a_damaged_or_hostile_archive_is_refused() {
	generate_ndr ring 3 1 >fabric.topo
	start_sim fabric.topo
	on_fabric ibfm probe probe.tar.gz
	tar -xzf probe.tar.gz
	head -c "$(($(stat -c %s probe.tar.gz) / 2))" probe.tar.gz >bad.tar.gz
	expect_refused 'bad.tar.gz: .*([Tt]runcated|damaged)'
	sed -i '0,/"data": "0/s//"data": "f/' ibfm-probe/devices.json
	expect_refused 'devices.json: it is damaged'
	rm ibfm-probe/devices.json
	expect_refused 'has no ibfm-probe/devices.json'
	ln -sf "$SCRATCH/fabric.topo" ibfm-probe/devices.json
	expect_refused 'devices.json: line 1'
	truncate -s 17M ibfm-probe/devices.json
	expect_refused 'devices.json is larger than 16 MiB'
	echo 'include "fabric.topo"' >ibfm-probe/fabric.topo
	expect_refused 'may not include files'
	touch ibfm-probe/{1..70}
	tar -czf bad.tar.gz --sort=name ibfm-probe
	expect_refused 'more than 64 members'
	expect_status 1 ibfm-sim serve fabric.topo --profiles fabric.topo --socket bad.sock
	expect_in err 'not an archive from .ibfm probe'
}

test_virtual_ports_are_set_up_shown_and_probed() {
	generate fattree2 6 >fabric.topo
	start_sim fabric.topo
	sim_do vports-everywhere 1
	cat >ibfm.yaml <<-END
		virtual-ports: {enabled: true}
		partitions: [{name: a, pkey: 0x10, full: [h9, 0x0200000000000101]}]
	END
	start_ibfmd --config ibfm.yaml
	wait_up 1
	sim_do vport h5 2 0x0200000000000101
	wait_until eval "sim_do vports h5 | grep -q '^2 .* Active .* 0x8010'"
	wait_until eval "ask node h5 | grep -q '0x0200000000000101 .*[Aa]ctive .*0x8010'"
	ask partitions show a >members
	expect_in members 'h5 .* 2 .*0x0200000000000101'
	ask trace h9 0x0200000000000101 >path
	expect_in path 'destination is its vport 2'
	NODE=h1 on_fabric ibfm probe probe.tar.gz >probed || true
	expect_in probed 'the checks pass; virtualization is on'
	expect_in probed "the block is in the modifier's lower half"
	expect_in probed "the index is in the modifier's upper half"
}

run_cases "$@"
