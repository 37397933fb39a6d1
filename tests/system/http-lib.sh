# shellcheck shell=bash
# For tests of ibfmd's HTTP server: lib.sh, and a daemon that serves.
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

# A fat tree in which h1, h2 and leaf1 have descriptions that would be code to someone.
# shellcheck disable=SC2016
write_hostile_fabric() {
	generate fattree2 8 | sed \
		-e 's|"h1 mlx5_0"|"<img src=x onerror=document.title=1> \\n\&lt;"q""|' \
		-e 's|"h2 mlx5_0"|"=1+1,\x1b[31m\xff;$(touch owned)"|' \
		-e 's|"leaf1"|"a b=c #d"|' >fabric.topo
}
