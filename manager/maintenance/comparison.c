#include "manager/maintenance/comparison.h"

void comparison_begin(struct comparison *comparison, const struct change *change)
{
	subnet_release(comparison->installed);
	comparison->installed = subnet_retain(change->manager->published);
}

void comparison_score(struct comparison *comparison, const struct plan *plan)
{
	const struct subnet *installed = comparison->installed;

	comparison->before = score_throughput(installed->fabric, installed->tables, NULL);
	comparison->after = score_throughput(plan->subnet->fabric, plan->subnet->tables, NULL);
}

static json_t *throughput_json(const struct score *score)
{
	return json_pack("{sf sf}", "random_throughput", score->random_throughput,
			 "shift_throughput", score->shift_throughput);
}

void comparison_report(const struct comparison *comparison, struct change *change)
{
	change_report(change, json_pack("{so so}", "before", throughput_json(&comparison->before),
					"after", throughput_json(&comparison->after)));
}

void comparison_end(struct comparison *comparison)
{
	subnet_release(comparison->installed);
}
