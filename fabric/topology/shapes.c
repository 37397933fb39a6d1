#include "fabric/topology/shapes.h"

#include <string.h>

enum { ABSENT = -1, COORDINATE_BITS = 18 };

enum role { PLAIN, LEAF, SPINE, CORE, BOARD };

/* A switch, named by its role and up to three coordinates: "leaf2.7". */
struct spot {
	enum role role;
	int at[3];
};

#define SPOT1(role, a) ((struct spot){ role, { a, ABSENT, ABSENT } })
#define SPOT2(role, a, b) ((struct spot){ role, { a, b, ABSENT } })

static uint32_t switch_at(struct sketch *sketch, struct spot spot)
{
	static const char *const prefixes[] = { "sw", "leaf", "spine", "core", "board" };
	uint64_t key = spot.role;

	for (int axis = 0; axis < 3; axis++)
		key = key << COORDINATE_BITS | (spot.at[axis] + 1);

	uint32_t index = map_get(&sketch->switch_by_key, key);
	if (index != NO_INDEX)
		return index;

	struct sketch_node node = { 0 };
	int used = snprintf(node.name, sizeof(node.name), "%s%d", prefixes[spot.role], spot.at[0]);

	for (int axis = 1; axis < 3 && spot.at[axis] != ABSENT; axis++)
		used += snprintf(node.name + used, sizeof(node.name) - used, ".%d", spot.at[axis]);
	map_put(&sketch->switch_by_key, key, sketch->nodes.count);
	VEC_PUSH(&sketch->nodes, node);
	return sketch->nodes.count - 1;
}

static void add_cable(struct sketch *sketch, uint32_t a, uint32_t b)
{
	if (sketch->too_many_ports)
		return;
	VEC_PUSH(&sketch->cables, (struct sketch_cable){ { a, b } });
	sketch->too_many_ports = ++sketch->nodes.items[a].port_count > MAX_PORTS ||
				 ++sketch->nodes.items[b].port_count > MAX_PORTS;
}

static void join(struct sketch *sketch, struct spot a, struct spot b)
{
	uint32_t first = switch_at(sketch, a);

	add_cable(sketch, first, switch_at(sketch, b));
}

static uint32_t new_host(struct sketch *sketch, uint32_t number)
{
	struct sketch_node host = { .is_host = true };

	snprintf(host.name, sizeof(host.name), "h%u", number);
	VEC_PUSH(&sketch->nodes, host);
	return sketch->nodes.count - 1;
}

static void add_hosts(struct sketch *sketch, struct spot spot, unsigned count)
{
	uint32_t parent = switch_at(sketch, spot);

	for (; count; count--, sketch->hosts++)
		add_cable(sketch, parent, sketch->hosts ? new_host(sketch, sketch->hosts) : 0);
}

/* Leaves or pods: as many as the switches above them have ports, unless the recipe says. */
static unsigned tree_width(const unsigned *sizes)
{
	return sizes[1] ? sizes[1] : sizes[0];
}

static double count_fattree2(const unsigned *sizes)
{
	unsigned half = sizes[0] / 2;

	return tree_width(sizes) * (half + 1.0) + half;
}

static void draw_fattree2(struct sketch *sketch, const unsigned *sizes)
{
	unsigned half = sizes[0] / 2;

	for (unsigned leaf = 0; leaf < tree_width(sizes); leaf++) {
		add_hosts(sketch, SPOT1(LEAF, leaf), half);
		for (unsigned spine = 0; spine < half; spine++)
			join(sketch, SPOT1(LEAF, leaf), SPOT1(SPINE, spine));
	}
}

/* `size` leaves with `size` hosts each, all joined to each of `size` spines. */
static void draw_pod(struct sketch *sketch, int pod, unsigned size)
{
	for (unsigned leaf = 0; leaf < size; leaf++) {
		add_hosts(sketch, SPOT2(LEAF, pod, leaf), size);
		for (unsigned spine = 0; spine < size; spine++)
			join(sketch, SPOT2(LEAF, pod, leaf), SPOT2(SPINE, pod, spine));
	}
}

static double count_fattree3(const unsigned *sizes)
{
	unsigned half = sizes[0] / 2;

	return (tree_width(sizes) * (half + 2.0) + half) * half;
}

static void draw_fattree3(struct sketch *sketch, const unsigned *sizes)
{
	unsigned half = sizes[0] / 2;

	for (unsigned pod = 0; pod < tree_width(sizes); pod++) {
		draw_pod(sketch, pod, half);
		for (unsigned spine = 0; spine < half; spine++)
			for (unsigned core = 0; core < half; core++)
				join(sketch, SPOT2(SPINE, pod, spine), SPOT2(CORE, spine, core));
	}
}

struct site {
	unsigned half, edges, directors, cables; /* the last from each edge to each director */
	unsigned direct_hosts;			 /* on each director */
	unsigned boards, spines;		 /* in each director, at most */
};

enum { MAX_SPARE_BOARDS = 2 };

static struct site site_of(const unsigned *sizes)
{
	struct site site = { sizes[0] / 2, sizes[1], sizes[2], sizes[3], sizes[4] };
	uint64_t sockets = (uint64_t)site.edges * site.cables + site.direct_hosts;

	site.boards = MIN(howmany(sockets, site.half), TOPOLOGY_MAX_NODES) + MAX_SPARE_BOARDS;
	/* A director of half the size has half the spines, and two cables from a board to each. */
	site.spines =
		site.boards - MAX_SPARE_BOARDS <= site.half ? howmany(site.half, 2) : site.half;
	return site;
}

static double count_directors(const unsigned *sizes)
{
	struct site site = site_of(sizes);

	return site.edges * (site.half + 1.0) +
	       site.directors * ((double)site.boards + site.spines + site.direct_hosts);
}

/* The ways in which installers fill a director's sockets. */
enum cabling {
	IN_STEP,   /* each cable goes to the next board */
	BUNDLED,   /* each board is filled before the next */
	STRIPED,   /* the first cables of all edges, then the second ones */
	SCATTERED, /* any free socket */
	CABLINGS
};

/* Sockets are numbered board by board. */
static uint32_t socket_of(const struct site *site, enum cabling cabling, unsigned edge,
			  unsigned cable)
{
	unsigned nth = edge * site->cables + cable;
	unsigned boards = howmany(site->edges * site->cables, site->half);

	if (cabling == IN_STEP)
		return nth % boards * site->half + nth / boards;
	return cabling == STRIPED ? cable * site->edges + edge : nth;
}

static void draw_director(struct sketch *sketch, const struct site *site, int director,
			  enum cabling cabling)
{
	unsigned boards = site->boards - random_below(&sketch->random, MAX_SPARE_BOARDS + 1);
	unsigned count = boards * site->half;
	SCRATCH uint32_t *sockets = index_sequence(count);
	SCRATCH bool *taken = NEW_ARRAY(bool, count);

	if (cabling == SCATTERED)
		random_shuffle(&sketch->random, sockets, count);
	for (unsigned edge = 0; edge < site->edges; edge++)
		for (unsigned cable = 0; cable < site->cables; cable++) {
			uint32_t socket = socket_of(site, cabling, edge, cable);

			taken[socket] = true;
			join(sketch, SPOT1(LEAF, edge),
			     SPOT2(BOARD, director, sockets[socket] / site->half));
		}
	for (unsigned socket = count, left = site->direct_hosts; left; left -= !taken[socket])
		if (!taken[--socket])
			add_hosts(sketch, SPOT2(BOARD, director, sockets[socket] / site->half), 1);
	for (unsigned board = 0; board < boards; board++)
		for (unsigned cable = 0; cable < site->half; cable++)
			join(sketch, SPOT2(BOARD, director, board),
			     SPOT2(CORE, director, cable % site->spines));
}

/* The seed decides how many edges are partly filled, and whether the directors are cabled alike. */
static void draw_directors(struct sketch *sketch, const unsigned *sizes)
{
	struct site site = site_of(sizes);
	unsigned partly_filled = random_below(&sketch->random, 4); /* of every eight */
	unsigned common = random_below(&sketch->random, CABLINGS + 2);

	sketch->too_many_ports = site.half + (uint64_t)site.directors * site.cables > MAX_PORTS;
	for (unsigned edge = 0; edge < site.edges; edge++) {
		bool full = random_below(&sketch->random, 8) >= partly_filled;

		add_hosts(sketch, SPOT1(LEAF, edge),
			  full ? site.half : 1 + random_below(&sketch->random, site.half));
	}
	for (unsigned director = 0; director < site.directors && !sketch->too_many_ports;
	     director++)
		draw_director(sketch, &site, director,
			      common < CABLINGS ? common : random_below(&sketch->random, CABLINGS));
}

static double count_torus(const unsigned *sizes)
{
	return (sizes[3] + 1.0) * sizes[0] * sizes[1] * sizes[2];
}

static struct spot torus_spot(const unsigned *sizes, unsigned index)
{
	return (struct spot){ PLAIN,
			      { index / sizes[2] / sizes[1], index / sizes[2] % sizes[1],
				index % sizes[2] } };
}

static void draw_torus(struct sketch *sketch, const unsigned *sizes)
{
	unsigned switches = sizes[0] * sizes[1] * sizes[2];

	for (unsigned index = 0; index < switches; index++)
		add_hosts(sketch, torus_spot(sizes, index), sizes[3]);
	for (unsigned axis = 0; axis < 3; axis++)
		for (unsigned index = 0; index < switches; index++) {
			struct spot from = torus_spot(sizes, index), to = from;

			to.at[axis] = (from.at[axis] + 1) % sizes[axis];
			/* An axis of one or two switches has no cable that wraps around. */
			if (sizes[axis] > 2 || to.at[axis])
				join(sketch, from, to);
		}
}

static double count_dragonfly(const unsigned *sizes)
{
	return ((double)sizes[0] * sizes[1] + 1) * sizes[0] * (sizes[2] + 1);
}

static void draw_dragonfly(struct sketch *sketch, const unsigned *sizes)
{
	unsigned switches = sizes[0], global = sizes[1], groups = switches * global + 1;

	for (unsigned group = 0; group < groups && !sketch->too_many_ports; group++) {
		for (unsigned a = 0; a < switches; a++)
			add_hosts(sketch, SPOT2(PLAIN, group, a), sizes[2]);
		for (unsigned a = 0; a < switches; a++)
			for (unsigned b = a + 1; b < switches; b++)
				join(sketch, SPOT2(PLAIN, group, a), SPOT2(PLAIN, group, b));
	}
	for (unsigned a = 0; a < groups && !sketch->too_many_ports; a++)
		for (unsigned b = a + 1; b < groups; b++)
			join(sketch, SPOT2(PLAIN, a, (b - 1) / global),
			     SPOT2(PLAIN, b, a / global));
}

static double count_dragonfly_plus(const unsigned *sizes)
{
	return (sizes[0] + 2.0) * sizes[0] * sizes[1];
}

static void draw_dragonfly_plus(struct sketch *sketch, const unsigned *sizes)
{
	unsigned leaves = sizes[0], groups = sizes[1];

	for (unsigned group = 0; group < groups; group++)
		draw_pod(sketch, group, leaves);
	for (unsigned a = 0; a < groups && !sketch->too_many_ports; a++)
		for (unsigned b = a + 1; b < groups; b++)
			for (unsigned spine = 0; spine < leaves; spine++)
				for (unsigned copy = 0; copy < MAX(1, leaves / (groups - 1));
				     copy++)
					join(sketch, SPOT2(SPINE, a, spine),
					     SPOT2(SPINE, b, spine));
}

static double count_ring(const unsigned *sizes)
{
	return sizes[0] * (sizes[1] + 1.0);
}

static void draw_ring(struct sketch *sketch, const unsigned *sizes)
{
	for (unsigned index = 0; index < sizes[0]; index++)
		add_hosts(sketch, SPOT1(PLAIN, index), sizes[1]);
	for (unsigned index = 0; index < sizes[0]; index++)
		join(sketch, SPOT1(PLAIN, index), SPOT1(PLAIN, (index + 1) % sizes[0]));
}

static double count_random(const unsigned *sizes)
{
	return sizes[0] * (sizes[2] + 1.0);
}

static void draw_random(struct sketch *sketch, const unsigned *sizes)
{
	SCRATCH index_vec ends = { 0 };

	draw_ring(sketch, (unsigned[]){ sizes[0], sizes[2] });
	sketch->too_many_ports |= sizes[1] + sizes[2] > MAX_PORTS;
	for (unsigned index = 0; index < sizes[0]; index++)
		for (unsigned chord = 2; chord < sizes[1] && !sketch->too_many_ports; chord++)
			VEC_PUSH(&ends, index);
	random_shuffle(&sketch->random, ends.items, ends.count);
	for (size_t i = 0; i + 1 < ends.count; i += 2)
		if (ends.items[i] != ends.items[i + 1])
			join(sketch, SPOT1(PLAIN, ends.items[i]), SPOT1(PLAIN, ends.items[i + 1]));
}

static const struct shape shapes[] = {
	{ "fattree2", 1, 1, { 2, 0 }, count_fattree2, draw_fattree2 },
	{ "fattree3", 1, 1, { 2, 0 }, count_fattree3, draw_fattree3 },
	{ "directors", 4, 1, { 2, 1, 1, 1, 0 }, count_directors, draw_directors },
	{ "torus", 4, 0, { 1, 1, 1, 1 }, count_torus, draw_torus },
	{ "dragonfly", 3, 0, { 1, 1, 1 }, count_dragonfly, draw_dragonfly },
	{ "dragonfly+", 2, 0, { 1, 1 }, count_dragonfly_plus, draw_dragonfly_plus },
	{ "random", 3, 0, { 1, 2, 1 }, count_random, draw_random },
	{ "ring", 2, 0, { 1, 1 }, count_ring, draw_ring },
};

const char topology_recipe_help[] =
	"  fattree2 RADIX [LEAVES]          two levels, RADIX/2 hosts on a leaf\n"
	"  fattree3 RADIX [PODS]            three levels, RADIX*RADIX/4 hosts in a pod\n"
	"  directors RADIX EDGES COUNT CABLES [HOSTS]\n"
	"                                   CABLES from each edge switch to each of COUNT "
	"directors,\n"
	"                                   which have HOSTS of their own; the seed varies the "
	"rest\n"
	"  torus X Y Z HOSTS                HOSTS on each switch\n"
	"  dragonfly SWITCHES GLOBAL HOSTS  SWITCHES*GLOBAL+1 groups of SWITCHES each\n"
	"  dragonfly+ LEAVES GROUPS         LEAVES leaves and as many spines in a group\n"
	"  random SWITCHES DEGREE HOSTS     a ring with random chords\n"
	"  ring SWITCHES HOSTS\n"
	"  --cut FRACTION   leave out that share of the cables between switches, but stay "
	"connected\n"
	"  --slow FRACTION  run that share of the cables between switches at half the rate\n"
	"  --shuffle        hand out GUIDs and port numbers at random\n"
	"  --seed N         of all that is random (default 1)\n";

const struct shape *shape_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++)
		if (!strcmp(shapes[i].name, name))
			return &shapes[i];
	return NULL;
}

void sketch_draw(struct sketch *sketch, const struct shape *shape, const unsigned *sizes)
{
	new_host(sketch, 0); /* ahead of its switch, since simulators attach at the first node */
	shape->draw(sketch, sizes);
}

void sketch_free(struct sketch *sketch)
{
	VEC_FREE(&sketch->nodes);
	VEC_FREE(&sketch->cables);
	map_free(&sketch->switch_by_key);
}
