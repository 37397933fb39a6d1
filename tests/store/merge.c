#include "store/merge.h"

#include "base/random.h"
#include "tests/support/test.h"

enum { REPLICAS = 3, KEYS = 6 };

/* A record of it grants access by being there. */
static unsigned granted(UNUSED const void *record)
{
	return 1;
}

static const struct section grants = { "grants",
				       SECTION_VERSIONED,
				       sizeof(uint64_t),
				       .key = NUMBER_FIELD(field_decimal),
				       .only_value = "yes",
				       .access = granted };

struct replica {
	struct records *records;
	struct versions versions;
};

/* Grants below `released` are as release 0.1.0 has stored them. */
static void open_replica(struct replica *replica, uint64_t name, uint64_t released)
{
	const struct section *sections[] = { &grants, &versions_section, &writers_section,
					     &forgotten_section, &conflicts_section };

	replica->records = records_create();
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		records_declare(replica->records, sections[i]);
	for (uint64_t key = 0; key < released; key++)
		records_write(replica->records, &grants, &key);
	versions_init(&replica->versions, replica->records);
	versions_begin_term(&replica->versions, name);
}

static void commit(struct replica *replica, struct records *draft)
{
	versions_issue(&replica->versions, draft);
	versions_commit(&replica->versions, draft);
	records_destroy(draft);
}

static void set(struct replica *replica, uint64_t key, bool grant)
{
	struct records *draft = records_draft(replica->records);

	if (grant)
		records_write(draft, &grants, &key);
	else
		records_erase(draft, &grants, &key);
	commit(replica, draft);
}

static bool has(const struct replica *replica, uint64_t key)
{
	return records_have(replica->records, &grants, &key);
}

static void learn(struct replica *replica, struct replica *from)
{
	struct records *news = records_create(), *draft = records_draft(replica->records);
	struct merge merge;

	versions_since(from->records, versions_lacking(replica->records, from->records),
		       records_change, news);
	merge_begin(&merge, draft, news, 0);
	merge_finish(&merge, &replica->versions);
	commit(replica, draft);
	records_destroy(news);
}

TEST_SEEDS(replicas_end_alike_and_a_revocation_that_no_grant_follows_holds, 200)
{
	struct random random = { hash_mix(seed) };
	struct replica replicas[REPLICAS];
	bool revoked[KEYS] = { 0 }, granted_by_all[KEYS];

	for (unsigned i = 0; i < REPLICAS; i++)
		open_replica(&replicas[i], 10 + i, KEYS);
	memset(granted_by_all, true, sizeof(granted_by_all));
	for (unsigned step = 0; step < 30; step++) {
		struct replica *one = &replicas[random_below(&random, REPLICAS)];
		unsigned key = random_below(&random, KEYS), choice = random_below(&random, 4);

		if (choice < 2) {
			learn(one, &replicas[random_below(&random, REPLICAS)]);
			continue;
		}
		set(one, key, choice == 2);
		revoked[key] = choice == 3;
		granted_by_all[key] &= choice == 2;
	}
	for (unsigned i = 1; i < REPLICAS; i++)
		learn(&replicas[0], &replicas[i]);
	for (unsigned i = 1; i < REPLICAS; i++)
		learn(&replicas[i], &replicas[0]);
	for (unsigned key = 0; key < KEYS; key++) {
		REQUIRE(has(&replicas[0], key) ? !revoked[key] : !granted_by_all[key],
			"grant %u is wrong", key);
		for (unsigned i = 1; i < REPLICAS; i++)
			REQUIRE(has(&replicas[i], key) == has(&replicas[0], key),
				"the replicas differ on grant %u", key);
	}
	for (unsigned i = 0; i < REPLICAS; i++)
		records_destroy(replicas[i].records);
}

TEST(a_deletion_that_has_been_forgotten_still_wins)
{
	struct replica away, busy;

	open_replica(&away, 10, 0);
	open_replica(&busy, 11, 0);
	set(&away, 1, true);
	set(&away, 2, true);
	learn(&busy, &away);
	set(&away, 3, true);
	set(&busy, 1, false);

	struct records *draft = records_draft(busy.records);
	for (uint64_t key = 100; key < 140000; key++)
		records_erase(draft, &grants, &key);
	commit(&busy, draft);
	ck_assert_uint_eq(version_of(busy.records, "grants", "1").counter, 0);
	learn(&busy, &away);
	learn(&away, &busy);
	ck_assert(!has(&away, 1) && has(&away, 2) && has(&away, 3));
	ck_assert(!has(&busy, 1) && has(&busy, 2) && has(&busy, 3));
	records_destroy(away.records);
	records_destroy(busy.records);
}

TEST(released_records_reach_a_new_manager_and_yield_to_any_change)
{
	struct replica old, changed, fresh;

	open_replica(&old, 10, 3);
	open_replica(&changed, 11, 3);
	open_replica(&fresh, 12, 0);
	set(&changed, 1, false);
	learn(&fresh, &old);
	ck_assert(has(&fresh, 0) && has(&fresh, 1) && has(&fresh, 2));
	learn(&changed, &old);
	learn(&old, &changed);
	ck_assert(has(&old, 0) && !has(&old, 1) && !has(&changed, 1));
	records_destroy(old.records);
	records_destroy(changed.records);
	records_destroy(fresh.records);
}
