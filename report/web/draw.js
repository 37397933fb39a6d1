// Draws the fabric as SVG. Thousands of hosts and cables share a few paths, which keeps it quick.
// What can be clicked is found by geometry, from the lists that the drawing leaves.
"use strict";

/**
 * @typedef {{curve: Curve, cables: Cable[], ends: End[], notable: boolean}} Line
 * @typedef {{lines: Line[], squares: Map<Cable, Box>, labelSizes: Map<Tile, number>}} Drawing
 */

/** From the least alarming up, which is the order of drawing. */
const TONES = ["unread", "good", "step0", "step1", "step2", "aside", "step3", "step4", "warning", "error", "missing"];
/**
 * Each tone that matters has a shape of its own, so that nothing rests on colour alone.
 * @type {Record<string, number[]>}
 */
const SIGNS = {
	warning: [5, -1, 11, 10, -1, 10],
	error: [2, -1, 5, 2, 8, -1, 11, 2, 8, 5, 11, 8, 8, 11, 5, 8, 2, 11, -1, 8, 2, 5, -1, 2],
	missing: [0, 0, 10, 0, 10, 10, 0, 10, 0, 0, 2, 2, 2, 8, 8, 8, 8, 2, 2, 2],
	aside: [0, 3, 10, 3, 10, 7, 0, 7],
};
const SMALLEST_LEGIBLE = 6.5;
const MOST_HOT_CABLES = 60;
const MOST_PATHS = 1200;

/**
 * @param {Element} parent
 * @param {Box} box
 * @param {string} className
 * @param {number} [grow]
 */
function rectangle(parent, box, className, grow = 0) {
	return shape(parent, "rect", {
		x: box.x - grow, y: box.y - grow, width: box.width + 2 * grow, height: box.height + 2 * grow,
		rx: Math.min(box.width / 7, 5), class: className,
	});
}

/** @param {Curve} curve */
function curvePath(curve) {
	const numbers = curve.map(number => number.toFixed(1));

	return `M${numbers.slice(0, 2)}C${numbers.slice(2)}`;
}

/**
 * @param {Curve} curve
 * @param {number} share of the way
 */
function pointOn(curve, share) {
	const rest = 1 - share;

	return [0, 1].map(i => rest ** 3 * curve[i] + 3 * rest * share * (rest * curve[2 + i] + share * curve[4 + i]) + share ** 3 * curve[6 + i]);
}

/**
 * @param {string} tone
 * @param {Box} box
 */
function signPath(tone, { x, y, width }) {
	const short = (/** @type {number} */ number) => Math.round(100 * number) / 100;

	if (!SIGNS[tone])
		return `M${short(x)},${short(y)}h${short(width)}v${short(width)}H${short(x)}z`;
	return `M${SIGNS[tone].map((tenths, i) => short((i % 2 ? y : x) + tenths * width / 10))}z`;
}

/**
 * One path for each tone.
 * @param {Element} parent
 * @param {string} className
 * @param {string[][]} pieces tone and path data
 */
function drawMerged(parent, className, pieces) {
	for (const [tone, group] of [...groupBy(pieces, piece => piece[0])].sort((a, b) => TONES.indexOf(a[0]) - TONES.indexOf(b[0])))
		shape(parent, "path", { d: group.map(piece => piece[1]).join(""), class: `${className} ${tone}` });
}

/**
 * @param {Cable[]} cables
 * @param {Mode} mode
 * @returns {Cable[]} those that stand out, the most alarming first
 */
function notableCables(cables, mode) {
	if (mode === "health")
		return cables.filter(cable => cableTone(cable, mode) in SIGNS).sort((a, b) => b.severity - a.severity);

	const amount = (/** @type {Cable} */ cable) => Math.max(cable.ends[0][mode] || 0, cable.ends[1][mode] || 0);
	return cables.filter(cable => amount(cable) >= STEPS[mode][1]).sort((a, b) => amount(b) - amount(a)).slice(0, MOST_HOT_CABLES);
}

/**
 * Cables between the same two boxes become one line.
 * @param {Cable[]} cables between tiles
 * @param {Layout} layout
 * @param {boolean} bundled
 * @returns {Line[]}
 */
function linesOf(cables, layout, bundled) {
	/** @type {Map<Box, Map<Box, Line>>} */
	const byEnds = new Map();
	/** @type {Line[]} */
	const lines = [];

	for (const cable of cables) {
		const near = /** @type {Tile} */ (layout.tiles.get(cable.ends[0].node)), far = /** @type {Tile} */ (layout.tiles.get(cable.ends[1].node));
		const isBundled = bundled && near.bundle !== far.bundle, a = isBundled ? near.bundle : near, b = isBundled ? far.bundle : far;
		let line = byEnds.get(a)?.get(b) || byEnds.get(b)?.get(a);

		if (!line) {
			lines.push(line = { curve: layout.curve(a, b), cables: [], ends: [], notable: !bundled });
			byEnds.set(a, (byEnds.get(a) || new Map()).set(b, line));
		}
		line.cables.push(cable);
		line.ends.push(cable.ends[0], cable.ends[1]);
	}
	return lines;
}

/**
 * @param {Line} line
 * @param {Mode} mode
 */
function lineTone(line, mode) {
	return line.notable ? cableTone(line.cables[0], mode) : toneOfEnds(line.ends, mode, 0);
}

/**
 * The greater a line's share of all cables, the more it shows. Short ones overlap little, and show fully.
 * @param {Element} parent
 * @param {Line[]} lines
 * @param {Mode} mode
 */
function drawLines(parent, lines, mode) {
	const total = lines.reduce((sum, line) => sum + line.cables.length, 0), together = Math.ceil(lines.length / MOST_PATHS);
	const isShort = (/** @type {Line} */ { curve }) => Math.hypot(curve[6] - curve[0], curve[7] - curve[1]) < 60;
	const long = lines.filter(line => !isShort(line)).length, crowding = Math.max(long / MOST_PATHS, 1);
	const faintest = Math.max((long * 3 < lines.length ? 0.35 : 0.16) / crowding, 0.02);
	const looks = (/** @type {Line} */ line) => [lineTone(line, mode), Math.min(1 + Math.sqrt(line.cables.length - 1) / 3, 8).toFixed(1),
		(isShort(line) ? 0.8 / crowding : Math.max(Math.min(5 * Math.sqrt(line.cables.length / total), 0.8), faintest)).toFixed(2)].join();
	const groups = [...groupBy(lines, looks)].map(([key, group]) => ({ look: key.split(","), group }));

	for (const { look: [tone, width, opacity], group } of groups.sort((a, b) => TONES.indexOf(a.look[0]) - TONES.indexOf(b.look[0])))
		for (let first = 0; first < group.length; first += together)
			shape(parent, "path", {
				d: group.slice(first, first + together).map(line => curvePath(line.curve)).join(""),
				class: `cable ${tone}`, "stroke-width": width, "stroke-opacity": opacity,
			});
}

/**
 * Squares that fill the box.
 * @param {number} count
 * @param {Box} box
 * @returns {Box[]}
 */
function squaresIn(count, box) {
	const pitchWith = (/** @type {number} */ columns) => Math.min(box.width / columns, box.height / Math.ceil(count / columns), 16);
	let best = 1;

	for (let tried = 2; tried <= count; tried++)
		if (pitchWith(tried) >= pitchWith(best))
			best = tried;

	const pitch = pitchWith(best);
	const x = box.x + (box.width - (best - 1) * pitch) / 2, y = box.y + (box.height - (Math.ceil(count / best) - 1) * pitch) / 2;
	return Array.from({ length: count }, (_, i) => squareAt(x + i % best * pitch, y + Math.floor(i / best) * pitch, pitch * 0.74));
}

/**
 * @param {Element} parent
 * @param {string} name
 * @param {Box} box
 * @param {number} longest of the labels beside it, since all stand the same way
 * @returns {number} the size of its letters
 */
function drawLabel(parent, name, box, longest) {
	const label = name.length > 26 ? `\u2026${name.slice(-25)}` : name;
	const upright = box.height > box.width * 1.5 && longest * 8 > box.width;
	const size = Math.min((upright ? box.height : box.width) * 0.92 / (0.62 * label.length), Math.min(box.width, box.height) * 0.75, 14);

	shape(parent, "text", {
		transform: `translate(${centreOf(box)})${upright ? " rotate(-90)" : ""}`, "font-size": size,
		class: `label from${Math.min(Math.max(Math.ceil(Math.log2(SMALLEST_LEGIBLE / size) - 0.3), 0), 3)}`,
	}, label);
	return size;
}

/**
 * @param {Element} parent
 * @param {Tile} tile
 * @param {Layout} layout
 * @param {Mode} mode
 * @param {Drawing} drawing
 * @param {number} longest label in its tier
 */
function drawTile(parent, tile, layout, mode, drawing, longest) {
	const hosts = tile.node.ends.filter(end => !layout.tiles.has(end.far.node) && end.far.node.type !== "aggregation node");
	const named = tile.height * (!hosts.length ? 1 : tile.height > tile.width * 1.6 ? 0.55 : tile.node.tier || hosts.length < 5 ? 0.5 : 0.3);
	const pad = Math.min(tile.width, tile.height) * 0.08;

	rectangle(parent, tile, `tile ${nodeTone(tile.node, mode)}`).setAttribute("data-guid", tile.node.guid);
	drawing.labelSizes.set(tile, drawLabel(parent, tile.label, { ...tile, height: named }, longest));
	squaresIn(hosts.length, { x: tile.x + pad, y: tile.y + named, width: tile.width - 2 * pad, height: tile.height - named - pad })
		.forEach((square, i) => drawing.squares.set(hosts[i].cable, square));
}

/**
 * @param {Element} parent
 * @param {Layout} layout
 * @param {Mode} mode
 */
function drawSigns(parent, layout, mode) {
	drawMerged(parent, "sign", [...layout.tiles.values()].flatMap(tile => {
		const tone = nodeTone(tile.node, mode), size = Math.min(Math.min(tile.width, tile.height) * 0.7, 11);
		const x = tile.height > tile.width * 1.6 ? tile.x + tile.width / 2 : tile.x + tile.width - size / 4;

		return tone in SIGNS ? [[tone, signPath(tone, squareAt(x, tile.y - size / 5, size))]] : [];
	}));
}

/**
 * @param {Element} parent
 * @param {Fabric} fabric
 * @param {Layout} layout
 * @param {Mode} mode
 */
function drawFabric(parent, fabric, layout, mode) {
	parent.replaceChildren();

	const [bundles, grids, inner, tiles, above] = [0, 1, 2, 3, 4].map(() => shape(parent, "g", {}));
	const between = fabric.cables.filter(cable => cable.ends.every(end => layout.tiles.has(end.node)));
	const ordinary = linesOf(between.filter(cable => !cable.missingSince), layout, true);
	const notable = linesOf(notableCables(between, mode), layout, false);
	const isInner = (/** @type {Line} */ line) => layout.kind === "rings" || new Set(line.cables[0].ends.map(end => layout.tiles.get(end.node)?.bundle)).size === 1;
	const pieces = (/** @type {Line[]} */ lines) => lines.map(line => [lineTone(line, mode), curvePath(line.curve)]);
	/** @type {Drawing} */
	const drawing = { lines: [...notable, ...ordinary], squares: new Map(), labelSizes: new Map() };

	drawLines(bundles, ordinary.filter(line => !isInner(line)), mode);
	for (const grid of layout.grids)
		rectangle(grids, grid, "grid").setAttribute("rx", String(layout.kind === "rings" ? grid.width / 2 : 4));
	drawLines(inner, ordinary.filter(isInner), mode);
	drawMerged(inner, "cable explained", pieces(notable.filter(line => isExplained(line.cables[0]))));
	drawMerged(layout.kind === "tiers" ? above : inner, `cable notable${notable.length > 100 ? " many" : ""}`,
		pieces(notable.filter(line => !isExplained(line.cables[0]))));
	for (const tier of groupBy(layout.tiles.values(), tile => tile.node.tier).values()) {
		const longest = Math.max(...tier.map(tile => tile.label.length));

		tier.forEach(tile => drawTile(tiles, tile, layout, mode, drawing, longest));
	}
	drawMerged(tiles, "hosts", [...drawing.squares].map(([cable, square]) => {
		const host = cable.ends[layout.tiles.has(cable.ends[0].node) ? 1 : 0].node;
		const tone = mode === "health" && host.ends.length === 1 && host.severity ? nodeTone(host, mode) : cableTone(cable, mode);

		return [tone, signPath(tone, square)];
	}));
	drawSigns(above, layout, mode);
	for (const { x, y, text, anchor } of layout.captions)
		shape(above, "text", { x, y, class: "caption", "text-anchor": anchor }, text);
	return drawing;
}
