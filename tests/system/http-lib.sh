# shellcheck shell=bash
# For tests of ibfmd's HTTP server: lib.sh, a daemon that serves, and a browser to drive.
# shellcheck source=lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# start_with_http [SETTING...]: starts ibfmd, sets URL, and waits for its first counters.
# shellcheck disable=SC2120
start_with_http() {
	need_programs curl
	URL=http://127.0.0.1:$(free_port)
	printf '%s\n' "http: {port: ${URL##*:}}" "$@" >ibfm.yaml
	start_ibfmd --config ibfm.yaml
	wait_log ibfmd 'serving HTTP|serve HTTP'
	[ "$(log_count ibfmd 'without libmicrohttpd')" = 0 ] || skip 'built without libmicrohttpd'
	wait_up 1
	wait_until status_is '.counters.ports_read > 0 and .counters.passes > 0' true
}

# get PATH
get() {
	curl -sSf --noproxy '*' --max-time "$PATIENCE" "$URL$1"
}

# browser METHOD PATH [JSON]: a WebDriver command. Prints its value.
browser() {
	curl -sS --fail-with-body --noproxy '*' --max-time "$PATIENCE" -X "$1" ${3:+-d "$3"} "$BROWSER$2" | jq .value
}

# start_browser [WIDTH,HEIGHT]. It can resolve no name, so the page cannot lean on the network.
# shellcheck disable=SC2120
start_browser() {
	need_programs chromium chromedriver
	BROWSER=http://127.0.0.1:$(free_port)
	HOME=$SCRATCH TMPDIR=$SCRATCH start driver chromedriver --port="${BROWSER##*:}"
	wait_log driver 'started successfully'
	BROWSER+=/session/$(browser POST /session "$(jq -n --arg size "${1:-1600,900}" '{capabilities: {alwaysMatch: {
		"goog:loggingPrefs": {browser: "SEVERE"},
		"goog:chromeOptions": {args: ["headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage",
			"remote-debugging-pipe", "no-proxy-server", "window-size=" + $size,
			"host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}}')" | jq -r .sessionId)
}

visit() {
	browser POST /url "$(jq -n --arg url "$1" '{$url}')" >/dev/null
}

# elements SELECTOR: the WebDriver identifiers of what it finds.
elements() {
	browser POST /elements "$(jq -n --arg value "$1" '{using: "css selector", $value}')" | jq -r '.[][]'
}

count() {
	elements "$1" | wc -l
}

count_is() {
	[ "$(count "$1")" = "$2" ]
}

# page_has SELECTOR PATTERN
page_has() {
	browser GET "/element/$(elements "$1" | sed -n 1p)/text" 2>/dev/null | jq -r . | grep -E -- "$2" >/dev/null
}

# The page may replace an element between finding it and acting on it.
act_on() {
	browser POST "/element/$(elements "$1" | sed -n 1p)/$2" "$3" >/dev/null
}

click() {
	wait_until act_on "$1" click '{}'
}

type_into() {
	wait_until act_on "$1" value "$(jq -n --arg text "$2" '{$text}')"
}

# screenshot FILE
screenshot() {
	browser GET /screenshot | jq -r . | base64 -d >"$1"
}
