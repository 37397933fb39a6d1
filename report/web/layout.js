// Places switches. In a tree, a tier is one row if it fits, and otherwise a grid for each of its
// pods or planes. Hosts have no place of their own: they are in their switch.
"use strict";

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {Box & {node: FabricNode, label: string, bundle: Box}} Tile
 *   Cables to other bundles are drawn from `bundle`: the tile itself, or the grid that it is in.
 * @typedef {number[]} Curve the four points of a Bézier curve
 * @typedef {{x: number, y: number, text: string, anchor?: string}} Caption
 * @typedef {{kind: string, width: number, height: number, tiles: Map<FabricNode, Tile>, grids: Box[], captions: Caption[],
 *   curve: (a: Box, b: Box) => Curve}} Layout
 */

const MARGIN = 18;
const NARROWEST_IN_ROW = 11;
const WIDEST_TILE = 150;
/** A smaller frame shows a layout of this size, scaled down. */
const SMALLEST_LAYOUT = { width: 640, height: 420 };

/** @param {Box} box */
function centreOf(box) {
	return [box.x + box.width / 2, box.y + box.height / 2];
}

/**
 * What all the names start with, up to a separator.
 * @param {FabricNode[]} nodes
 * @param {number} [shortest] that is worth leaving out
 */
function sharedPrefix(nodes, shortest = 6) {
	let prefix = nodes[0].name;

	for (const node of nodes)
		while (prefix && (!node.name.startsWith(prefix) || node.name === prefix))
			prefix = prefix.slice(0, -1);
	prefix = prefix.replace(/[^-_. /:]*$/, "");
	return nodes.length > 1 && prefix.length >= shortest ? prefix : "";
}

/**
 * @param {Layout} layout
 * @param {FabricNode} node
 * @param {Box} box
 * @param {string} prefix
 * @param {Box} [bundle]
 */
function placeTile(layout, node, box, prefix, bundle = box) {
	layout.tiles.set(node, { ...box, node, label: node.name.slice(prefix.length), bundle });
}

/** @param {FabricNode[]} nodes */
function groupsOf(nodes) {
	const groups = groupBy(nodes, node => node.group);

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
	const height = Math.min(band.height, (width < 80 ? 120 : 56) + (isLeaf ? 80 : 0));
	const y = band.y + (band.height - height) / 2;
	let x = band.x + (band.width - slots * pitch + pitch - width) / 2;

	for (const group of groups) {
		for (const node of group) {
			placeTile(layout, node, { x, y, width, height }, prefix);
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
		group.forEach((node, i) => placeTile(layout, node, {
			x: x + (i % columns) * pitch + pad, y: y + Math.floor(i / columns) * step + pad,
			width: pitch - 2 * pad, height: step - 2 * pad,
		}, prefix, bundle));
		x += (columns + GAP) * pitch;
	}
}

/**
 * @param {Box} a
 * @param {Box} b
 * @returns {Curve}
 */
function curveBetweenTiers(a, b) {
	const [upper, lower] = a.y <= b.y ? [a, b] : [b, a];
	const [x1] = centreOf(upper), [x2] = centreOf(lower), y1 = upper.y + upper.height, y2 = lower.y;
	const arch = upper.y - 20 - Math.abs(x2 - x1) / 12;

	if (y2 < y1) // within a row
		return [x1, upper.y, x1, arch, x2, arch, x2, y2];
	return [x1, y1, x1, y1 * 0.7 + y2 * 0.3, x2, y1 * 0.3 + y2 * 0.7, x2, y2];
}

/**
 * @param {string} title
 * @param {FabricNode[]} nodes
 * @param {string} prefix
 */
function captionText(title, nodes, prefix) {
	return `${title} \u00b7 ${nodes.length.toLocaleString("en")}${prefix ? ` \u00b7 ${prefix}\u2026` : ""}`;
}

/**
 * Leaves get two shares of the height, other tiers and the gaps between tiers one each.
 * @param {Layout} layout
 * @param {FabricNode[]} switches
 */
function placeTiers(layout, switches) {
	const tiers = [...groupBy(switches, node => node.tier)].sort((a, b) => a[0] - b[0]).map(pair => pair[1]);
	const pods = groupsOf(tiers[0]).map(group => group[0].group);
	const share = (layout.height - 3 * MARGIN) / (2 * tiers.length);

	tiers.forEach((nodes, tier) => {
		const prefix = sharedPrefix(nodes), groups = groupsOf(nodes);
		const band = {
			x: MARGIN, y: 2 * MARGIN + 2 * share * (tiers.length - 1 - tier),
			width: layout.width - 2 * MARGIN, height: share * (tier ? 1 : 2),
		};

		// A pod's spines go above its leaves.
		groups.sort((a, b) => pods.indexOf(a[0].group) - pods.indexOf(b[0].group));
		(band.width / nodes.length >= NARROWEST_IN_ROW ? placeInRow : placeInGrids)(layout, groups, band, prefix);
		layout.captions.push({
			x: MARGIN, y: Number(layout.tiles.get(groups[0][0])?.y) - 16,
			text: captionText(tiers.length === 1 ? "Switches" : ["Leaves", "Spines", "Cores"][tier] || `Tier ${tier + 1}`, nodes, prefix),
		});
	});
}

/**
 * A fabric without switches has its adapters in their place.
 * @param {Fabric} fabric
 * @param {number} width
 * @param {number} height
 */
function layOut(fabric, width, height) {
	const scale = Math.max(SMALLEST_LAYOUT.width / width, SMALLEST_LAYOUT.height / height, 1);
	const nodes = fabric.switches.length ? fabric.switches : fabric.nodes;
	/** @type {Layout} */
	const layout = {
		kind: "tiers", width: width * scale, height: height * scale, tiles: new Map(), grids: [], captions: [], curve: curveBetweenTiers,
	};

	if (nodes.length && (fabric.isTree || nodes.length < 3 || !placeMesh(layout, nodes)))
		placeTiers(layout, nodes);
	return layout;
}
