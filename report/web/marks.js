// What lies over the map: the selection, the paths of a question, and callouts. Those keep their
// size at any zoom, and name what matters where the map's own labels are too small.
"use strict";

/**
 * @typedef {{point: number[], text: string, tone: string, target: Changes, size?: number}} Callout
 *   `size` is that of the label that would make it needless.
 * @typedef {{paths: Cable[], blamed: {end: End, tone: string, text: string}[]}} Highlight
 */

const MOST_CALLOUTS = 24;
const MOST_FIGURES = 8;
const LEGIBLE_AT_A_GLANCE = 10;
const CALLOUT = { height: 20, letter: 7, longest: 60 };

/**
 * A switch's tile, or the squares of a host. Failing both, what it is cabled to.
 * @param {FabricNode | undefined} node
 * @returns {Box[]}
 */
function boxesOfNode(node) {
	const tile = node && picture.layout.tiles.get(node);

	return tile ? [tile] : (node?.ends || []).flatMap(end => picture.drawing.squares.get(end.cable) || picture.layout.tiles.get(end.far.node) || []);
}

/** @param {Cable} cable */
function curveOfCable(cable) {
	const [a, b] = cable.ends.map(end => picture.layout.tiles.get(end.node));

	return a && b && picture.layout.curve(a, b);
}

/** @param {Cable} cable */
function middleOfCable(cable) {
	const curve = curveOfCable(cable);

	return curve ? pointOn(curve, 0.5) : centreOf(picture.drawing.squares.get(cable) || cable.ends.flatMap(end => boxesOfNode(end.node))[0] || squareAt(0, 0, 0));
}

/**
 * Cables as lines, or as rings round their hosts; and the switches at their ends.
 * @param {Cable[]} cables
 * @param {string} className
 * @param {boolean} withSwitches
 */
function markCables(cables, className, withSwitches) {
	const frame = (/** @type {Box} */ box, grow = Math.min(box.width / 6, 2)) =>
		`M${box.x - grow},${box.y - grow}h${box.width + 2 * grow}v${box.height + 2 * grow}h${-box.width - 2 * grow}z`;
	const curves = cables.map(curveOfCable).flatMap(curve => curve ? curvePath(curve) : []);
	const boxes = new Set(cables.flatMap(cable => [picture.drawing.squares.get(cable) || [],
		withSwitches ? cable.ends.flatMap(end => picture.layout.tiles.get(end.node) || []) : []].flat()));

	if (curves.length)
		shape(byId("marks"), "path", { d: [...new Set(curves)].join(""), class: `${className} line${curves.length > 12 ? " many" : ""}` });
	if (boxes.size)
		shape(byId("marks"), "path", { d: [...boxes].map(box => frame(box)).join(""), class: `${className} frame` });
}

/**
 * @param {FabricNode | undefined} node
 * @param {End | undefined} end
 * @param {Highlight | undefined} highlight
 */
function drawMarks(node, end, highlight) {
	byId("marks").replaceChildren();
	byId("map").classList.toggle("dimmed", Boolean(highlight?.paths.length));
	markCables(highlight?.paths || [], "path", true);
	if (end)
		markCables([end.cable], "chosen", true);
	else if (!highlight?.paths.length)
		markCables((node?.ends || []).map(own => own.cable).filter(cable => curveOfCable(cable) && !cable.severity), "neighbours", false);
	for (const box of boxesOfNode(node))
		rectangle(byId("marks"), box, "selection", Math.min(box.width / 5, 3));
	for (const blamed of highlight?.blamed || [])
		markCables([blamed.end.cable], `blamed ${blamed.tone}`, false);
}

/**
 * @param {Fabric} fabric
 * @param {Mode} mode
 * @returns {Callout[]}
 */
function calloutsOfMode(fabric, mode) {
	if (mode !== "health")
		return notableCables(fabric.cables, mode).slice(0, MOST_FIGURES).map(cable => {
			const end = /** @type {End} */ (highest(cable.ends, mode));

			return { point: middleOfCable(cable), text: figureText(end, mode), tone: cableTone(cable, mode), target: { node: end.node.guid, port: end.port } };
		});

	const rank = (/** @type {Tile} */ tile) => tile.node.missingSince ? 4 : tile.node.unresponsive ? 3 : tile.node.severity;
	return [...picture.layout.tiles.values()].filter(rank).sort((a, b) => rank(b) - rank(a)).map(tile => ({
		point: [centreOf(tile)[0], tile.y], tone: nodeTone(tile.node, mode), target: { node: tile.node.guid },
		text: tile.node.name + (rank(tile) > 2 ? ` \u00b7 ${nodeState(tile.node)}` : ""),
		size: rank(tile) > 2 ? 0 : picture.drawing.labelSizes.get(tile),
	}));
}

/**
 * @param {Fabric} fabric
 * @param {Mode} mode
 * @param {FabricNode | undefined} node
 * @param {Highlight | undefined} highlight
 * @returns {Callout[]} the most important first
 */
function calloutsOf(fabric, mode, node, highlight) {
	/** @type {Callout[]} */
	const others = !highlight?.paths.length ? calloutsOfMode(fabric, mode) : highlight.blamed.map(({ end, tone, text }) =>
		({ point: middleOfCable(end.cable), text, tone, target: { node: end.node.guid, port: end.port } }));
	const [box] = boxesOfNode(node);

	if (!node || !box || (mode === "health" && others.some(callout => callout.target.node === node.guid && callout.size === 0)))
		return others;
	return [{ point: [centreOf(box)[0], box.y], text: node.name, tone: "chosen", target: { node: node.guid } },
		...others.filter(callout => callout.target.node !== node.guid || callout.target.port)];
}

/**
 * The nearest room above or below a point that no other callout has taken.
 * @param {number[]} point
 * @param {number} width
 * @param {Box[]} taken
 */
function roomFor([x, y], width, taken) {
	const isFree = (/** @type {Box} */ box) => box.y > 0 && box.y + box.height < picture.height && taken.every(other =>
		Math.abs(other.y - box.y) > CALLOUT.height || other.x > box.x + box.width + 2 || box.x > other.x + other.width + 2);

	return [-1, -2, -3, 1.4, -4, -5, 2.4, -6, -7, -8].map(row => ({
		x: Math.max(Math.min(x - width / 2, picture.width - width - 2), 2), y: y + row * (CALLOUT.height + 2) - 8, width, height: CALLOUT.height,
	})).find(isFree);
}

function showCallouts() {
	const scale = projection().scale, parent = byId("callouts");
	// No callout covers what another points at.
	const taken = picture.callouts.slice(0, MOST_CALLOUTS).map(callout => toFrame(callout.point)).map(([x, y]) => ({ x: x - 6, y, width: 12, height: CALLOUT.height }));

	parent.replaceChildren();

	const leaders = shape(parent, "g", {});
	for (const { point, text, tone, target, size } of picture.callouts) {
		const [x, y] = toFrame(point), shown = text.length > CALLOUT.longest ? `\u2026${text.slice(1 - CALLOUT.longest)}` : text;
		const isWanted = leaders.childElementCount < MOST_CALLOUTS && (size || 0) * scale < LEGIBLE_AT_A_GLANCE && x > 0 && x < picture.width && y > 0 && y < picture.height;
		const box = isWanted && roomFor([x, y], shown.length * CALLOUT.letter + 26, taken);

		if (!box)
			continue;

		const callout = shape(parent, "a", { href: `#${queryOf(target)}`, class: `callout ${tone}`, tabindex: -1 });
		taken.push(box);
		shape(leaders, "path", { d: `M${x},${y}V${box.y + box.height / 2}`, class: `leader ${tone}` });
		rectangle(callout, box, "");
		shape(callout, "path", { d: signPath(tone, squareAt(box.x + 11, box.y + box.height / 2, 8)) });
		shape(callout, "text", { x: box.x + 20, y: box.y + box.height / 2 }, shown);
	}
}
