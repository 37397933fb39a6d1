#!/bin/bash
# The web page, used as an operator would in Chromium and loaded in Firefox; and the Grafana dashboard.
# Starting is slow, so one case takes many steps with one daemon and one browser.
# shellcheck disable=SC2317,SC2016 # cases are found by name; single quotes keep code as text
# shellcheck source=http-lib.sh
source "$(dirname "$0")/http-lib.sh"
# shellcheck source=browser-lib.sh
source "$(dirname "$0")/browser-lib.sh"

guid_of() {
	ask find "$1" --limit 1 | grep -oE '0x[0-9a-f]{16}' | tail -n 1
}

tile_of() {
	echo ".tile[data-guid='$(guid_of "$1")']"
}

# open_view ADDRESS: without loading the page again.
open_view() {
	visit "$URL/#$1"
}

# load_view ADDRESS: as when it was shared.
load_view() {
	visit about:blank
	open_view "$1"
}

see_address() {
	await 'new RegExp(arguments[0]).test(location.hash)' "$1"
}

see_selection() {
	await '((box, frame) => box && box.left > frame.left && box.right < frame.right && box.top > frame.top && box.bottom < frame.bottom)(
		all(".selection")[0]?.getBoundingClientRect(), all("#frame")[0].getBoundingClientRect())'
}

# One port sends at about half its rate and waits, and another sends a little.
make_traffic() {
	while sleep 0.2; do
		sim_do raise leaf3 5 PortXmitData 700000000
		sim_do raise leaf3 5 PortXmitWait 40000000
		sim_do raise leaf4 6 PortXmitData 100000000
	done
}

step_verdict_and_counts() {
	load_view ''
	see '#verdict' '^Failing$'
	see '#grounds' '^2 errors, 1 warning [0-9] s ago$'
	see '#figures' '^Hosts 32 Adapters 32 Switches 12 '
	see '#sidebar' 'leaf2 port 6 had 5000 errors.*SUBNET UP'
	see_count '.tile.error' 2
	see_count '.sign.error' 1
	holds 'new Set(["good", "warning", "error", "missing"].map(tone =>
		getComputedStyle(all("#legend ." + tone)[0], "::before").content)).size === 4'
}

step_search_trace_and_the_cli_agree() {
	local guid lid text
	guid=$(guid_of h20)
	lid=$(ask node h20 --json | jq '.nodes[0].lid')
	for text in "$lid" "$(ask node h20 --json | jq -r '.nodes[0].ports[0].guid')" "$(sed -E 's/0x//; s/..../&:/g; s/:$//' <<<"$guid")"; do
		expect_equal "$(ask trace h0 "$text" --json | jq -r .destination.guid)" "$guid"
		open_view ''
		press "/$text$ENTER"
		see_address "node=$guid"
	done
	fill '#search' "MF0;leaf6:MQM8700/U1$ENTER"
	see '#detail h2' '^leaf6$'
	fill '#search' nonesuch
	see '#search-matches' '^No match$'

	fill '#search' mlx5
	see '#search-matches' 'All 27 matches$'
	press "$UP$ENTER"
	see '#sheet' 'match .mlx5.*1 to 27 of 27'

	open_view 'view=trace'
	fill '#source' MT4129
	fill '#destination' "h31$ENTER"
	see '#answer' '"MT4129" names 3 nodes'
	fill '#source' MT4129
	see_count '#source-matches li' 3
	press "$DOWN$DOWN$ENTER$ENTER"
	see '#answer' 'Arrives over 4 cables'
	see_address 'source=MT4129.*0x'

	load_view 'source=h0&destination=MF0;leaf6:MQM8700/U1'
	see '#answer' 'Arrives over 3 cables'
	see_count '#marks .path.line' 1
	expect_equal "$(page 'all("#source, #destination").map(input => input.value).join()')" 'h0,MF0;leaf6:MQM8700/U1'
}

step_text_stays_text() {
	open_view 'view=nodes&filter=onerror'
	follow '#sheet tbody a'
	see '#detail h2' '^<img src=x onerror=document.title=1>'
	open_view 'view=members&partition=default'
	see '#sheet tbody' '<img src=x'
	see_count img 0
}

step_a_host_shows_both_ends() {
	ask drain leaf2:5 --reason 'ticket 7' >/dev/null
	open_view 'node=h9'
	see '#detail' 'LID [0-9]+ .*Link link-errors, link-discards Leads to leaf2 port 2 '
	see '#detail .ends' 'Sends 0% 0% Waits 0% 0% Symbol errors 0 3,000 Transmit discards 0 9,000'
	follow '#detail .facts a'
	follow '#detail .actions a'
	see '#detail .ports' ' 5 spine0 :3 drained .*drained by [a-z0-9_-]+: ticket 7'
	fill '#search' "0200:0000:0000:0101$ENTER"
	see '#detail' ' h12 mlx5_0 .*Virtual ports .* 1 [^|]*0x0200000000000101 active '
}

step_rankings_cables_and_plots() {
	start traffic make_traffic
	open_view 'view=top'
	see '#answer' '^Load Waiting Errors leaf3 port 5 [0-9.]+% to spine0 port 4 leaf4 port 6 '
	see '#callouts' '^[0-9.]+%'
	follow '#answer a[href="#by=wait"]'
	see '#answer li' '^leaf3 port 5 [0-9.]+% to spine0 port 4$'
	see_count '.cable.notable' 1
	click '.cable.notable'
	see_address "node=$(guid_of leaf3)&port=5"
	await '/at most [1-9]\d*% out, 0% in/.test(all("#plot-traffic")[0]?.ariaLabel)'
	await '/at most [1-9]\d*% this end/.test(all("#plot-waiting")[0]?.ariaLabel)'
	stop traffic

	follow '#answer a[href="#by=errors"]'
	see '#answer li:first-child' '^leaf2 port 6 symbol errors 5,000'
	follow '#answer li a'
	await '/at most 5000 this end, none far end/.test(all("#plot-errors")[0]?.ariaLabel)'
	see '#detail .numbered' 'link-errors'
	await 'Chart.getChart("plot-errors").options.plugins.events.marks.length === all("#detail .numbered li").length'
}

step_why_and_jobs() {
	open_view 'view=jobs'
	see '#sheet tbody' '^4711 ada 8 h\[8-11\],h\[20-23\] .* running '
	sim_do raise leaf2 2 PortRcvErrors 5000
	await 'endAt(shownFabric, arguments[0], 2).errors > 12000' "$(guid_of leaf2)"
	follow '#sheet tbody a'
	see '#answer' 'The fabric may be to blame.*Job 4711 of ada.*leaf2 port 2 had 5000 errors'
	see '#callouts' 'leaf2 port 2: link-errors'
	see_count '#marks .path.line' 1

	# The time is the browser's, though the daemon's zone is another.
	devtools Emulation.setTimezoneOverride '{"timezoneId": "Pacific/Kiritimati"}'
	fill '#hosts' 'h[12-15]'
	fill '#since' "$(TZ=UTC-14 date -d '-10 min' +%H:%M)$ENTER"
	see '#answer' 'Nothing was found.*4 cables of 4 hosts'
	holds 'Math.abs(Date.now() - Date.parse(at("since")) - 630000) < 100000'

	open_view 'view=unfit'
	see '#sheet' 'For the scheduler: h9 .*h9 link-errors'
	open_view 'view=technician'
	see '#sheet tbody' 'error leaf2 port 6 Rack 7 0x[0-9a-f]+ spine1 port 3 Rack 1 .*no; first: ibfm drain'
	devtools Emulation.setEmulatedMedia '{"media": "print"}'
	holds '!text("header, nav, button")'
	see '#sheet' 'As of .*leaf2 port 6'
	devtools Emulation.setEmulatedMedia '{"media": ""}'
}

step_tables() {
	open_view 'view=partitions'
	see '#sheet tbody' '^default 0x7fff '
	open_view 'view=links&rows=25'
	see '#sheet' '1 to 25 of 64'
	click '#sheet th:nth-child(8)'
	see '#sheet tbody tr:first-child' '^h9 mlx5_0 port 1 leaf2 port 2 .* 17000'
	follow '.paginate_button.next'
	load_view "$(page 'location.hash.slice(1)')"
	see '#sheet' '26 to 50 of 64'
	see '#sheet .sorting_desc' '^Errors$'
	fill '#sheet input' 'spine1 leaf2'
	see '#sheet' '1 to 1 of 1 \(of 64 in all\)'
	see_address 'filter=spine1\+leaf2'

	open_view 'view=nodes&rows=25&filter=adapter'
	see '#sheet' '1 to 25 of 32'
	follow '#export'
	wait_until test -s ibfm-nodes.csv
	expect_equal "$(wc -l <ibfm-nodes.csv)" 33
	expect_in ibfm-nodes.csv "^\"'=1\\+1,"
	expect_in ibfm-nodes.csv '^"<img .*""q""*","adapter",'
}

step_keyboard_mouse_and_themes() {
	open_view 'theme=dark'
	await 'getComputedStyle(document.body).backgroundColor === "rgb(13, 18, 25)"'
	follow '#theme'
	see_address 'theme=light'
	holds 'getComputedStyle(document.body).backgroundColor === "rgb(244, 246, 249)"'

	click "$(tile_of spine1)" 40
	holds '!at("node")'
	click "$(tile_of spine1)"
	see '#detail h2' '^spine1$'
	press "$RIGHT$ENTER$TAB"
	see '#detail h2' '^spine2$'
	holds 'document.activeElement.id === "close"'
	press "$ESCAPE"
	holds 'all("#detail")[0].hidden && document.activeElement.id === "map"'
	tell /back '{}'
	see '#detail h2' '^spine2$'
}

step_a_phone() {
	devtools Emulation.setDeviceMetricsOverride '{"width": 375, "height": 667, "deviceScaleFactor": 1, "mobile": true}'
	open_view "node=$(guid_of leaf2)"
	see '#detail .ports' spine3
	see_selection
	holds 'all("#frame, #detail").every(part => part.offsetWidth === 375 && part.scrollWidth <= 375) &&
		all("#verdict, #search, #close").every(part => part.getBoundingClientRect().right <= 375)'
	devtools Emulation.clearDeviceMetricsOverride '{}'
}

# Fifteen adapters go, which is more of a kind than the status lists.
step_losses_stay_on_the_map() {
	local leaf port
	open_view "view=events&node=$(guid_of h28)&rows=25"
	see '#detail' 'Leads to leaf7'
	see '#sheet' 'SUBNET UP'
	page 'getSelection().selectAllChildren(all("#detail .code")[0])' >/dev/null
	sim_do power spine3 off
	for leaf in 3 4 5 6 7; do for port in 1 2 3; do sim_do unlink "leaf$leaf" "$port"; done; done
	see '#detail' 'Adapter missing Missing since [0-9: -]+ Last seen on leaf7 port 1 '
	wait_until status_is '.problem_counts | [.errors, .warnings] | join(" ")' '3 16'
	await '/^1 to 25 of (\d+)$/.exec(text(".dataTables_info"))?.[1] >= Number(arguments[0])' "$(ask events --json | jq '.events | length')"
	expect_equal "$(page 'String(getSelection())')" "$(guid_of h28)" 'the selected text'
	expect_equal "$(guid_of 'h28 MLX5_0')" "$(page 'at("node")')"

	open_view 'view=problems'
	see '#tabs .count' '^20$'
	see '#sheet' '1 to 20 of 20'
	page '(all("#sheet tbody a")[0].focus(), window.focused = document.activeElement.href)' >/dev/null
	sim_do silent spine2 on
	see '#sheet tbody' 'spine2 does not answer'
	holds 'document.activeElement.href === window.focused'
	holds 'problemWords({text: "it cuts off h[1-2]", hosts: "h[1-2]"}).pop().hash === "#view=why&hosts=h%5B1-2%5D"'

	open_view "node=$(guid_of spine3)"
	see '#detail' 'Switch missing Missing since .* Last seen on leaf'
	see '#callouts' 'spine3 . missing'
	see '#callouts' 'spine2 . unresponsive'
	see_count '.tile.warning' 5
	see_count "$(tile_of leaf0).good, $(tile_of spine2).error, $(tile_of spine3).missing" 3
	sim_do silent spine2 off
	ask retire h28 >/dev/null
	open_view "node=$(guid_of leaf7)"
	see '#detail .ports' ' 2 h29 mlx5_0 missing .* 1 down '
}

step_firefox() {
	local view selector
	connect_firefox
	while read -r view selector; do
		marionette Navigate "{\"url\": \"$URL/#$view\"}" >/dev/null
		wait_until firefox_has "$selector"
	done <<-'END'
		view=map .tile.missing
		view=top&by=errors #answer .ranked
		view=trace&source=h0&destination=h31 #marks .path
		view=why&job=4711 #marks .blamed
		view=links #sheet [data-key$=':8']
		view=problems #sheet .badge.error
		view=technician .tick
		node=leaf2:6 #plot-errors[aria-label*='5000']
	END
	stop firefox
}

step_a_standby_and_no_counters() {
	local master=$URL
	URL=http://127.0.0.1:$(free_port)
	sed "s/${master##*:}/${URL##*:}/" ibfm.yaml >standby.yaml
	NAME=standby NODE=h8 start_ibfmd --config standby.yaml
	NAME=standby wait_until status_is '.role + " " + .verdict' 'standby failing'
	load_view "node=$(guid_of leaf2)&port=6"
	see '#verdict' '^Failing$'
	see '#detail' 'Link link-errors .*Sends . . Waits . . Errors . . '
	see_count "$(tile_of leaf2).error, $(tile_of leaf0).unread" 2
	NAME=standby status_is 'any(.problems[]; .kind == "configuration-differs")' false
	stop standby

	URL=$master
	sed -i 's/interval: 1s/enabled: false/' ibfm.yaml
	ask reload >/dev/null
	load_view 'view=top'
	see '#answer' 'Not measured'
	see '#grounds' 'health.enabled'
	see_count '.tile.unread' 11
}

step_without_the_libraries() {
	devtools Network.enable '{}'
	devtools Network.setBlockedURLs '{"urls": ["*/libraries.js"]}'
	load_view "view=links&node=$(guid_of leaf2)&port=6"
	see '#sheet, #detail' 'Export CSV .*without DataTables.*Leads to spine1 .*without Chart.js'
}

step_no_answer() {
	local tile
	tile=$(tile_of spine0)
	open_view "node=$(guid_of leaf2)"
	see '#detail' 'LID'
	see_count "$tile" 1
	# A daemon that stops refuses what it was asked last, and the map must outlast that.
	await 'window.left ??= (await put("api/node?no_such_parameter", currentMap()), render(), all(arguments[0]).length)' "$tile"

	kill -STOP "${PID[ibfmd]}"
	see '#verdict' '^No answer$'
	see '#notice' '^No answer from ibfmd since [0-9:]{8}\. Everything below is old'
	holds 'getComputedStyle(all("main")[0]).filter === "grayscale(1)" && STALE_MILLISECONDS < 10000'
	kill -CONT "${PID[ibfmd]}"
	see '#verdict' '^Failing$'

	stop ibfmd
	see '#verdict' '^No answer$'
	click "$tile"
	see '#detail' ' spine0 Switch .*ibfmd does not answer'
}

step_the_plans_file() {
	ibfm plan fabric.topo --html map.html >out 2>&1
	visit "file://$SCRATCH/map.html"
	see '#figures' '^Hosts 32 Adapters 32 Switches 12$'
	see_count '.tile' 12
	fill '#search' "h31$ENTER"
	see '#detail' 'Leads to leaf7 port 4'
	follow '#tabs a[href="#view=links"]'
	see '#sheet' '1 to 50 of 64'
}

test_an_operator_works_in_the_page() {
	local step
	write_hostile_fabric
	sed -i -E 's|"leaf6"|"MF0;leaf6:MQM8700/U1"|; s|"h[4-6] mlx5_0"|"MT4129 ConnectX7   Mellanox Technologies"|' fabric.topo
	start_sim fabric.topo
	sim_do vport h12 1 0x0200000000000101
	printf '%s\n' 'From,From port,From rack,To,To port,To rack' 'leaf2,6,Rack 7,spine1,3,Rack 1' >cabling.csv
	start_with_http 'health: {interval: 1s, cabling-plan: cabling.csv}' 'virtual-ports: {enabled: true}'
	sim_do raise leaf2 6 SymbolErrorCounter 5000
	sim_do raise leaf2 2 SymbolErrorCounter 3000
	sim_do raise leaf2 2 PortXmitDiscards 9000
	ask jobs add 4711 'h[8-11],h[20-23]' --user ada >/dev/null
	start_browser
	for step in verdict_and_counts search_trace_and_the_cli_agree text_stays_text a_host_shows_both_ends \
		rankings_cables_and_plots why_and_jobs tables keyboard_mouse_and_themes a_phone losses_stay_on_the_map \
		firefox a_standby_and_no_counters without_the_libraries no_answer the_plans_file; do
		echo "$step, at $SECONDS s"
		[ "$step" != losses_stay_on_the_map ] || start_firefox
		"step_$step"
		expect_quiet_console
	done
}

# observe SHAPE SWITCH PORT: with that cable slow. An observer routes nothing, so it starts quickly.
observe() {
	[ -z "${PID[sim]:-}" ] || { stop ibfmd KILL && stop sim KILL && rm -rf ibfmd.state; }
	generate "$1" >fabric.topo
	start_sim fabric.topo
	sim_do degrade "$2" "$3" 1xQDR
	URL=http://127.0.0.1:$(free_port)
	echo "http: {port: ${URL##*:}}" >ibfm.yaml
	start_ibfmd --observe --config ibfm.yaml
	wait_until status_is 'any(.problems[]; .kind == "link-degraded")' true
	load_view ''
	see '#callouts' "$2"
	see_count '.tile.warning' 2
	see_count '.cable.notable.warning' 1
}

# shape_of SHAPE: what the page makes of it, from the map of a plan's file.
shape_of() {
	generate "$1" >fabric.topo
	ibfm plan fabric.topo --html map.html >out 2>&1
	visit about:blank
	visit "file://$SCRATCH/map.html"
	page '(tiles => new Set(tiles.map(tile => tile.x + " " + tile.y)).size === tiles.length && tiles.every(tile => tile.width > 0 && tile.x > 0 && tile.y > 0 &&
		tile.x + tile.width < picture.layout.width && tile.y + tile.height < picture.layout.height))([...picture.layout.tiles.values()]) &&
		picture.layout.captions.at(-1).text.replace(/ \u00b7.*/, "").replace(/\u00d7/g, "x")'
}

test_fabrics_show_their_structure() {
	start_browser
	expect_equal "$(shape_of 'torus 5 5 3 1 --cut 0.03 --shuffle --seed 1')" '3 x 5 x 5 switches'
	expect_equal "$(shape_of 'torus 4 4 1 1')" '4 x 4 switches'
	expect_equal "$(shape_of 'dragonfly 4 2 1 --cut 0.02 --seed 1')" '9 groups of switches'
	expect_equal "$(shape_of 'ring 7 1')" Switches

	observe 'torus 8 8 8 2' sw3.4.5 5
	see '.caption' '8 . 8 . 8 switches'
	see_count '.grid' 8
	# Within a plane, seven cables of eight join switches that are side by side.
	expect_equal "$(page 'picture.drawing.lines.filter(({curve, notable}) => !notable && Math.hypot(curve[6] - curve[0], curve[7] - curve[1]) <
		picture.layout.grids[0].width / 8).length')" 896

	observe 'dragonfly 8 4 4' sw20.5 6
	see '.caption' '^sw0 \| sw1 .* 33 groups'
	see_count '.grid' 33

	observe 'fattree3 36' leaf30.3 25
	see '#figures' 'Hosts 11,664 '
	wheel "$(tile_of leaf30.3)" -1000
	click "$(tile_of leaf30.3)"
	see '#detail h2' '^leaf30.3$'
	see_selection
	fill '#search' "leaf2.15$ENTER"
	see '#detail h2' '^leaf2.15$'
	see_selection
	await 'parseFloat(at("zoom")) > 8 && !camera.timer'
	load_view "$(page 'location.hash.slice(1)')"
	see_selection
	holds 'camera.zoom > 8'
	open_view 'view=links'
	see '#sheet' '1 to 50 of 34,992'
	expect_quiet_console
}

test_a_recorded_fabric_is_counted_and_searched() {
	need_shared fabrics/ndr-542.topo
	start_sim "$SHARED/fabrics/ndr-542.topo"
	sim_do raise B09-P1-IBLEAF-02-08 18 SymbolErrorCounter 5000
	start_with_http
	start_browser
	load_view ''
	see '#figures' "^Hosts $(status_of .population.hosts) Adapters 542 Switches 40 Aggregation nodes 40 "
	fill '#search' "e09d:7303:0085:9080$ENTER"
	see '#detail' 'Leads to B09-P1-IBLEAF-02-08 port 18 \(1/9/2\) .*Symbol errors 0 5,000'
	fill '#search' "MT4129 ConnectX7 Mellanox Technologies$ENTER"
	see '#sheet' '1 to 50 of 69'
	expect_quiet_console
}

test_the_pages_scripts_pass_eslint_and_tsc() {
	need_programs eslint tsc
	cd "$ROOT/report/web"
	# As one script, which is how they are served.
	cat ./*.js | NODE_PATH=/usr/share/nodejs eslint --format unix --stdin
	tsc --project jsconfig.json
}

# prometheus_says PATH PARAMETER
prometheus_says() {
	curl -sSf --noproxy '*' -G "$PROMETHEUS/api/v1/$1" --data-urlencode "$2"
}

# With values for Grafana's variables.
filled_in() {
	sed "s/\$instance/${URL#http://}/g; s/\$switch/leaf3/g; s/\$__rate_interval/1m/g"
}

has_series() {
	prometheus_says query "query=$1" 2>/dev/null | jq -e '.data.result | length > 0' >/dev/null
}

# panel TITLE FILTER: of the series that its first query gives.
panel() {
	prometheus_says query "query=$(jq -r --arg title "$1" '.panels[] | select(.title == $title) | .targets[0].expr' dashboard.json)" |
		jq -r ".data.result | $2"
}

keep_counting() {
	local end counter
	while sleep 0.3; do
		for end in leaf3:5 h7:1; do
			for counter in SymbolErrorCounter:100 PortXmitDiscards:10 PortXmitWait:100000 PortXmitData:100000000; do
				sim_do raise "${end%:*}" "${end#*:}" "${counter%:*}" "${counter#*:}"
			done
		done
	done
}

test_the_dashboards_queries_work_in_prometheus() {
	local query variable selector
	need_programs prometheus
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	start_with_http 'health: {interval: 1s}'
	start counting keep_counting
	PROMETHEUS=http://127.0.0.1:$(free_port)
	echo "scrape_configs: [{job_name: ibfm, scrape_interval: 1s, static_configs: [{targets: ['${URL#http://}']}]}]" >prometheus.yml
	start prometheus prometheus --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "${PROMETHEUS#http://}"
	filled_in <"$ROOT/packaging/examples/grafana.json" >dashboard.json
	jq -r '.panels[].targets[]?.expr' dashboard.json >queries
	[ "$(wc -l <queries)" -gt 20 ] || fail 'the queries were not found'
	while read -r query; do POLL=0.3 wait_until has_series "$query"; done <queries
	while read -r variable selector; do
		prometheus_says "label/$variable/values" "match[]=$selector" | jq -r '.data[]' >>values
	done < <(jq -r '.templating.list[].query | capture("label_values\\((?<of>.*), (?<name>\\w+)\\)") | "\(.name) \(.of)"' dashboard.json)
	expect_equal "$(grep -cxE "${URL#http://}|(leaf|spine)[0-9]" values)" 13
	expect_equal "$(panel Switches '.[0].value[1]')" 12
	expect_equal "$(panel Load 'max_by(.value[1] | tonumber).metric | "\(.switch) \(.port) \(.uplink)"')" 'leaf3 5 spine0'
	expect_equal "$(panel 'Load out' length)" 8
	wait_until has_series 'ibfm_verdict{verdict="failing"} == 1'
	expect_equal "$(panel Verdict '.[0].value[1]')" 3
}

run_cases "$@"
