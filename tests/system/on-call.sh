#!/bin/bash
# On call with the real programs: one verdict everywhere, and the three questions.
# shellcheck disable=SC2317,SC2016 # cases are found by name; single quotes keep code as text
# shellcheck source=http-lib.sh
source "$(dirname "$0")/http-lib.sh"

has_problem() {
	status_is "any(.problems[]; .kind == \"$1\")" true
}

expect_verdict() {
	wait_until status_is .verdict "$1"
	expect_status "$2" ask status
	expect_in out "^${1^}: "
	expect_equal "$(curl -s --noproxy '*' -o body -w '%{http_code}' "$URL/health")" "$3"
	expect_equal "$(jq -r .verdict body)" "$1"
	get '/metrics?ports=false' >scraped
	expect_equal "$(sed -n 's/^ibfm_verdict{verdict="\(.*\)"} 1$/\1/p' scraped)" "$1"
}

test_a_restart_forgets_neither_a_dead_leaf_nor_errors() {
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	start_with_http
	expect_verdict healthy 0 200
	sim_do power leaf7 off
	sim_do raise leaf2 6 SymbolErrorCounter 5000
	wait_up 2
	stop ibfmd
	start_with_http
	expect_verdict failing 1 503
	ask status >out || true
	expect_in out '"leaf7" .* missing .* of h\[28-31\] \[[0-9a-f]{8}\]$'
	expect_status 1 ask why 'h[8-11],h[20-23]' --since 1h
	expect_in out '"leaf2" .* port 6 had 5000 errors'
	expect_status 0 ask why 'h[12-15]' --since 1h
	expect_in out '^Checked 4 cables'
	expect_in out '^No data from '
	expect_status 2 ask why 'h[12-15]' --since whenever

	expect_status 1 ask nodes --unfit --hostlist
	expect_equal "$(<out)" 'h[28-31]'
	expect_status 0 ask nodes --unfit h5
	IBFM_URL=$URL no_proxy='*' "$ROOT/packaging/examples/slurm-health-check" h5
	IBFM_URL=$URL no_proxy='*' expect_status 1 "$ROOT/packaging/examples/slurm-health-check" h29
	expect_in out 'has been missing'
	ask cables --csv >out
	expect_in out '^error,"leaf2",6,.*,no,no,"ibfm drain '

	ask retire leaf7
	ask ack "$(status_of '.problems[0].id')" --reason 'ticket 7' --for 1h
	expect_verdict healthy 0 200
	ask cables test leaf2:6 --seconds 1 >out
	expect_in out '^The cable is clean'
}

test_a_port_that_ibportstate_disables_is_named() {
	generate fattree2 4 >fabric.topo
	start_ibsim fabric.topo
	echo 'health: {interval: 1s}' >ibfm.yaml
	start_ibfmd --config ibfm.yaml
	wait_until status_is .verdict healthy
	on_fabric ibportstate "$(ask node leaf2 --json | jq '.nodes[0].lid')" 2 disable >out
	wait_until has_problem node-missing
	ask status >out
	expect_in out '"h5 mlx5_0" .* it was on "leaf2" .* port 2'
}

test_fec_counters_agree_with_perfquery() {
	printf 'Hca 1 "a"\n[1] "b"[1] 4xFDR\n\nHca 1 "b"\n[1] "a"[1] 4xFDR\n' >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up
	sim_do raise b 1 PortFECUncorrectableBlockCtr 77
	sim_do raise b 1 PortFECCorrectedSymbolCtr 99
	ask node b --live --json >node.json
	expect_equal "$(jq -c '.nodes[0].ports[0].counters | [.fec_uncorrectable, .fec_corrected]' node.json)" '[77,99]'
	on_fabric perfquery -T "$(jq '.nodes[0].lid' node.json)" 1 >out
	expect_in out '^FECUncorrectableBlock.*Lane0:\.*77$'
	expect_in out '^FECCorrectableBlock.*Lane0:\.*99$'
}

test_a_second_cable_between_two_hosts_is_a_second_subnet() {
	printf 'Hca 2 "%s"\n[1] "%s"[1] 4xFDR\n[2] "%s"[2] 4xFDR\n\n' nas desk desk desk nas nas >fabric.topo
	start_sim fabric.topo
	start_ibfmd -P 1
	wait_until has_problem port-unmanaged
	expect_equal "$(ask node nas --json | jq -r '.nodes[0].ports[1].state')" unknown
	NAME=second start_ibfmd -g "$(status_of '.problems[0].text' | grep -o '0x[0-9a-f]*$')"
	NAME=second wait_until has_problem same-prefix
	stop second
	stop ibfmd
	echo 'subnet: {prefix: 0xfe80000000000001}' >ibfm.yaml
	start_ibfmd -P 1 --config ibfm.yaml
	wait_until status_is .verdict healthy
}

test_a_dgx_without_one_of_its_adapters_is_unfit() {
	need_shared fabrics/ndr-542.topo
	start_sim "$SHARED/fabrics/ndr-542.topo"
	start_ibfmd
	wait_up 1
	local host guid
	read -r host guid < <(ask nodes 'b*dgx*' --json | jq -r '.nodes[5] | "\(.name) \(.guid)"')
	sim_do unlink "$guid" 1
	wait_up 2
	expect_status 1 ask nodes --unfit --hostlist
	expect_equal "$(<out)" "$host"
}

test_long_lists_of_events_arrive_whole() {
	need_programs sqlite3
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	start_ibfmd --once
	finish ibfmd
	sqlite3 ibfmd.state/events.db "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
		INSERT INTO events (time, event) SELECT i, '{\"kind\":\"old\",\"text\":\"]' || i || '\"}' FROM n"
	start_with_http
	seq 3000 | sed 's/^/]/' >expected
	ask events --kind old --limit 5000 --json | jq -r '.events[].text' | diff - expected
	get '/api/events?kind=old&limit=5000' | jq -r '.events[].text' | diff - expected
	start follow ibfm --socket ibfmd.sock events --follow --kind old --limit 2500
	wait_log follow ']' 2500
}

run_cases "$@"
