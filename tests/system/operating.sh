#!/bin/bash
# The operator's tools, judged by perfquery, ibtracert, promtool, Graphviz and Slurm.
# shellcheck disable=SC2317,SC2016 # cases are found by name; single quotes keep code as text
# shellcheck source=http-lib.sh
source "$(dirname "$0")/http-lib.sh"
# shellcheck source=jobs-lib.sh
source "$(dirname "$0")/jobs-lib.sh"

has_errors() {
	ask links --errors --json | jq -e '.links | length > 0' >/dev/null
}

test_counters_and_paths_agree_with_the_tools_on_ibsim() {
	generate fattree2 8 >fabric.topo
	start_ibsim fabric.topo
	ibsim_do 'PerformanceSet "S-0002c90200000020"[2] PortCounters.SymbolErrorCounter=1234'
	ibsim_do 'PerformanceSet "H-0002c90300000030"[1] PortCounters.PortRcvErrors=7'
	start_ibfmd
	wait_up
	wait_until status_is .counters.passes 1
	ask links --errors >out
	expect_in out '^leaf0 +2 +h1 mlx5_0 +1 .*SymbolErrorCounter 1234$'
	expect_in out '^h1 mlx5_0 +1 +leaf0 +2 .*PortRcvErrors 7$'
	ask node leaf0 --json >node.json
	on_fabric perfquery "$(jq '.nodes[0].lid' node.json)" 2 >out
	expect_in out "^SymbolErrorCounter:\.*$(jq '.nodes[0].ports[1].counters.symbol_errors' node.json)\$"
	expect_equal "$(ask links --degraded --json | jq '.links | length')" 0

	ask trace h1 h30 --json >trace.json
	on_fabric ibtracert "$(jq .source.lid trace.json)" "$(jq .destination.lid trace.json)" >out
	expect_equal "$(jq -r '.hops[].from.port' trace.json)" "$(sed -n 's/^\[\([0-9]*\)\].*/\1/p' out)"
}

test_an_observer_beside_opensm_finds_errors_and_paths() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	sim_do raise h5 1 SymbolErrorCounter 300
	start_opensm
	wait_up 1 opensm
	NODE=h3 start_ibfmd --observe
	wait_until has_errors 2>/dev/null
	ask trace h0 h7 >out
	expect_in out '^ +4 +leaf3 +2 +h7 mlx5_0 +1 +4xHDR +0 '
	expect_equal "$(status_of .mads.sets)" 0
}

test_a_dump_is_read_in_every_form_that_ibnetdiscover_writes() {
	# With one system image GUID, the switches are grouped as a chassis.
	generate fattree2 4 | sed '/^sysimgguid=0x2c902/s/=.*/=0x2c90200000001/' >fabric.topo
	start_sim fabric.topo
	local options
	for options in -s -sp -gf; do
		on_fabric ibnetdiscover "$options" >dump.topo 2>&1
		ibfm topology --from dump.topo --diff fabric.topo
		ibfm topology --from fabric.topo --diff dump.topo
	done
	expect_in dump.topo '^Chassis 1'
}

test_ibsim_graphviz_and_slurm_accept_the_exports() {
	need_programs dot slurmctld
	write_hostile_fabric
	ibfm topology --from fabric.topo --format dot | dot -Tsvg -Gnslimit=1 >out.svg 2>err
	expect_not_in err .
	expect_in out.svg '&lt;img src=x onerror=document.title=1&gt; \\n&amp;lt;&quot;q&quot;'

	ibfm topology --from fabric.topo --format slurm >topology.conf
	ibfm topology --from fabric.topo >clean.topo
	start_slurm 'h[0,3-31]' TopologyPlugin=topology/tree
	scontrol show topology >out
	expect_in out '^SwitchName=a_b_c__d Level=0 .*Nodes=h\[4-7\]'
	expect_in out '^SwitchName=spine3 Level=1 .*Nodes=h\[0,3-31\]'
	expect_not_in slurmctld.log '(error|fatal|WARNING).*([Ss]witch|TOPOLOGY|topology)'
	IBFM_HOST=h5 IBFM_EVENT=link-errors "$ROOT/packaging/examples/slurm-drain-hook"
	IBFM_HOST=all IBFM_EVENT=link-errors "$ROOT/packaging/examples/slurm-drain-hook"
	expect_equal "$(sinfo -h -t drain -o %N)" h5

	start_ibsim clean.topo
	on_fabric ibnetdiscover >dump.topo
	ibfm topology --from dump.topo --diff fabric.topo
}

test_metrics_pass_promtool_and_cost_no_mad() {
	need_programs promtool
	write_hostile_fabric
	start_sim fabric.topo
	sim_do raise h5 1 SymbolErrorCounter 12
	start_with_http 'sweep: {period: 1h, audit-period: 0s}' 'health: {interval: 1h}'
	sim_do clear-counters
	sim_do counters >before
	get /metrics >scraped
	sim_do counters | diff before -
	promtool check metrics <scraped
	promtool check rules "$ROOT/packaging/examples/alerts.yml"
	expect_in scraped '^infiniband_hca_port_symbol_error_total\{guid="0x[0-9a-f]{16}",port="1"\} 12$'
	expect_in scraped '^ibfm_role\{role="master"\} 1$'
	expect_equal "$(grep -c '^infiniband_switch_port_transmit_data_bytes_total' scraped)" 96
	get '/metrics?ports=false' >scraped
	expect_not_in scraped infiniband_
}

code_of() {
	curl -s --noproxy '*' -o body -w '%{http_code}' "${@:2}" "$URL$1"
}

test_http_is_read_only_and_outlasts_bad_clients() {
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	start_with_http
	expect_equal "$(get '/api/nodes?pattern=leaf*' | jq -S .)" "$(ask nodes 'leaf*' --json | jq -S .)"
	expect_equal "$(code_of /health)" 200
	expect_equal "$(code_of /api/drain?place=leaf0)" 404
	expect_equal "$(curl -s --noproxy '*' "$URL/api/links?errrors" | jq -r .error)" 'links has no argument "errrors"'
	expect_equal "$(code_of '/api/top?count=many')" 400
	expect_equal "$(code_of '/api/events?follow')" 400
	expect_equal "$(code_of '/api/topology?from=fabric.topo')" 400
	expect_equal "$(code_of /api/status -d x=1)" 405
	expect_equal "$(code_of '/api/node?name=%ff%00')" 400
	expect_equal "$(code_of /api/status -H "X: $(printf %020000d 0)")" 431

	local i idle=()
	for i in $(seq 200); do
		exec {i}<>"/dev/tcp/127.0.0.1/${URL##*:}"
		idle+=("$i")
	done
	sim_do power spine0 off
	wait_up 2
	wait_until status_is '.problems[0].kind' node-missing
	expect_status 1 ask status
	for i in "${idle[@]}"; do exec {i}>&-; done
	wait_until eval '[ "$(code_of /health)" = 503 ]'

	echo 'version: 1' >ibfm.yaml
	ask reload
	wait_until eval '[ "$(code_of /health)" = 000 ]'
	stop ibfmd
	expect_equal "$STATUS" 0
}

test_events_are_followed_stored_and_run_the_hook() {
	write_hostile_fabric
	printf '#!/bin/sh\necho "$IBFM_EVENT $IBFM_HOST" >>%s/hook.log\n' "$SCRATCH" >hook
	chmod +x hook
	: >hook.log
	echo 'health: {hook: {command: hook, events: [link-down]}}' >ibfm.yaml
	start_sim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up
	start follow ibfm --socket ibfmd.sock events --follow
	wait_log follow 'SUBNET UP'
	sim_do unlink leaf0 3
	wait_log follow 'link-down .*=1\+1,\\x1b\[31m\\xff'
	wait_log hook '^link-down =1\+1,\\x1b.*\$\(touch$'
	sim_do unlink h9 1
	wait_log follow 'node-missing .*h9'
	expect_status 1 ask trace h0 h9
	expect_in err '"h9 mlx5_0" .* is missing; it was on "leaf2" .* port 2$'
	expect_status 2 ask trace h0 h99
	expect_status 2 ask events --since 2025-02-31
	ask drain leaf2:5
	stop ibfmd
	start_ibfmd
	wait_up
	expect_equal "$(ask events --kind command --json | jq -r '.events[0].user')" "$(id -un)"
	expect_equal "$(ask events --host leaf0 --kind link-down --since 1h | wc -l)" 1
	[ ! -e owned ] || fail 'a description was run'
}

test_a_support_archive_has_no_key_and_loads_into_the_simulator() {
	generate fattree2 4 >fabric.topo
	(umask 077 && echo 0x5ec2e75ec2e7 >key)
	echo 'keys: {m-key-file: key, sm-key-file: key}' >ibfm.yaml
	start_sim fabric.topo
	start_ibfmd --config ibfm.yaml
	wait_up
	ask support report.tar.gz
	expect_status 2 ask support report.tar.gz
	tar -xOzf report.tar.gz >all
	expect_in all 'm-key-file'
	expect_not_in all "5ec2e75ec2e7|$((0x5ec2e75ec2e7))"
	ask topology --diff report.tar.gz
	stop ibfmd
	stop sim
	start_sim report.tar.gz
	expect_in sim.log '8 hosts and 6 switches'
}

completions() {
	COMP_WORDS=(ibfm --socket ibfmd.sock "$@")
	COMP_CWORD=$(($# + 2))
	(set +eE +o pipefail && trap - ERR && _ibfm ibfm && echo "${COMPREPLY[*]}")
}

test_bash_completes_commands_options_and_nodes() {
	# shellcheck source=../../packaging/ibfm.bash
	source "$ROOT/packaging/ibfm.bash"
	write_hostile_fabric
	start_sim fabric.topo
	start_ibfmd
	wait_up
	expect_equal "$(completions top)" 'top topology'
	expect_equal "$(completions links --d)" --degraded
	expect_equal "$(completions trace h0 h3)" 'h3 h30 h31'
	expect_equal "$(completions partitions re)" 'reach remove'
	expect_equal "$(completions partitions add a h1 --membership '')" 'both full limited'
	expect_equal "$(completions port disable --d)" --dry-run
	completions node '' >out
	expect_not_in out '[<$]'
}

run_cases "$@"
