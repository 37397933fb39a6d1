/* Reads a recipe, has its shape drawn, and builds the fabric: GUIDs, port numbers and cuts. */
#include "base/text.h"
#include "fabric/components.h"
#include "fabric/topology/draft.h"
#include "fabric/topology/shapes.h"

#include <math.h>
#include <string.h>

#define HOST_GUID_BASE UINT64_C(0x0002c90300000000)
#define SWITCH_GUID_BASE UINT64_C(0x0002c90200000000)

enum { GUID_STEP = 16 };

static const struct link_rate cable_rate = { 4, SPEED_HDR }, slow_rate = { 4, SPEED_EDR };

struct recipe {
	const struct shape *shape;
	unsigned sizes[SHAPE_MAX_SIZES], size_count;
	double cut, slow;
	bool shuffle;
	uint64_t seed;
};

static char *next_word(char **words)
{
	return strtok_r(NULL, " \t\n=", words);
}

static bool parse_option(struct recipe *recipe, const char *option, char **words,
			 struct error *error)
{
	if (!strcmp(option, "--shuffle")) {
		recipe->shuffle = true;
		return true;
	}

	char *value = next_word(words), *end = NULL;
	if (!strcmp(option, "--seed"))
		return (value && text_to_u64(value, &recipe->seed)) ||
		       FAIL(error, "--seed takes a whole number");

	bool is_cut = !strcmp(option, "--cut");
	double *fraction = is_cut ? &recipe->cut : &recipe->slow;
	if (!is_cut && strcmp(option, "--slow") != 0)
		return FAIL(error,
			    "unknown option %s; there are --cut, --slow, --shuffle and --seed",
			    option);
	if (value)
		*fraction = strtod(value, &end);
	return (end && !*end && *fraction >= 0 && *fraction <= 1) ||
	       FAIL(error, "%s takes a fraction from 0 to 1", option);
}

static bool parse_operand(struct recipe *recipe, const char *word, struct error *error)
{
	const struct shape *shape = recipe->shape;
	uint64_t size;

	if (!shape) {
		recipe->shape = shape_find(word);
		return recipe->shape || FAIL(error, "unknown shape \"%s\"", word);
	}
	if (recipe->size_count == shape->required + shape->optional)
		return FAIL(error, "%s takes at most %u sizes", shape->name, recipe->size_count);
	if (!text_to_u64(word, &size) || size < shape->smallest[recipe->size_count] ||
	    size > TOPOLOGY_MAX_NODES)
		return FAIL(error, "size \"%s\" is not a number from %u to %d", word,
			    shape->smallest[recipe->size_count], TOPOLOGY_MAX_NODES);
	recipe->sizes[recipe->size_count++] = size;
	return true;
}

static bool parse_recipe(struct recipe *recipe, char *text, struct error *error)
{
	char *words;

	for (char *word = strtok_r(text, " \t\n=", &words); word; word = next_word(&words))
		if (!(*word == '-' ? parse_option(recipe, word, &words, error)
				   : parse_operand(recipe, word, error)))
			return false;
	if (!recipe->shape)
		return FAIL(error, "no shape is named");
	if (recipe->size_count < recipe->shape->required)
		return FAIL(error, "too few sizes: %s needs %u", recipe->shape->name,
			    recipe->shape->required);
	return recipe->shape->count_nodes(recipe->sizes) <= TOPOLOGY_MAX_NODES ||
	       FAIL(error, "that would be more than %d nodes", TOPOLOGY_MAX_NODES);
}

/* Marks the cables to leave out, all from outside one random spanning tree. */
static bool *choose_cuts(struct sketch *sketch, double fraction)
{
	uint32_t count = sketch->cables.count, spares = 0;
	SCRATCH uint32_t *order = index_sequence(count),
			 *forest = index_sequence(sketch->nodes.count);
	uint32_t wanted = lrint(fraction * (count - sketch->hosts));
	bool *cut = NEW_ARRAY(bool, count);

	random_shuffle(&sketch->random, order, count);
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t *nodes = sketch->cables.items[order[i]].nodes;

		if (!components_join(forest, nodes[0], nodes[1]))
			order[spares++] = order[i];
	}
	random_shuffle(&sketch->random, order, spares);
	for (uint32_t i = 0; i < MIN(wanted, spares); i++)
		cut[order[i]] = true;
	return cut;
}

static void add_node(struct fabric *fabric, const struct sketch_node *drawn, uint32_t serial)
{
	bool is_host = drawn->is_host;
	uint64_t guid = (is_host ? HOST_GUID_BASE : SWITCH_GUID_BASE) + GUID_STEP * (serial + 1);
	char description[DESCRIPTION_BYTES];

	snprintf(description, sizeof(description), "%s%s", drawn->name, is_host ? " mlx5_0" : "");

	uint32_t index = fabric_add_node(fabric, is_host ? NODE_CA : NODE_SWITCH, guid,
					 drawn->port_count, description);
	struct node *node = fabric_node(fabric, index);

	node->vendor_id = VENDOR_MELLANOX;
	node->device_id = is_host ? DEVICE_CONNECTX_6 : DEVICE_QUANTUM;
	fabric_set_port_guid(fabric, node->first_port + is_host, guid + is_host);
}

static void add_cables(struct fabric *fabric, struct sketch *sketch, const struct recipe *recipe)
{
	SCRATCH bool *cut = choose_cuts(sketch, recipe->cut);
	SCRATCH uint32_t *sockets = index_sequence(fabric->ports.count); /* in order of use */
	SCRATCH uint32_t *used = NEW_ARRAY(uint32_t, fabric->nodes.count);

	if (recipe->shuffle)
		VEC_FOREACH (node, &fabric->nodes)
			random_shuffle(&sketch->random, sockets + node->first_port + 1,
				       node->port_count);
	for (size_t i = 0; i < sketch->cables.count; i++) {
		uint32_t ends[2];

		for (int side = 0; side < 2; side++) {
			uint32_t node = sketch->cables.items[i].nodes[side];

			ends[side] = sockets[fabric_node(fabric, node)->first_port + ++used[node]];
		}
		if (cut[i])
			continue;

		bool slow = !sketch->nodes.items[sketch->cables.items[i].nodes[1]].is_host &&
			    random_fraction(&sketch->random) < recipe->slow;
		fabric_connect(fabric, ends[0], ends[1]);
		fabric_port(fabric, ends[0])->rate = fabric_port(fabric, ends[1])->rate =
			slow ? slow_rate : cable_rate;
	}
}

static struct fabric *build(struct sketch *sketch, const struct recipe *recipe)
{
	struct fabric *fabric = fabric_create();
	SCRATCH uint32_t *serials = index_sequence(sketch->nodes.count);

	if (recipe->shuffle)
		random_shuffle(&sketch->random, serials, sketch->nodes.count);
	for (size_t i = 0; i < sketch->nodes.count; i++)
		add_node(fabric, &sketch->nodes.items[i], serials[i]);
	add_cables(fabric, sketch, recipe);
	topology_power_on(fabric);
	return fabric;
}

struct fabric *topology_generate(const char *text, struct error *error)
{
	struct recipe recipe = { .seed = 1 };
	SCRATCH char *words = xstrdup(text);

	if (!parse_recipe(&recipe, words, error))
		return NULL;

	struct sketch sketch = { .random = { recipe.seed } };
	struct fabric *fabric = NULL;

	sketch_draw(&sketch, recipe.shape, recipe.sizes);
	if (sketch.too_many_ports)
		error_set(error, "a switch would need more than %d ports", MAX_PORTS);
	else
		fabric = build(&sketch, &recipe);
	sketch_free(&sketch);
	return fabric;
}
