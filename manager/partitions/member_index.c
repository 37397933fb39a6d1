#include "manager/partitions/member_index.h"

#include <string.h>

/* Sets of numbers, by number. */
struct relation {
	struct map places;
	VEC(struct map) sets;
};

struct member_index {
	struct records *records;
	struct relation by_port, by_partition;
};

static const struct map *related(const struct relation *relation, uint64_t key)
{
	static const struct map none;
	uint32_t place = map_get(&relation->places, key);

	return place == NO_INDEX ? &none : &relation->sets.items[place];
}

static void relate(struct relation *relation, uint64_t key, uint64_t other, bool holds)
{
	uint32_t place = map_number(&relation->places, key);

	if (place == relation->sets.count)
		VEC_PUSH(&relation->sets, (struct map){ 0 });
	if (holds)
		map_put(&relation->sets.items[place], other, 0);
	else
		map_remove(&relation->sets.items[place], other);
}

static void relation_free(struct relation *relation)
{
	VEC_FOREACH (set, &relation->sets)
		map_free(set);
	VEC_FREE(&relation->sets);
	map_free(&relation->places);
}

static void note(struct member_index *index, const struct stored_member *member, bool exists)
{
	relate(&index->by_port, member->guid, member->pkey, exists);
	relate(&index->by_partition, member->pkey, member->guid, exists);
}

static void follow_record(void *index, const char *section, const char *key, const char *value)
{
	if (strcmp(section, members_section.name) != 0)
		return;

	SCRATCH_ARENA(arena);
	struct error error;
	const struct stored_member *member =
		section_decode(&members_section, key, NULL, &arena, &error);
	if (member)
		note(index, member, value);
}

struct member_index *member_index_create(struct records *records)
{
	struct member_index *index = NEW(struct member_index);

	index->records = records;
	records_each(records, members_section.name, follow_record, index);
	records_watch(records, follow_record, index);
	return index;
}

void member_index_destroy(struct member_index *index)
{
	records_unwatch(index->records, index);
	relation_free(&index->by_port);
	relation_free(&index->by_partition);
	free(index);
}

static void take(struct records *draft, struct stored_member like, struct arena *arena,
		 member_vec *members)
{
	const struct stored_member *member = records_read(draft, &members_section, &like, arena);

	if (member)
		VEC_PUSH(members, *member);
}

void members_of_port(const struct member_index *index, struct records *draft, uint64_t guid,
		     struct arena *arena, member_vec *members)
{
	MAP_FOREACH (pkey, related(&index->by_port, guid))
		take(draft, (struct stored_member){ pkey->key, guid }, arena, members);
}

void members_of_partition(const struct member_index *index, struct records *draft, uint16_t pkey,
			  struct arena *arena, member_vec *members)
{
	MAP_FOREACH (guid, related(&index->by_partition, pkey))
		take(draft, (struct stored_member){ pkey, guid->key }, arena, members);
}

bool record_member(struct member_index *index, struct records *draft,
		   const struct stored_member *member)
{
	if (!member->membership)
		return records_erase(draft, &members_section, member);
	note(index, member, true);
	return records_write(draft, &members_section, member);
}
