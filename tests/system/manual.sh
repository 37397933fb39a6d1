#!/bin/bash
# Holds the manual to the programs: its examples run, and its commands, options and links exist.
# shellcheck disable=SC2317,SC2016 # run_cases finds the cases by name; backquotes are Markdown's
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

PAGES=("$ROOT"/README.md "$ROOT"/docs/*.md "$ROOT"/docs/*/*.md)

# The cluster that the examples speak of.
name_hosts() {
	awk 'BEGIN { split("sm1 sm2 login1 oss1 oss2 oss3", names) }
	     match($0, /"h[0-9]+ /) {
		n = substr($0, RSTART + 2, RLENGTH - 3) + 1
		sub(/"h[0-9]+ /, "\"" (n in names ? names[n] : sprintf("gpu%03d", n - 6)) " ")
	     } 1'
}

start_cluster() {
	generate fattree2 12 | name_hosts >fabric.topo
	echo 'sweep: {period: 10s}' >ibfm.yaml
	start_sim fabric.topo
	start_ibfmd --config "$SCRATCH/ibfm.yaml" --priority 10
	wait_up 1
	NODE=sm2 NAME=standby start_ibfmd --priority 5
	NAME=standby wait_until status_is .replica current
	export IBFM_SOCKET=$SCRATCH/ibfmd.sock
}

standby_is_up_to_date() {
	ask managers --json | jq -e 'any(.managers[]; .up_to_date)' >/dev/null
}

finds_a_slow_link() {
	{ ask why --job 4711 || true; } | grep 'ran at' >/dev/null
}

# split_blocks PAGE: writes each fenced block to blocks/NUMBER.LANGUAGE. A comment that starts with
# "first:" makes a block too, of what has to happen before an example.
split_blocks() {
	rm -rf blocks && mkdir blocks
	awk '/^ *```/ {
		indent = index($0, "`")
		file = file ? "" : sprintf("blocks/%03d.%s", ++count, substr($1, 4))
		next
	     }
	     gsub(/^<!-- first: | -->$/, "") == 2 { print >sprintf("blocks/%03d.first", ++count) }
	     file { print substr($0, indent) >file }' "$1"
}

# Hides what differs from run to run: times, tokens, the directory, and the width of columns.
steady() {
	sed -E -e 's/[0-9]{4}-[0-9-]{5}[T ][0-9:.]+/TIME/g; s/[0-9]\.[0-9]+ s\b/TIME/g
		s/ibfm_[0-9a-f]{64}/TOKEN/; s/ +/ /g' -e "s|$SCRATCH|/etc/ibfm|"
}

run_console() {
	local line status
	wait_until standby_is_up_to_date
	while IFS= read -r line <&3; do
		if [[ $line == '$ '*' &' ]]; then
			start_on_fabric "job${#PID[@]}" bash -c "exec ${line:2:-2}"
		elif [[ $line == '$ '* ]]; then
			echo "$line"
			status=0
			[[ $line != *'# exits with '? ]] || status=${line: -1}
			expect_status "$status" on_fabric bash -eo pipefail -c "${line:2}"
		else
			steady <out | grep -xF -- "$(steady <<<"$line")" >/dev/null ||
				fail "the manual shows '$line', but the output is: $(cat out)"
		fi
	done 3<"$1"
}

run_examples() {
	local block
	split_blocks "$1"
	! compgen -G 'blocks/*.console' >/dev/null || start_cluster
	for block in blocks/*; do
		case $block in
		*.first) eval "$(cat "$block")" >/dev/null || fail "this failed: $(cat "$block")" ;;
		*.console) run_console "$block" ;;
		*.yaml) cp "$block" ibfm.yaml && expect_status 0 ibfm check ibfm.yaml ;;
		*.topology) expect_status 0 ibfm plan "$block" ;;
		*.csv) expect_cables "$block" ;;
		*.sh) bash -n "$block" ;;
		*.text | *.ini) ;;
		*) fail "$block of $1 is in no language that is checked" ;;
		esac
	done
}

# The plan is of another fabric, so each of its rows shows as a difference.
expect_cables() {
	generate ring 3 1 >other.topo
	expect_status 1 ibfm topology --from other.topo --diff "$1"
	expect_equal "$(grep -c '^missing' out)" "$(($(wc -l <"$1") - 1))" "the number of missing cables"
}

for page in "${PAGES[@]}"; do
	! grep -qE '^ *```(console|yaml|topology|csv|sh)' "$page" || eval "test_examples_of_$(
		sed -E "s|$ROOT/(docs/)?||; s/.md$//" <<<"$page" | tr /- _
	)() {
		need_programs opensm ibnetdiscover
		run_examples '$page'
	}"
done

# mentions PAGE: the commands in its code spans and shell blocks, one a line.
mentions() {
	split_blocks "$1"
	{
		sed '/^ *```/,/^ *```/d' "$1" | tr '\n' ' ' | grep -oE '`[^`]+`' | tr -d '`' || true
		cat blocks/*.sh 2>/dev/null || true
	} | sed -E 's/^sudo //; s/ +#.*//' | grep -E '^ibfm(d|-sim)? +[a-z-]' || true
}

# help_of WORD...: of the longest command that the words start with.
help_of() {
	if [ "$1" != ibfm ]; then
		"$1" --help
	elif [ $# -gt 2 ] && ibfm --help | grep -F "  $2 $3  " >/dev/null; then
		ibfm "$2" "$3" --help
	else
		ibfm "$2" --help
	fi
}

test_every_command_and_option_exists() {
	local page words option count=0
	for page in "${PAGES[@]}"; do
		while read -ra words; do
			help_of "${words[@]}" >help.txt || fail "$page mentions: ${words[*]}"
			while read -r option; do
				expect_in help.txt "$option\\b"
			done < <(grep -oE -- '--[a-z-]+' <<<"${words[*]}")
			count=$((count + 1))
		done < <(mentions "$page")
	done
	[ "$count" -gt 50 ] || fail "only $count commands were found"
}

# The kinds that are named in a call, or in a list that a call takes its kind from.
kinds_of_problem() {
	(cd "$ROOT" && grep -rlE 'status_add_problem|sm_problem|members_complain|trouble_kind' --include='*.c' \
		daemon manager perf plan sm | xargs cat) | tr -s '\n\t ' ' ' >sources
	{
		grep -oE '(status_add_problem\( ?[a-z]+, [^,"]+|members_complain\( ?members|problem_(of|at_carrier)\( ?[^"()]+), "[a-z-]+"' sources
		grep -oE '(struct sm_problem [a-z]+ = \{|\[PROBLEM_[A-Z_]+\] =) "[a-z-]+"' sources
		grep -oE 'kinds\[TROUBLES\] = \{[^}]+' sources | tr ',' '\n'
		grep -oE 'server_kind kinds\[\] = [^;]+' sources | grep -oE '\{ "[^"]+", "[a-z-]+"'
		grep -oE '&drains_section \? "[a-z]+"' sources
	} | sed -E 's/.*"([a-z-]+)" ?$/\1/' | sort -u
}

test_every_kind_of_problem_is_in_the_troubleshooting_table() {
	sed -nE 's/^\| (`[^|]+)\|.*/\1/p' "$ROOT/docs/troubleshooting.md" | grep -oE '[a-z-]+' | sort -u >listed
	diff <(kinds_of_problem) listed
	# A call that takes its kind from anywhere else would go unseen.
	expect_equal "$(grep -oE 'status_add_problem\( ?[a-z]+, [^,"]+, [^"][^,]*' sources | sed 's/.*, //' | sort -u | xargs)" \
		'http->kind->problem json_get_text(drain kind problem->kind result->faults.items[MAX_FAULTS_NAMED].kind result->faults.items[i].kind trouble_kind(finding->trouble)'
}

links() {
	sed 's/`[^`]*`//g' "$1" | { grep -oE '\]\([^):]+\)' || true; } | sed -E 's/^..|.$//g'
}

anchors() {
	sed -nE 's/^#+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\n-'
}

test_every_link_leads_somewhere() {
	local page link file count=0
	for page in "${PAGES[@]}"; do
		while read -r link; do
			file=$(dirname "$page")/${link%%#*}
			[[ $link != '#'* ]] || file=$page
			[ -e "$file" ] || fail "$page links to $link"
			[[ $link != *'#'* ]] || anchors "$file" | grep -x -- "${link#*#}" >/dev/null ||
				fail "$page links to $link"
			count=$((count + 1))
		done < <(links "$page")
	done
	[ "$count" -gt 50 ] || fail "only $count links were found"
}

run_cases "$@"
