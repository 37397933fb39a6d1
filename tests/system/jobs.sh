#!/bin/bash
# Jobs, judged by the referee and sent by Slurm.
# shellcheck disable=SC2317 # run_cases finds the cases by name
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=jobs-lib.sh
source "$(dirname "$0")/jobs-lib.sh"

# expect_at_least FIGURE EXPRESSION
expect_at_least() {
	awk "BEGIN { exit !($(figure "$1") >= $2) }" || fail "$1 is $(figure "$1"), below $2"
}

test_the_referee_finds_the_gain_that_the_daemon_foretells() {
	local all_to_all random shifts
	generate fattree3 8 --cut 0.01 --shuffle >fabric.topo
	busy_jobs fabric.topo 1 >running
	start_ibsim fabric.topo
	start_ibfmd
	wait_up 1
	judge --jobs running --save ordinary
	all_to_all=$(figure job_all_to_all) random=$(figure random_throughput) shifts=$(figure shift_throughput)

	add_jobs running
	judge --jobs running
	expect_equal "$(figure vls)" 1 VLs
	expect_at_least job_ring 0.93
	expect_at_least job_all_to_all "1.1 * $all_to_all"
	expect_at_least random_throughput "0.9 * $random"
	ask jobs --json >daemon.json
	ibfm plan fabric.topo --jobs running --json >plan.json
	jq -e --argjson ring "$(figure job_ring)" --argjson all "$(figure job_all_to_all)" \
		'(.job_ring - $ring | fabs) < 0.001 and (.job_all_to_all - $all | fabs) < 0.02' daemon.json
	jq -e '.job_ring >= 0.93 and .job_all_to_all >= 1.1 * .ordinary.job_all_to_all' plan.json

	ask jobs sync --wait </dev/null
	judge --since ordinary
	expect_equal "$(figure blocks_changed)" 0 "blocks that differ"
	expect_equal "$(figure shift_throughput)" "$shifts" shifts
}

test_lists_of_jobs_are_read_as_people_save_them() {
	generate fattree2 8 >fabric.topo
	printf 'h0 h4 h1 h8\n17 user=root h[5,9],h6\n' >clean
	printf '\xef\xbb\xbf# jobs\r\nh0, h4,\th1 h8  \r\n\r\n17\tuser=root  h[5,9],h6' >saved
	local file
	for file in clean saved; do
		ibfm plan fabric.topo --jobs "$file" --json | jq -c '[.job_all_to_all, .jobs[].hosts]'
	done >results
	expect_equal "$(uniq results | wc -l)" 1 "the number of results"
	expect_in results ',4,3\]'
	echo 'h[1-' >>clean
	expect_status 1 ibfm plan fabric.topo --jobs clean
	expect_in err 'clean:3: .*broken range'
}

jobs_are() {
	[ "$(ask jobs --json | jq -r '[.jobs[] | "\(.id) \(.user) \(.hostlist)"] | join(";")')" = "$1" ]
}

slurm_runs() {
	[ "$(squeue -h -j "$1" -o %T)" = RUNNING ] && [ "$(squeue -h -j "$1" -o %r)" = None ]
}

# Slurm gives its scripts no environment, so ibfm.env has all that they need.
start_slurm_with_scripts() {
	need_programs slurmctld salloc
	printf 'PATH=%q\nIBFM_SOCKET=%q\nIBFM_WAIT=%s\n' "$PATH" "$SCRATCH/ibfmd.sock" "$1" >ibfm.env
	ln -s "$ROOT"/packaging/slurm/{prolog,epilog} .
	start_slurm 'h[0-31]' "PrologSlurmctld=$SCRATCH/prolog" "EpilogSlurmctld=$SCRATCH/epilog"
}

# allocate ID HOSTS: until the job runs. salloc itself would sleep for seconds.
allocate() {
	start "salloc$1" salloc --quiet --wait-all-nodes=0 --no-shell --nodelist "$2"
	wait_log slurmctld "Configuration for JobId=$1 is complete"
	wait_until slurm_runs "$1"
}

test_slurm_tells_of_its_jobs() {
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	start_slurm_with_scripts "$PATIENCE"
	allocate 1 'h[1-6,9,14]'
	expect_equal "$(ask jobs show 1 --json | jq .ring_throughput)" 1 "the ring"
	allocate 2 h20
	wait_until jobs_are "1 $(id -un) h[1-6,9,14];2 $(id -un) h20"
	scancel 1
	wait_until jobs_are "2 $(id -un) h20"

	ask jobs remove 2
	ask jobs add 77 'h[24-29]'
	sleep 1 # what happened in the second of the list is left alone
	IBFM_SOCKET=$SCRATCH/ibfmd.sock "$ROOT/packaging/slurm/sync"
	jobs_are "2 $(id -un) h20"
	stop slurmctld KILL
	echo MessageTimeout=1 >>slurm.conf
	IBFM_SOCKET=$SCRATCH/ibfmd.sock expect_status 1 "$ROOT/packaging/slurm/sync"
	jobs_are "2 $(id -un) h20"
}

test_a_manager_that_hangs_or_is_gone_fails_no_job() {
	generate fattree2 8 >fabric.topo
	start_sim fabric.topo
	start_ibfmd
	wait_up 1
	start_slurm_with_scripts 0.3
	kill -STOP "${PID[ibfmd]}"
	allocate 1 'h[1-6]'
	stop ibfmd KILL
	allocate 2 'h[7-12]'
	expect_not_in slurmctld.log 'prolog.*(exit status|fail)'
}

as_user() {
	setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups ./ibfm --socket "$SCRATCH/ibfmd.sock" "${@:2}"
}

test_the_schedulers_user_has_no_right_beyond_jobs() {
	[ "$(id -u)" = 0 ] || skip 'only root can be another user'
	chmod 755 .
	cp "$BUILD/ibfm" .
	generate fattree2 4 >fabric.topo
	start_sim fabric.topo
	echo 'jobs: {users: [daemon]}' >ibfm.yaml
	start_ibfmd --config ibfm.yaml
	wait_up 1
	wait_until test -S ibfmd.sock.jobs
	as_user daemon jobs add 1 'h[1-4]' --wait
	as_user daemon jobs show 1
	expect_status 1 as_user daemon drain spine0
	expect_in err "only for the daemon's operators"
	expect_status 1 as_user daemon status
	as_user nobody jobs remove 1 && fail 'a stranger has ended a job'
	echo 'version: 1' >ibfm.yaml
	ask reload
	wait_until is_refused
	jobs_are '1 null h[1-4]'
}

is_refused() {
	! as_user daemon jobs
}

run_cases "$@"
