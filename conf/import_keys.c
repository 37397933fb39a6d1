/* Keys move from opensm.conf and guid2mkey into files of their own. No note ever shows one. */
#include "conf/import.h"
#include "conf/key_files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

static bool write_key(struct import *import, const char *path, uint64_t key)
{
	struct policy_source source;
	bool existed;

	return conf_write_key(path, key, &existed, import->error) &&
	       conf_files_read(&import->files, path, FILE_SECRET, &source, import->error) &&
	       (!strcmp(source.bytes, arena_printf(import->arena, "0x%016" PRIx64 "\n", key)) ||
		FAIL(import->error,
		     "%s holds another key; move it away, or give another --keys-dir", path));
}

static bool keep_key(struct import *import, const char *file, uint64_t key, struct secret *secret)
{
	const char *folder = conf_files_locate(&import->files, NULL, import->request.keys_dir);

	if (mkdir(folder, 0700) && errno != EEXIST)
		return FAIL(import->error, "cannot create %s: %s", folder, strerror(errno));
	*secret = (struct secret){ key, arena_printf(import->arena, "%s/%s", folder, file) };
	return write_key(import, secret->path, key);
}

static bool import_key(struct import *import, const char *option, const char *file,
		       struct secret *secret)
{
	uint64_t key = import_take_number(import, option, secret->value);

	if (key == secret->value)
		return true;
	if (import->request.keys_dir)
		return keep_key(import, file, key, secret);
	import_note(import, IMPORT_IMPORTANT, import_place_of(import, option),
		    "%s is not the default, and is left out with what depends on it; import again "
		    "with --keys-dir DIR",
		    option);
	return true;
}

/* Returns how many different keys other than m_key it has, or one more than fit in `keys`. */
static size_t read_old_keys(const struct policy_source *source, uint64_t current,
			    uint64_t keys[MAX_OLD_M_KEYS + 1])
{
	size_t count = 0;

	FOR_EACH_LINE (line, source) {
		size_t same = 0;

		if (count > MAX_OLD_M_KEYS)
			break;
		keys[count] = strtoull(line.text + strcspn(line.text, " \t"), NULL, 16);
		while (keys[same] != keys[count])
			same++;
		count += same == count && keys[count] && keys[count] != current;
	}
	return count;
}

static bool import_old_keys(struct import *import)
{
	struct key_policy *policy = &import->policy->keys;
	uint64_t keys[MAX_OLD_M_KEYS + 1];
	struct policy_source source;

	if (!import_take_flag(import, "m_key_lookup", true) ||
	    !import_read_cache(import, "guid2mkey", &source))
		return true;

	size_t count = read_old_keys(&source, import_take_number(import, "m_key", 0), keys);
	if (count > MAX_OLD_M_KEYS) {
		import_note(import, IMPORT_IMPORTANT, (struct place){ 0 },
			    "%s holds more than %d different M_Keys, which ibfm cannot try; have "
			    "OpenSM give all ports one key first",
			    source.path, MAX_OLD_M_KEYS);
	} else if (count && !import->request.keys_dir) {
		import_note(import, IMPORT_IMPORTANT, (struct place){ 0 },
			    "%s holds M_Keys other than m_key, which are left out; import again "
			    "with --keys-dir DIR",
			    source.path);
	} else if (count) {
		policy->old_m_keys.items = ARENA_NEW(import->arena, struct secret, count);
		policy->old_m_keys.count = count;
		for (size_t i = 0; i < count; i++)
			if (!keep_key(import, arena_printf(import->arena, "old-m-key-%zu", i + 1),
				      keys[i], &policy->old_m_keys.items[i]))
				return false;
	}
	return true;
}

static void import_protection(struct import *import)
{
	struct subnet_settings *subnet = &import->policy->subnet;
	uint64_t protection = import_take_within(import, "m_key_protection_level", 0, 0, 3);
	uint64_t lease = import_take_within(import, "m_key_lease_period", 0, 0, UINT16_MAX);
	bool per_port = import_take_flag(import, "m_key_per_port", false);

	if (per_port)
		import_note(import, IMPORT_IMPORTANT, import_place_of(import, "m_key_per_port"),
			    "m_key_per_port: ibfm derives other keys than OpenSM does, from a key "
			    "other than 0 and at protection 1; have OpenSM give all ports one key "
			    "before ibfm takes over");
	if (!import->policy->keys.m_key.path)
		return;
	subnet->m_key.per_port = per_port;
	subnet->m_key_protection = per_port ? 1 : protection;
	subnet->m_key_lease = lease;
}

bool import_keys(struct import *import)
{
	struct key_policy *keys = &import->policy->keys;

	if (!import_key(import, "m_key", "m-key", &keys->m_key) ||
	    !import_key(import, "sm_key", "sm-key", &keys->sm_key) ||
	    !import_key(import, "sa_key", "sa-key", &keys->sa_key) ||
	    !import_key(import, "cc_key", "cc-key", &keys->cc_key))
		return false;
	import_protection(import);
	return import_old_keys(import);
}
