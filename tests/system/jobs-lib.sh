# shellcheck shell=bash
# Schedulers, for tests and benchmarks that have sourced lib.sh.

# start_slurm HOSTS [SETTING...]: a controller of our own, on this machine's loopback. It allocates
# the hosts, but none of them runs anything.
start_slurm() {
	export SLURM_CONF=$SCRATCH/slurm.conf
	printf 'ClusterName=test\nSlurmctldHost=localhost\n' >slurm.conf
	local addresses
	addresses=$(scontrol show hostnames "$1" | sed 's/.*/127.0.0.1/' | paste -sd ,)
	cat - <(printf '%s\n' "${@:2}") >slurm.conf <<-END
		ClusterName=test
		SlurmctldHost=localhost(127.0.0.1)
		SlurmctldPort=$(free_port)
		SlurmdPort=$(free_port)
		SlurmdTimeout=0
		CommunicationParameters=NoCtldInAddrAny
		SlurmUser=$(id -un)
		AuthType=auth/none
		CredType=cred/none
		StateSaveLocation=$SCRATCH/slurm
		SlurmctldPidFile=$SCRATCH/slurmctld.pid
		MailProg=/bin/true
		NodeName=$1 NodeAddr=$addresses
		PartitionName=all Nodes=ALL Default=YES
	END
	start slurmctld slurmctld -D
	wait_log slurmctld 'Running as primary controller'
	# The only way into service for a host whose slurmd never reports.
	scontrol update nodename="$1" state=down reason=new
	scontrol update nodename="$1" state=idle
}

# busy_jobs TOPOLOGY SEED: what a busy scheduler would be running, one job a line. Jobs of 2 hosts to a
# quarter of the cluster come and go, and each gets the first hosts that are free. Only hosts with
# the commonest number of adapters run any.
busy_jobs() {
	sed -nE '/Aggregation Node/d; s/^Ca[ \t].*# "([^" ]+).*/\1/p' "$1" | sort -V | uniq -c | awk -v state="$2" '
		function random() { return (state = (state * 48271 + 1) % 2147483647) / 2147483647 }
		function end_one(  which, i) {
			which = 1 + int(random() * running)
			for (i = 1; i <= hosts; i++) if (job[i] == ids[which]) { job[i] = 0; free++ }
			ids[which] = ids[running--]
		}
		function list(id,  i, line) {
			for (i = 1; i <= hosts; i++) if (job[i] == id) line = line (line == "" ? "" : " ") name[i]
			if (line ~ / /) print line
		}
		{ adapters[NR] = $1; all[NR] = $2; if (++often[$1] > often[usual]) usual = $1 }
		END {
			for (i = 1; i <= NR; i++) if (adapters[i] == usual) name[++hosts] = all[i]
			free = hosts
			for (id = 1; id <= 500; id++) {
				size = int(2 * (hosts > 8 ? hosts / 8 : 1) ^ random() + 0.5)
				while (free < size) end_one()
				for (i = 1; size; i++) if (!job[i]) { job[i] = id; size--; free-- }
				ids[++running] = id
			}
			for (id = 1; id <= 500; id++) list(id)
			list(0)
		}'
}

# add_jobs FILE: one after the other, with the numbers of their lines.
add_jobs() {
	local id=0 hosts
	while read -r hosts; do ask jobs add $((++id)) "${hosts// /,}" --wait >/dev/null; done <"$1"
}
