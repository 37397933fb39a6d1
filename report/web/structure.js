// Finds the shape of a fabric that is no tree, from its cables alone: the axes of a torus, mesh or
// hypercube, or the groups of a dragonfly. A few cables may be absent. Switches are numbers here.
"use strict";

/**
 * @typedef {Set<number>[]} Graph each switch's neighbours
 * @typedef {{size: number, places: number[]}} Axis each switch's place along it
 */

const MOST_LATTICE_DEGREE = 48;
const MOST_SLICES = 400;

/**
 * @param {FabricNode[]} switches
 * @returns {Graph}
 */
function graphOf(switches) {
	const numbers = new Map(switches.map((node, i) => [node, i]));

	return switches.map(node => new Set(node.ends.flatMap(end => end.far.node === node ? [] : numbers.get(end.far.node) ?? [])));
}

/** Disjoint sets of numbers. Each is named by its lowest. */
function disjointSets() {
	/** @type {Map<number, number>} */
	const parents = new Map();
	const find = (/** @type {number} */ item) => {
		let root = item;

		while (parents.has(root))
			root = Number(parents.get(root));
		if (root !== item)
			parents.set(item, root);
		return root;
	};
	const join = (/** @type {number} */ a, /** @type {number} */ b) => {
		if (find(a) !== find(b))
			parents.set(Math.max(find(a), find(b)), Math.min(find(a), find(b)));
	};

	return { find, join };
}

/**
 * Depth first, and to the lowest neighbour first, which goes round a ring.
 * @param {Map<number, Set<number>>} neighbours
 */
function walk(neighbours) {
	const ascending = (/** @type {Iterable<number>} */ items) => [...items].sort((a, b) => a - b);
	const all = ascending(neighbours.keys());
	const stack = [...all.filter(item => neighbours.get(item)?.size === 1), ...all].reverse();
	/** @type {Set<number>} */
	const order = new Set();

	for (let item = stack.pop(); item !== undefined; item = stack.pop()) {
		if (!order.has(item))
			stack.push(...ascending(neighbours.get(item) || []).reverse());
		order.add(item);
	}
	return [...order];
}

/**
 * Each cycle of four without a diagonal, once, as its corners in order.
 * @param {Graph} graph
 */
function* squaresOf(graph) {
	for (const [a, near] of graph.entries()) {
		const paths = [...near].filter(b => b > a).flatMap(b => [...graph[b]].filter(c => c > a && !near.has(c)).map(c => [b, c]));

		for (const [c, ways] of groupBy(paths, path => path[1]))
			if (ways.length === 2 && !graph[ways[0][0]].has(ways[1][0]))
				yield [a, ways[0][0], c, ways[1][0]];
	}
}

/**
 * Opposite sides of a square are parallel, and all cables that are parallel form a slice through
 * the lattice. Slices that never meet in a square lie along one axis.
 * @param {Graph} graph
 * @returns {number[][][]} the cables of each axis, as pairs of switches
 */
function cablesByAxis(graph) {
	const cable = (/** @type {number} */ a, /** @type {number} */ b) => Math.min(a, b) * graph.length + Math.max(a, b);
	const squares = [...squaresOf(graph)].map(([a, b, c, d]) => [cable(a, b), cable(b, c), cable(c, d), cable(d, a)]);
	const slices = disjointSets(), axes = disjointSets();

	for (const sides of squares) {
		slices.join(sides[0], sides[2]);
		slices.join(sides[1], sides[3]);
	}

	const cables = new Set(squares.flat()), names = [...new Set([...cables].map(slices.find))];
	const meeting = new Set(squares.map(sides => `${slices.find(sides[0])} ${slices.find(sides[1])}`));
	if (names.length > MOST_SLICES)
		return [];
	for (const a of names)
		for (const b of names)
			if (!meeting.has(`${a} ${b}`) && !meeting.has(`${b} ${a}`))
				axes.join(a, b);
	return [...groupBy(cables, each => axes.find(slices.find(each))).values()]
		.map(group => group.map(each => [Math.floor(each / graph.length), each % graph.length]));
}

/**
 * Without an axis's cables, the lattice falls into layers. Their order gives the places.
 * @param {Graph} graph
 * @param {number[][]} own
 * @param {number[][]} others
 * @returns {Axis}
 */
function axisOf(graph, own, others) {
	const layers = disjointSets();

	for (const [a, b] of others)
		layers.join(a, b);

	const neighbours = new Map(graph.map((_, i) => [layers.find(i), new Set()]));
	for (const [a, b] of own.map(pair => pair.map(layers.find))) {
		neighbours.get(a)?.add(b);
		neighbours.get(b)?.add(a);
	}

	const order = walk(neighbours);
	return { size: order.length, places: graph.map((_, i) => order.indexOf(layers.find(i))) };
}

/**
 * The axis along which names change fastest comes first. A ring of four is a square, so it gives
 * two axes of two.
 * @param {Graph} graph
 * @returns {Axis[] | undefined}
 */
function findLattice(graph) {
	if (graph.some(near => near.size > MOST_LATTICE_DEGREE))
		return undefined;

	const cables = cablesByAxis(graph);
	const axes = cables.map(own => axisOf(graph, own, cables.filter(other => other !== own).flat()));
	const spots = new Set(graph.map((_, i) => String(axes.map(axis => axis.places[i]))));
	const firstChange = (/** @type {Axis} */ axis) => axis.places.findIndex(place => place !== axis.places[0]);

	if (axes.length < 2 || spots.size < graph.length || axes.reduce((all, axis) => all * axis.size, 1) > 1.5 * graph.length)
		return undefined;
	return axes.sort((a, b) => firstChange(a) - firstChange(b));
}

/**
 * Within a group, the two ends of a cable have most of the group as common neighbours.
 * @param {Graph} graph
 * @returns {number[][] | undefined}
 */
function findGroups(graph) {
	const cables = graph.flatMap((near, a) => [...near].filter(b => b > a)
		.map(b => ({ a, b, shared: [...near].filter(c => graph[b].has(c)).length })));
	const most = cables.reduce((best, cable) => Math.max(best, cable.shared), 0), sets = disjointSets();

	for (const cable of cables)
		if (2 * cable.shared > most)
			sets.join(cable.a, cable.b);

	// In a small group that lacks a cable, a switch may be left over. It still has several cables to it.
	for (const [only, other] of groupBy(graph.keys(), sets.find).values())
		for (const [group, near] of other === undefined ? groupBy(graph[only], sets.find) : [])
			if (near.length > 1 && 2 * near.length > most)
				sets.join(only, group);

	const groups = [...groupBy(graph.keys(), sets.find).values()];
	return groups.length > 2 && groups.length * 2.5 < graph.length ? groups : undefined;
}
