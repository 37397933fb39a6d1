/* The codecs of all sections, on the records that release 0.1.0 wrote. */
#include "base/random.h"
#include "manager/features.h"
#include "store/export.h"
#include "tests/support/test.h"

static struct records *declared_records(void)
{
	struct records *records = records_create();

	for (const struct feature *const *feature = manager_features; *feature; feature++)
		feature_declare_sections(*feature, records);
	return records;
}

static struct records *released_records(void)
{
	struct records *records = declared_records();
	json_t *document = json_load_file(SOURCE_DIR "/tests/release/0.1.0/export.json", 0, NULL);
	struct error error;

	REQUIRE(records_import(records, document, &error), "%s", error.text);
	json_decref(document);
	return records;
}

static bool same_value(const struct section *section, const char *a, const char *b)
{
	json_t *one = json_loads(a, 0, NULL), *other = json_loads(b, 0, NULL);

	/* An optional member is left out while it is zero. */
	for (const struct record_field *field = section->members; field && field->name; field++)
		if (field->optional && !json_object_get(one, field->name) &&
		    !json_get_integer(other, field->name) && !json_get_flag(other, field->name) &&
		    !*json_get_text(other, field->name))
			json_object_del(other, field->name);

	bool same = section->members ? json_equal(one, other) : !strcmp(a, b);

	json_decref(one);
	json_decref(other);
	return same;
}

static void write_again(void *records, const char *name, const char *key, const char *value)
{
	const struct section *section = records_section(records, name, key);
	struct arena arena = { 0 };
	struct error error;
	const void *record = section_decode(section, key, value, &arena, &error);

	ck_assert_str_eq(section_key(section, record, &arena), key);
	REQUIRE(same_value(section, section_value(section, record, &arena), value),
		"%s: %s became %s", name, value, section_value(section, record, &arena));
	arena_free(&arena);
}

/* So a standby of that release reads what this one sends. */
TEST(released_records_are_written_again_as_they_were)
{
	struct records *records = released_records();

	records_each(records, NULL, write_again, records);
	records_destroy(records);
}

struct damage {
	struct records *records;
	struct random random;
	unsigned refused;
};

static void damage_record(void *context, const char *name, const char *key, const char *value)
{
	static const char bytes[] = " 09afxz:-\"{}";
	struct damage *damage = context;
	const struct section *section = records_section(damage->records, name, key);
	struct arena arena = { 0 };
	char *texts[] = { arena_strdup(&arena, key), arena_strdup(&arena, value) };
	char *text = texts[random_below(&damage->random, 2)];
	struct error error;

	if (*text)
		text[random_below(&damage->random, strlen(text))] =
			bytes[random_below(&damage->random, sizeof(bytes))];

	const void *record = section_decode(section, texts[0], texts[1], &arena, &error);
	if (record) {
		REQUIRE(section_decode(section, section_key(section, record, &arena),
				       section_value(section, record, &arena), &arena, &error),
			"%s", error.text);
	} else {
		REQUIRE_CONTAINS(error.text, name);
		ck_assert(section->reach != SECTION_SECRET || !strstr(error.text, "it holds"));
		damage->refused++;
	}
	arena_free(&arena);
}

TEST_SEEDS(a_damaged_record_is_refused_by_name_or_can_be_written_again, 20)
{
	struct damage damage = { released_records(), { seed } };

	records_each(damage.records, NULL, damage_record, &damage);
	ck_assert_uint_gt(damage.refused, 0);
	records_destroy(damage.records);
}

TEST(an_import_is_held_against_the_codecs)
{
	static const char *const bad[][4] = {
		{ "lids", "0x10", "65536", "its lid is not" },
		{ "lids", "leaf1", "7", "its guid is not" },
		{ "drains", "0x10:3", "{\"user\": \"root\"}", "its given_as is not" },
		{ "partitions", "0x10", "{\"name\": \"a\", \"mtu\": 2048, \"ipiob\": true}",
		  "ipiob" },
		{ "partitions", "0x10", "{\"name\": \"a b\", \"mtu\": 2048}",
		  "not fit for a name" },
		{ "freeze", "freeze", "yes", "not a JSON object" },
		{ "sa-groups", "ff12::1", "00", "sa-groups" },
		{ "lid", "0x10", "7", "\"lid\"" },
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
		struct records *records = declared_records();
		json_t *document = json_pack("{ss si s{s{ss}}}", "format", "ibfm-state", "version",
					     1, "sections", bad[i][0], bad[i][1], bad[i][2]);

		ck_assert(!records_import(records, document, &error));
		REQUIRE_CONTAINS(error.text, bad[i][3]);
		json_decref(document);
		records_destroy(records);
	}
}

/* A standby goes by the name for a section that it does not know. */
TEST(each_section_has_one_owner_and_a_name_that_tells_its_reach)
{
	struct records *records = declared_records();

	for (const struct feature *const *feature = manager_features; *feature; feature++)
		for (const struct section *const *each = (*feature)->sections; each && *each;
		     each++) {
			ck_assert_ptr_eq(
				records_section(records, (*each)->name,
						(*each)->only_key ? (*each)->only_key : ""),
				*each);
			ck_assert_int_eq(!strncmp((*each)->name, "local-", strlen("local-")),
					 (*each)->reach >= SECTION_LOCAL);
		}
	records_destroy(records);
}

TEST(a_draft_shows_its_changes_and_keeps_them_from_its_base_until_committed)
{
	struct records *base = records_create(), *draft = records_draft(base);

	records_put(base, "s", "kept", "1");
	records_put(base, "s", "gone", "2");
	records_delete(draft, "s", "gone");
	records_put(draft, "s", "new", "3");

	json_t *drafted = records_export(draft);
	ck_assert_uint_eq(
		json_object_size(json_object_get(json_object_get(drafted, "sections"), "s")), 2);
	ck_assert_pstr_eq(records_get(draft, "s", "gone"), NULL);
	ck_assert_pstr_eq(records_get(base, "s", "gone"), "2");
	ck_assert_pstr_eq(records_get(base, "s", "new"), NULL);
	records_commit(draft);

	json_t *committed = records_export(base);
	ck_assert(json_equal(drafted, committed));
	json_decref(drafted);
	json_decref(committed);
	records_destroy(draft);
	records_destroy(base);
}
