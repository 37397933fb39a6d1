#include "referee.h"

int main(int argc, char **argv)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_SA_CLASS }, bad_lids = 0;
	long sa_queries = 0;
	const char *save = NULL, *since = NULL, *jobs = NULL;

	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--sa") && i + 1 < argc)
			sa_queries = atol(argv[++i]);
		else if (!strcmp(argv[i], "--save") && i + 1 < argc)
			save = argv[++i];
		else if (!strcmp(argv[i], "--since") && i + 1 < argc)
			since = argv[++i];
		else if (!strcmp(argv[i], "--jobs") && i + 1 < argc)
			jobs = argv[++i];
		else
			return fputs("usage: referee [--sa QUERIES] [--save FILE] [--since FILE] "
				     "[--jobs FILE]\n",
				     stderr),
			       2;

	ibnd_fabric_t *fabric =
		ibnd_discover_fabric(NULL, 0, NULL, &(struct ibnd_config){ .max_smps = 4 });
	if (!fabric || !(mad = mad_rpc_open_port(NULL, 0, classes, 3)))
		IBPANIC("cannot reach the fabric");
	int inactive = index_fabric(fabric);
	for (int h = 0; h < nhost; h++)
		bad_lids += claim_lids(hosts[h].port->base_lid, hosts[h].port->lmc);
	for (int s = 0; s < nsw; s++)
		bad_lids += claim_lids(sws[s].node->smalid, sws[s].node->smalmc);
	printf("hosts=%d\nswitches=%d\ninactive_ports=%d\nbad_lids=%d\n", nhost, nsw, inactive,
	       bad_lids);
	if (bad_lids || !nhost)
		return 1;

	double stretch;
	read_tables();
	long lost = all_to_all(&stretch);
	int loop = has_credit_loop(), cut_off = unreachable_switches(), orphaned = orphans(),
	    vls = 1;
	if (loop && !lost) {
		vls = depend_by_sl();
		loop = !vls || has_credit_loop();
	}
	printf("unreachable_pairs=%ld\nunreachable_switches=%d\norphans=%d\ncredit_loop=%d\nvls=%"
	       "d\nstretch=%.4f\n",
	       lost, cut_off, orphaned, loop, vls, stretch);
	if (sa_queries)
		print_sa_rate(sa_queries);
	if (!lost && ncompute > 1)
		print_quality();
	if (!lost && jobs)
		print_jobs(jobs);
	if (since)
		compare_tables(since);
	if (save)
		save_tables(save);
	mad_rpc_close_port(mad);
	return inactive || lost || cut_off || orphaned || loop;
}
