/* The jobs section. */
#include "conf/sections.h"

static const struct conf_field fields[] = {
	{ "users", &conf_list, CONF_LIST_AT(struct jobs_policy, users), .item = &conf_text,
	  .doc = "Users of this host, such as Slurm's, who may run `ibfm jobs` and its "
		 "subcommands. That gives them no other right." },
	{ 0 },
};

const struct conf_section jobs_section = { .fields = fields };
