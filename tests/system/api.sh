#!/bin/bash
# The API over HTTPS. Each client's calls are those that its source makes, and smpquery judges them.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=api-lib.sh
source "$(dirname "$0")/api-lib.sh"

declare -A GUID LID

start_small_cloud() {
	local name guid lid
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	start_cloud "$@"
	ufm GET 'resources/ports?sys_type=Computer'
	while read -r name guid lid; do
		GUID[$name]=$guid LID[$name]=$lid
	done < <(jq -r '.[] | "\(.system_name) \(.guid) \(.lid)"' body)
}

# expect_keys HOST KEY...: its table, without the empty entries.
expect_keys() {
	on_fabric smpquery -y "$(<m.key)" pkeys "${LID[$1]}" >table
	expect_equal "$(grep -oE '0x[0-9a-f]{4}' table | grep -v 0x0000 | xargs)" "${*:2}" "the table of $1"
}

expect_body() {
	expect_equal "$(jq -c "$1" body)" "$2" "$1"
}

test_ib_kubernetes() {
	start_small_cloud
	ufm GET app/ufm_version
	ufm GET 'resources/pkeys/?guids_data=true'
	expect_body '[.[].guids[]]' '[]'
	ufm POST resources/pkeys \
		"{\"pkey\": \"0x000A\", \"index0\": true, \"ip_over_ib\": true, \"membership\": \"full\", \"guids\": [\"0200000000000001\", \"${GUID[h1]}\"]}"
	expect_keys h1 0x800a 0x7fff
	ufm GET 'resources/pkeys/?guids_data=true'
	expect_body '[.[].guids[].guid]' "[\"${GUID[h1]}\",\"0200000000000001\"]"
	for _ in 1 2; do
		ufm POST actions/remove_guids_from_pkey "{\"pkey\": \"0x000A\", \"guids\": [\"0200000000000001\", \"${GUID[h1]}\"]}"
	done
	expect_keys h1 0x7fff
}

nico() {
	expect_equal "$(https "/ufmRestV3/$2" -X "$1" -H "Authorization: Basic $TOKEN" ${3:+-d "$3"})" 200 "the code of $2"
}

test_the_bare_metal_controller() {
	local host
	start_small_cloud
	nico GET app/smconf
	expect_body '[.m_key != "0x0", .sm_key != "0x1", .sa_key != "0x1"] | all' true
	nico GET 'resources/pkeys/0x7fff?guids_data=true&qos_conf=true'
	expect_body .membership '"limited"'
	for host in h1 h2; do
		nico POST resources/pkeys "{\"pkey\":\"0x65\",\"ip_over_ib\":true,\"membership\":\"full\",\"index0\":true,\"guids\":[\"${GUID[$host]}\"]}"
		expect_keys "$host" 0x8065 0x7fff
	done
	nico PUT resources/pkeys/qos_conf '{"pkey":"0x65","mtu_limit":4,"service_level":0,"rate_limit":200.0}'
	nico GET 'resources/pkeys?qos_conf=true'
	expect_body '."0x65".qos_conf' '{"mtu_limit":4,"service_level":0,"rate_limit":200}'
	for host in h1 h2; do
		nico POST actions/remove_guids_from_pkey "{\"pkey\":\"0x65\",\"guids\":[\"${GUID[$host]}\"]}"
		expect_keys "$host" 0x7fff
	done
	nico GET resources/pkeys/0x65
	printf '{}' | cmp - body
	ask events --json | jq -e '[.events[] | select(.user == "cloud" and .kind == "partition")] | length == 5'
}

test_the_configuration_manager_ironic_and_surf() {
	start_small_cloud
	ufm POST resources/pkeys/add '{"pkey": "0x000a", "index0": false, "ip_over_ib": true}'
	ufm GET 'resources/pkeys/0x000a?guids_data=true'
	expect_body .guids '[]'
	ufm PUT resources/pkeys/ "{\"pkey\": \"0x000a\", \"guids\": [\"${GUID[h1]}\", \"${GUID[h2]}\"], \"memberships\": [\"full\", \"limited\"]}"
	expect_keys h2 0x7fff 0x000a
	ufm DELETE "resources/pkeys/0x000a/guids/${GUID[h2]}"
	expect_keys h2 0x7fff

	ufm POST resources/pkeys "{\"pkey\": \"0x12\", \"guids\": [\"${GUID[h3]}\"], \"index0\": true, \"membership\": \"limited\"}"
	ufm GET 'resources/pkeys/0x12?guids_data=True'
	expect_keys h3 0x0012 0x7fff
	ufm DELETE "resources/pkeys/0x12/guids/${GUID[h3]},${GUID[h4]}" '{}'
	expect_keys h3 0x7fff

	ufm GET resources/pkeys
	expect_body sort '["0x7fff","0xa"]'
	ufm DELETE resources/pkeys/0xa '{}'
	expect_keys h1 0x7fff
}

test_volcano_finds_each_hosts_leaf() {
	start_small_cloud
	ufm GET resources/ports
	expect_body '[.[] | select(.description == "Computer IB Port")] | group_by(.peer_node_name) | map(map(.system_name) | sort)' \
		'[["h0","h1"],["h2","h3"],["h4","h5"],["h6","h7"]]'
}

test_a_standbys_address_works_through_a_failover() {
	local port
	start_small_cloud --priority 9
	port=$(free_port)
	write_cloud_config standby "$port"
	NODE=h6 NAME=standby start_ibfmd --config standby.yaml
	NAME=standby wait_until status_is .replica current
	URL=https://127.0.0.1:$port CA=standby.state/api-certificate.pem
	ufm POST resources/pkeys "{\"pkey\": \"0xa\", \"guids\": [\"${GUID[h1]}\", \"${GUID[h2]}\"]}"
	expect_in ibfmd.log 'cloud ran'
	stop ibfmd KILL
	ufm DELETE "resources/pkeys/0xa/guids/${GUID[h1]}"
	NODE=h6 expect_keys h1 0x7fff
	NODE=h6 expect_keys h2 0x7fff 0x800a
}

# make_certificate NAME SUBJECT-NAME [ISSUER]
make_certificate() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "/CN=$1" \
		-addext "subjectAltName=$2" ${3:+-CA "$3.pem" -CAkey "$3.key"} -keyout "$1.key" -out "$1.pem" 2>/dev/null
}

is_served() {
	[ "$(CA=$1 https /ufmRest/app/ufm_version -u "cloud:$TOKEN" 2>/dev/null)" = 200 ]
}

test_certificates_name_clients_and_are_renewed_in_place() {
	need_programs openssl
	local name
	for name in ca site renewed; do make_certificate "$name" IP:127.0.0.1; done
	make_certificate nico DNS:nico.example ca
	make_certificate forged DNS:nico.example
	make_certificate other DNS:other.example ca
	cat site.{pem,key} >served
	CA=site.pem
	API='certificate-file: served, client-ca-file: ca.pem, clients: [{name: nico.example, role: read}]' \
		start_small_cloud
	expect_equal "$(https /ufmRest/resources/pkeys --cert nico.pem --key nico.key -H 'Authorization;')" 200
	expect_equal "$(https /ufmRest/resources/pkeys/0xa -X DELETE --cert nico.pem --key nico.key)" 403
	for name in forged other; do
		expect_equal "$(https /ufmRest/resources/pkeys --cert "$name.pem" --key "$name.key")" 401 "$name's code"
	done

	cat renewed.pem site.key >served
	wait_until status_is '[.problems[].kind] | index("api-certificate") != null' true
	is_served site.pem
	sed 's/$/\r/' renewed.{pem,key} >served
	wait_until is_served renewed.pem
}

test_its_own_certificate_is_kept_and_its_key_stays_private() {
	start_small_cloud
	expect_equal "$(stat -c %a ibfmd.state/api-key.pem)" 600 "the key's mode"
	cp ibfmd.state/api-certificate.pem first.pem
	ask support support.tar.gz
	tar -xzOf support.tar.gz >unpacked
	expect_not_in unpacked "PRIVATE KEY|$TOKEN"
	stop ibfmd
	expect_equal "$STATUS" 0 "the exit status"
	start_ibfmd --config ibfmd.yaml
	wait_until is_served first.pem
}

test_bad_clients_hold_up_nobody() {
	local i idle
	start_small_cloud
	expect_equal "$(https /ufmRest/resources/pkeys)" 401
	expect_equal "$(https /nowhere)" 401
	head -c 5000000 /dev/zero >huge
	expect_equal "$(https /ufmRest/resources/pkeys --data-binary @huge)" 401
	expect_equal "$(https /ufmRest/resources/pkeys -u "cloud:$TOKEN" --data-binary @huge)" 413
	expect_equal "$(https /ufmRest/resources/pkeys -u "cloud:$TOKEN" -H 'Transfer-Encoding: chunked' --data-binary @huge)" 413
	for ((i = 0; i < 600; i++)); do
		exec {idle}<>"/dev/tcp/127.0.0.1/${URL##*:}"
		printf '\x16' >&"$idle"
	done

	seq -f '02%014.0f' 5000 >guids
	jq -Rn '{pkey: "0xa", guids: [inputs]}' guids >many
	ufm POST resources/pkeys @many
	ufm DELETE "resources/pkeys/0xa/guids/$(paste -sd , guids)"
	ufm GET resources/pkeys/0xa
	expect_body . '{}'
}

run_cases "$@"
