/* exported layOut */
// Places switches. A tier is one row if it fits, and otherwise a grid for each of its pods or
// planes. A fabric without tiers is a ring. Hosts have no place of their own: they are in their leaf.
"use strict";

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {Box & {node: FabricNode, label: string, bundle: Box, angle?: number}} Tile
 *   Its cables are drawn from `bundle`: the tile itself, or its grid. `angle` is its place in a ring.
 * @typedef {{tiles: Map<FabricNode, Tile>, grids: Box[], captions: {y: number, text: string}[], centre?: number[]}} Layout
 */

const MARGIN = 18;
const NARROWEST_IN_ROW = 13;
const WIDEST_TILE = 150;
const LARGEST_RING = 300;

/**
 * What all the names start with, up to a separator.
 * @param {FabricNode[]} nodes
 */
function sharedPrefix(nodes) {
	let prefix = nodes[0].name;

	for (const node of nodes)
		while (!node.name.startsWith(prefix) || node.name === prefix)
			if (!(prefix = prefix.slice(0, -1)))
				return "";
	prefix = prefix.replace(/[^-_. /:]*$/, "");
	return nodes.length > 1 && prefix.length > 5 ? prefix : "";
}

/**
 * @param {FabricNode[]} nodes
 * @returns {FabricNode[][]}
 */
function groupsOf(nodes) {
	/** @type {Map<number, FabricNode[]>} */
	const groups = new Map();

	for (const node of nodes)
		groups.set(node.group, [...(groups.get(node.group) || []), node]);
	// Groups of one or two say nothing, and only waste room.
	return groups.size * 3 > nodes.length ? [nodes] : [...groups.values()];
}

/**
 * @param {Layout} layout
 * @param {FabricNode[][]} groups
 * @param {Box} band
 * @param {string} prefix
 */
function placeInRow(layout, groups, band, prefix) {
	const slots = groups.flat().length + (groups.length - 1) / 2;
	const pitch = Math.min(band.width / slots, WIDEST_TILE * 1.6);
	const width = Math.min(pitch * 0.86, WIDEST_TILE), isLeaf = groups[0][0].tier === 0;
	const height = Math.min(band.height, (width < 80 ? 130 : 56) + (isLeaf ? 80 : 0));
	const y = band.y + (band.height - height) / 2;
	let x = band.x + (band.width - slots * pitch + pitch - width) / 2;

	for (const group of groups) {
		for (const node of group) {
			const box = { x, y, width, height };

			layout.tiles.set(node, { ...box, node, label: node.name.slice(prefix.length), bundle: box });
			x += pitch;
		}
		x += pitch / 2;
	}
}

/**
 * @param {Layout} layout
 * @param {FabricNode[][]} groups
 * @param {Box} band
 * @param {string} prefix
 */
function placeInGrids(layout, groups, band, prefix) {
	const GAP = 0.6, ASPECT = 0.7;
	const span = (/** @type {number} */ rows) =>
		groups.reduce((sum, group) => sum + Math.ceil(group.length / rows) + GAP, -GAP);
	const pitchWith = (/** @type {number} */ rows) => Math.min(band.width / span(rows), band.height / rows / ASPECT);
	let rows = 1;

	for (let tried = 2; tried < 100; tried++)
		if (pitchWith(tried) > pitchWith(rows))
			rows = tried;

	const step = Math.min(band.height / rows, pitchWith(rows) * 1.5);
	const pitch = Math.min(band.width / span(rows), step * 3), pad = Math.min(pitch, step) * 0.12;
	const y = band.y + (band.height - rows * step) / 2;
	let x = band.x + (band.width - span(rows) * pitch) / 2;

	for (const group of groups) {
		const columns = Math.ceil(group.length / rows);
		const bundle = { x: x - pad, y: y - pad, width: columns * pitch + 2 * pad, height: rows * step + 2 * pad };

		layout.grids.push(bundle);
		group.forEach((node, i) => layout.tiles.set(node, {
			x: x + (i % columns) * pitch + pad, y: y + Math.floor(i / columns) * step + pad,
			width: pitch - 2 * pad, height: step - 2 * pad,
			node, label: node.name.slice(prefix.length), bundle,
		}));
		x += (columns + GAP) * pitch;
	}
}

/**
 * @param {Layout} layout
 * @param {FabricNode[]} nodes
 * @param {number} width
 * @param {number} height
 */
function placeInRing(layout, nodes, width, height) {
	const radius = Math.max(Math.min(width, height) / 2 - 110, 60), prefix = sharedPrefix(nodes);
	const size = Math.min(4.3 * radius / nodes.length, 44);

	layout.centre = [width / 2, height / 2];
	nodes.forEach((node, i) => {
		const angle = 2 * Math.PI * i / nodes.length - Math.PI / 2;
		const box = {
			x: width / 2 + radius * Math.cos(angle) - size / 2,
			y: height / 2 + radius * Math.sin(angle) - size / 2,
			width: size, height: size,
		};

		layout.tiles.set(node, { ...box, node, label: node.name.slice(prefix.length), bundle: box, angle });
	});
}

/**
 * @param {number} tier
 * @param {number} tiers
 * @param {number} count
 * @param {string} prefix
 */
function captionOf(tier, tiers, count, prefix) {
	const role = tiers === 1 ? "Switches" : ["Leaves", "Spines", "Cores"][tier] || `Tier ${tier + 1}`;

	return `${role} \u00b7 ${count.toLocaleString("en")}${prefix ? ` \u00b7 ${prefix}\u2026` : ""}`;
}

/**
 * @param {Fabric} fabric
 * @param {number} width
 * @param {number} height
 * @returns {Layout}
 */
function layOut(fabric, width, height) {
	/** @type {Layout} */
	const layout = { tiles: new Map(), grids: [], captions: [] };
	const tiers = fabric.switches.reduce((most, node) => Math.max(most, node.tier + 1), 0);

	if (tiers === 1 && fabric.switches.length > 2 && fabric.switches.length <= LARGEST_RING) {
		placeInRing(layout, fabric.switches, width, height);
		return layout;
	}
	// Leaves get two shares of the height, other tiers and the gaps between tiers one each.
	const pods = groupsOf(fabric.switches.filter(node => !node.tier)).map(group => group[0].group);
	const share = (height - 3 * MARGIN) / (2 * tiers);
	for (let tier = 0; tier < tiers; tier++) {
		const nodes = fabric.switches.filter(node => node.tier === tier);
		const band = { x: MARGIN, y: 2 * MARGIN + 2 * share * (tiers - 1 - tier), width: width - 2 * MARGIN, height: share * (tier ? 1 : 2) };
		const prefix = sharedPrefix(nodes), groups = groupsOf(nodes);

		// A pod's spines go above its leaves.
		groups.sort((a, b) => pods.indexOf(a[0].group) - pods.indexOf(b[0].group));
		if (band.width / nodes.length >= NARROWEST_IN_ROW)
			placeInRow(layout, groups, band, prefix);
		else
			placeInGrids(layout, groups, band, prefix);
		layout.captions.push({
			y: /** @type {Tile} */ (layout.tiles.get(groups[0][0])).y - 16,
			text: captionOf(tier, tiers, nodes.length, prefix),
		});
	}
	return layout;
}
