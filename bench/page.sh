#!/bin/bash
# On ibfm-sim, in headless Chromium: how long the web page takes for what an operator does, up to the
# next painted frame, in a large fabric beside a small one.
#
#	[ROUNDS=7] bench/page.sh [RADIX]      default: 36, which has 11,664 hosts
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../tests/system/browser-lib.sh
source "$ROOT/tests/system/browser-lib.sh"

# measure TITLE BEFORE ACTION: adds the action's median milliseconds to the title's line.
measure() {
	local median
	median=$(page "await (async () => {
		const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done))), times = [];
		for (let round = 0; round < ${ROUNDS:-7}; round++) {
			$2; await painted(); await painted();
			const began = performance.now();
			$3; await painted();
			times.push(performance.now() - began);
		}
		return Math.round(times.sort((a, b) => a - b)[times.length >> 1]);
	})()")
	echo "$1;$median" >>"$results"
}

run() {
	results=$1.times
	generate fattree3 "$1" >fabric.topo
	start_sim fabric.topo
	URL=http://127.0.0.1:$(free_port)
	printf '%s\n' "http: {port: ${URL##*:}}" 'health: {interval: 1h}' >ibfm.yaml
	start_ibfmd --config ibfm.yaml
	POLL=0.5 wait_until status_is .verdict healthy
	visit "$URL/"
	await 'all(".tile").length && openProblems().data'
	measure 'Fetching the map' '' 'await fetchAnswer("page/map")'
	measure 'Drawing a new map' '' 'currentMap().data = {...currentMap().data}; render()'
	measure 'A refresh without news' '' 'render()'
	measure 'Opening the panel' 'go({node: ""})' 'go({node: shownFabric.switches[0].guid})'
	measure 'Selecting another switch' '' 'go({node: shownFabric.switches[round + 1].guid})'
	measure 'A step of zoom' 'zoomBy(0)' 'zoomBy(1.3)'
	measure 'A search' '' 'await findNodes("leaf" + round)'
	measure 'Opening the table of links' 'go({view: "nodes"})' 'go({view: "links"})'
	measure 'Sorting it' 'go({sort: ""})' 'go({sort: "-To"})'
	measure 'Filtering it' 'go({filter: ""})' 'go({filter: "leaf" + round})'
	visit about:blank
	stop ibfmd
	stop sim
	rm -rf ibfmd.state
}

radix=${1:-36}
start_browser
trap 'browser DELETE "" >/dev/null; stop_all; rm -rf "$SCRATCH"' EXIT
run 12
run "$radix"
printf '%-30s %14s %14s %7s\n' '' '432 hosts' "$((radix * radix * radix / 4)) hosts" ratio
paste -d ';' 12.times "$radix.times" | awk -F ';' '{ printf "%-30s %11d ms %11d ms %7.1f\n", $1, $2, $4, $4 / ($2 ? $2 : 1) }'
