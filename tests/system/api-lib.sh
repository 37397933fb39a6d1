# shellcheck shell=bash
# A cloud's side of the API, for tests and benchmarks that have sourced lib.sh.

# write_cloud_config NAME PORT [API-SETTINGS]: NAME.yaml, with the same three keys for every manager.
write_cloud_config() {
	(umask 077 && echo 0x5ec2e71 >m.key && echo 0x5ec2e72 >sm.key && echo 0x5ec2e73 >sa.key)
	printf '%s\n' 'keys: {m-key-file: m.key, sm-key-file: sm.key, sa-key-file: sa.key}' \
		"api: {port: $2${3:+, $3}}" >"$1.yaml"
}

# start_cloud [OPTION...]: a master with the API at URL, and a TOKEN for the name "cloud".
# shellcheck disable=SC2120
start_cloud() {
	need_programs curl
	local port=${PORT:-$(free_port)}
	URL=https://127.0.0.1:$port
	write_cloud_config ibfmd "$port" "${API:-}"
	start_ibfmd --config ibfmd.yaml "$@"
	wait_up 1
	[ "$(log_count ibfmd 'without libmicrohttpd')" = 0 ] || skip 'built without libmicrohttpd'
	ask partitions isolate --wait >/dev/null
	TOKEN=$(ask api tokens create cloud --role tenants)
}

# https PATH [CURL-OPTION...]: prints the code, and leaves the answer in the file `body`.
https() {
	curl -sS --noproxy '*' --max-time "$PATIENCE" --cacert "${CA:-ibfmd.state/api-certificate.pem}" \
		-o body -w '%{http_code}' "${@:2}" "$URL$1"
}

# ufm METHOD ROUTE [BODY]: with a password, as most clients do. It must succeed.
ufm() {
	local code
	code=$(https "/ufmRest/$2" -X "$1" -u "cloud:$TOKEN" -H 'Content-Type: application/json; charset=utf-8' ${3:+-d "$3"})
	[ "$code" = 200 ] || fail "$1 $2 gives $code: $(<body)"
}
