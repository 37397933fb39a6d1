/* From a policy back to the settings that give it. */
#include "conf/conf.h"
#include "conf/sections.h"

static struct conf_node *policy_node(struct arena *arena, const struct policy *policy,
				     bool with_defaults)
{
	struct conf_writer writer = { arena, with_defaults };
	struct policy *defaults = policy_create();
	struct conf_node *root = conf_collection(arena, CONF_MAP);
	const struct conf_field *version = policy_section.fields;

	if (policy->keys.m_key.path) {
		defaults->subnet.m_key_protection = DEFAULT_M_KEY_PROTECTION;
		defaults->subnet.m_key_lease = DEFAULT_M_KEY_LEASE;
	}

	struct conf_node *rest = conf_write_section(&writer, &(struct conf_section){ version + 1 },
						    policy, defaults);

	/* The version comes first even where it is all there is, since an empty file is refused. */
	conf_append(root, version->key, version->type->write(&writer, version, NULL));
	for (struct conf_node *member = rest->first, *next; member; member = next) {
		next = member->next;
		conf_append(root, member->key, member);
	}
	policy_release(defaults);
	return root;
}

char *conf_print(const struct policy *policy, bool with_defaults)
{
	SCRATCH_ARENA(nodes);

	return conf_emit_yaml(policy_node(&nodes, policy, with_defaults));
}

json_t *conf_print_json(const struct policy *policy, bool with_defaults)
{
	SCRATCH_ARENA(nodes);

	return conf_to_json(policy_node(&nodes, policy, with_defaults));
}
