/* Keys never stand in the configuration itself, so it can be shared and printed as it is. */
#include "base/text.h"
#include "conf/lines.h"
#include "conf/sections.h"

static bool parse_key(const char *text, uint64_t *key)
{
	return guid_parse(text, key) || (strlen(text) < 16 && text_to_u64(text, key));
}

static bool read_secret(struct conf_reader *reader, UNUSED const struct conf_field *field,
			const struct conf_node *node, void *value)
{
	struct secret *secret = value;
	struct policy_source source;
	uint64_t misplaced;
	unsigned lines = 0;
	bool valid = false;

	if (parse_key(node->text, &misplaced))
		return CONF_FAIL(reader, node,
				 "this looks like a key; put it in a file that only its owner can "
				 "read, and name that file here");
	if (!conf_read_file(reader, node, FILE_SECRET, &secret->path, &source))
		return false;
	FOR_EACH_LINE (line, &source)
		valid = !lines++ && parse_key(line.text, &secret->value);
	return valid || CONF_FAIL(reader, node,
				  "%s does not hold a key; write one line in it, of 0x and up to "
				  "16 hexadecimal digits",
				  secret->path);
}

static struct conf_node *write_secret(struct conf_writer *writer, const struct conf_field *field,
				      const void *value)
{
	return conf_write_text(writer, field, &((const struct secret *)value)->path);
}

static const struct conf_type secret_type = { "FILE", read_secret, write_secret };

#define AT(member) CONF_AT(struct policy, member)

static const struct conf_field fields[] = {
	{ "m-key-file", &secret_type, AT(keys.m_key),
	  .doc = "The M_Key, without which ports refuse to be configured. To rotate it, change the "
		 "file and reload." },
	{ "m-key-per-port", &conf_flag, AT(subnet.m_key.per_port),
	  .doc = "Gives each port a key of its own, derived from the file's and its GUID, so that "
		 "a host that reads its key learns no other." },
	{ "m-key-protection", &conf_number, AT(subnet.m_key_protection), .max = 3,
	  .doc = "What a port tells those without the key: at 0 everything, the key too; at 1 all "
		 "but the key; at 2 and 3 nothing. With an M_Key the default is 1." },
	{ "m-key-lease", &conf_seconds, AT(subnet.m_key_lease),
	  .doc = "A port that sees a wrong key, and then not the right one for this long, falls "
		 "back to protection 0, so a lost key can be recovered. 0 means never. With an "
		 "M_Key the default is 60s." },
	{ "old-m-key-files", &conf_list, CONF_LIST_AT(struct policy, keys.old_m_keys),
	  .item = &secret_type,
	  .doc = "Up to 8 keys that ports may hold from another manager. Those that this manager "
		 "set, it remembers by itself." },
	{ "sm-key-file", &secret_type, AT(keys.sm_key),
	  .doc = "The SM_Key, by which managers know each other. Without it the key is 1, as with "
		 "OpenSM." },
	{ "sa-key-file", &secret_type, AT(keys.sa_key),
	  .doc = "The key that makes a query to the SA trusted. Without it the key is 1, as with "
		 "OpenSM, and that earns no trust while tenants are isolated." },
	{ "cc-key-file", &secret_type, AT(keys.cc_key),
	  .doc = "The key of congestion control. Without it the key is 0." },
	{ 0 },
};

static bool check_keys(struct conf_reader *reader, const struct conf_node *node, void *object)
{
	struct policy *policy = object;
	struct subnet_settings *subnet = &policy->subnet;

	subnet->m_key.secret = policy->keys.m_key.value;
	if (policy->keys.old_m_keys.count > MAX_OLD_M_KEYS)
		return CONF_FAIL(reader, conf_at(node, "old-m-key-files"),
				 "each old key costs a timeout on every port; list at most %d",
				 MAX_OLD_M_KEYS);
	if (!subnet->m_key.secret && subnet->m_key.per_port)
		return CONF_FAIL(reader, conf_at(node, "m-key-per-port"),
				 "there is no M_Key to derive from; add m-key-file, with a key "
				 "other than 0");
	if (subnet->m_key.secret && !conf_member(node, "m-key-protection"))
		subnet->m_key_protection = DEFAULT_M_KEY_PROTECTION;
	if (subnet->m_key.secret && !conf_member(node, "m-key-lease"))
		subnet->m_key_lease = DEFAULT_M_KEY_LEASE;
	if (subnet->m_key.per_port && subnet->m_key_protection > 1)
		return CONF_FAIL(reader, conf_at(node, "m-key-protection"),
				 "with a key for each port, a port that hides its GUID could never "
				 "be found again; write 1, or use one key");
	return true;
}

const struct conf_section keys_section = { .fields = fields, .check = check_keys };
