# shellcheck shell=bash
# Browsers to drive, for tests and benchmarks that have sourced lib.sh.
# shellcheck disable=SC2016 # single quotes keep code as text

# browser METHOD PATH [JSON]: a WebDriver command. Prints its answer.
browser() {
	curl -sS --fail-with-body --noproxy '*' --max-time $((PATIENCE + 10)) -X "$1" ${3:+-d "$3"} "$BROWSER$2"
}

# tell PATH JSON: the same, for its effect.
tell() {
	browser POST "$@" >answer.log
}

# quoted TEXT...: as JSON strings, with commas between. Starting jq for each would double the time.
quoted() {
	local text list=
	for text; do
		text=${text//\\/\\\\}
		list+=,\"${text//\"/\\\"}\"
	done
	list=${list//[$'\n\t']/ }
	echo "${list#,}"
}

# It can resolve no name, so the page cannot lean on the network. It saves files in $SCRATCH.
# start_browser [WIDTH,HEIGHT]
# shellcheck disable=SC2120
start_browser() {
	need_programs chromium chromedriver
	BROWSER=http://127.0.0.1:$(free_port)
	HOME=$SCRATCH TMPDIR=$SCRATCH start driver chromedriver --port="${BROWSER##*:}"
	wait_log driver 'started successfully'
	BROWSER+=/session/$(browser POST /session "$(jq -n --arg size "${1:-1600,900}" '{capabilities: {alwaysMatch: {
		timeouts: {script: null}, "goog:loggingPrefs": {browser: "SEVERE"},
		"goog:chromeOptions": {args: ["headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage",
			"remote-debugging-pipe", "no-proxy-server", "window-size=" + $size,
			"host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}}')" | jq -r .value.sessionId)
	trap 'browser DELETE "" >/dev/null || true; stop_all' EXIT
	devtools Browser.setDownloadBehavior "{\"behavior\": \"allow\", \"downloadPath\": \"$SCRATCH\"}"
}

# devtools COMMAND JSON: of Chromium's own protocol.
devtools() {
	tell /goog/cdp/execute "{\"cmd\": \"$1\", \"params\": $2}"
}

visit() {
	tell /url "{\"url\": $(quoted "$1")}"
}

# What an expression can use: `all` finds elements, and `text` gives what those show, in one line.
readonly PRELUDE='const all = selector => [...document.querySelectorAll(selector)];
	const text = selector => all(selector).filter(each => each.checkVisibility())
		.map(each => each.innerText ?? each.textContent).join(" | ").replace(/\s+/g, " ");'

# page EXPRESSION [ARGUMENT...]: prints its value in the page. It must need no escapes in JSON.
page() {
	local answer
	answer=$(browser POST /execute/sync "{\"script\": $(quoted "$PRELUDE return String($1)"), \"args\": [$(quoted "${@:2}")]}") ||
		fail "$1: $answer"
	answer=${answer#'{"value":"'}
	echo "${answer%'"}'}"
}

# holds EXPRESSION [ARGUMENT...]: now.
holds() {
	expect_equal "$(page "Boolean($1)" "${@:2}")" true "$*"
}

# await EXPRESSION [ARGUMENT...]: until it holds.
await() {
	local script="$PRELUDE const end = Date.now() + $PATIENCE * 1000;
		while (!($1) && Date.now() < end) await new Promise(go_on => setTimeout(go_on, 30));
		return Boolean($1)"
	[ "$(browser POST /execute/sync "{\"script\": $(quoted "$script"), \"args\": [$(quoted "${@:2}")]}")" = '{"value":true}' ] ||
		fail "waited for: $*; the page has: $(page 'location.hash + " " + text("header, #notice, #sidebar, #callouts, #sheet, #detail")')"
}

# see SELECTOR PATTERN: waits for that text.
see() {
	await 'new RegExp(arguments[1]).test(text(arguments[0]))' "$@"
}

# see_count SELECTOR NUMBER
see_count() {
	await 'all(arguments[0]).length == arguments[1]' "$@"
}

# WebDriver's codes.
# shellcheck disable=SC2034
readonly ENTER=$'\xee\x80\x87' ESCAPE=$'\xee\x80\x8c' TAB=$'\xee\x80\x84' UP=$'\xee\x80\x93' RIGHT=$'\xee\x80\x94' DOWN=$'\xee\x80\x95'

# act DEVICE ACTIONS
act() {
	tell /actions "{\"actions\": [{\"type\": \"$1\", \"id\": \"$1\", \"actions\": [$2]}]}"
}

# press KEYS: wherever the focus is.
press() {
	local at actions=
	for ((at = 0; at < ${#1}; at++)); do
		printf -v actions '%s, {"type": "keyDown", "value": "%s"}, {"type": "keyUp", "value": "%s"}' "$actions" "${1:at:1}" "${1:at:1}"
	done
	act key "${actions#,}"
}

# fill SELECTOR KEYS: types over what is there.
fill() {
	await 'all(arguments[0]).map(input => (input.focus(), input.select())).length' "$1"
	press "$2"
}

# point_at SELECTOR: the members "x" and "y", of the middle of a line or the top of anything else.
point_at() {
	local point
	await 'all(arguments[0]).length' "$1"
	point=$(page '(([shape]) => {
		if (shape instanceof HTMLElement) shape.scrollIntoView({ block: "nearest" });
		const box = shape.getClientRects()[0];
		const point = shape.tagName === "path" ? shape.getPointAtLength(shape.getTotalLength() / 2).matrixTransform(shape.getScreenCTM())
			: { x: box.x + box.width / 2, y: box.y + Math.min(box.height / 6, 6) };
		return [Math.round(point.x), Math.round(point.y)];
	})(all(arguments[0]))' "$1")
	echo "\"x\": ${point%,*}, \"y\": ${point#*,}"
}

# click SELECTOR [PIXELS]: with the mouse, which may be dragged to the right meanwhile.
click() {
	act pointer "{\"type\": \"pointerMove\", \"duration\": 0, $(point_at "$1")}, {\"type\": \"pointerDown\", \"button\": 0},
		{\"type\": \"pointerMove\", \"duration\": 0, \"origin\": \"pointer\", \"x\": ${2:-0}, \"y\": 0}, {\"type\": \"pointerUp\", \"button\": 0}"
}

# follow SELECTOR: a link or a button, by keyboard. A refresh cannot move it away from that.
follow() {
	await '(all(arguments[0])[0]?.focus(), document.activeElement.matches(arguments[0]))' "$1"
	press "$ENTER"
}

# wheel SELECTOR PIXELS
wheel() {
	act wheel "{\"type\": \"scroll\", $(point_at "$1"), \"deltaX\": 0, \"deltaY\": $2}"
}

# Requests that fail are logged too, and some are meant to.
expect_quiet_console() {
	browser POST /se/log '{"type": "browser"}' | jq -r '.value[] | select(.source != "network") | .message' >console
	expect_not_in console .
}

# screenshot FILE
screenshot() {
	browser GET /screenshot | jq -r .value | base64 -d >"$1"
}

# Debian has no geckodriver, so this speaks Marionette, which that would: LENGTH:JSON each way.
# It resolves no name either.
start_firefox() {
	need_programs firefox-esr
	MARIONETTE_PORT=$(free_port)
	mkdir profile
	printf 'user_pref("%s", %s);\n' marionette.port "$MARIONETTE_PORT" network.dns.disabled true network.proxy.type 0 \
		network.captive-portal-service.enabled false network.connectivity-service.enabled false \
		fission.autostart false dom.ipc.processPrelaunch.enabled false >profile/user.js
	HOME=$SCRATCH TMPDIR=$SCRATCH start firefox firefox-esr --headless --marionette --no-remote --profile profile about:blank
}

marionette_read() {
	local length message
	read -rt "$PATIENCE" -d : -u "$MARIONETTE" length
	LC_ALL=C read -rt "$PATIENCE" -N "$length" -u "$MARIONETTE" message
	echo "$message"
}

# marionette COMMAND JSON, in ASCII. Prints its value.
marionette() {
	local message="[0, 1, \"WebDriver:$1\", $2]"
	printf '%s:%s' "${#message}" "$message" >&"$MARIONETTE"
	marionette_read | jq -r 'if .[2] then .[2].message | halt_error else .[3].value end'
}

connect_firefox() {
	wait_log firefox 'Listening on port'
	exec {MARIONETTE}<>"/dev/tcp/127.0.0.1/$MARIONETTE_PORT"
	marionette_read >/dev/null
	marionette NewSession '{}' >/dev/null
}

firefox_has() {
	[ "$(marionette ExecuteScript "$(jq -nc --arg selector "$1" \
		'{script: "return Boolean(document.querySelector(arguments[0]))", args: [$selector]}')")" = true ]
}
