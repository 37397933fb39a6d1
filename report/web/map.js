// The map: keeps its picture up to date, and answers the pointer and the keyboard.
"use strict";

const REACH_PIXELS = { notable: 7, ordinary: 3 };
const CURVE_PIECES = 16;

/** What is drawn now, and the size of its frame. */
const picture = {
	width: 1, height: 1,
	/** @type {Mode} */
	mode: "health",
	layout: layOut(shownFabric, 1, 1),
	/** @type {Drawing} */
	drawing: { lines: [], squares: new Map(), labelSizes: new Map() },
	/** @type {Callout[]} */
	callouts: [],
};

const redraw = remembered((/** @type {Fabric} */ fabric, /** @type {Mode} */ mode, /** @type {number} */ width, /** @type {number} */ height) => {
	const layout = layOut(fabric, width, height);

	Object.assign(picture, { width, height, mode, layout, drawing: drawFabric(byId("drawing"), fabric, layout, mode) });
	return layout;
});

const redrawMarks = remembered((/** @type {Fabric} */ fabric, /** @type {Layout} */ layout, /** @type {string} */ guid,
	/** @type {number} */ port, /** @type {Highlight | undefined} */ highlight) => {
	drawMarks(fabric.byGuid.get(guid), endAt(fabric, guid, port), highlight);
	picture.callouts = layout.tiles.size ? calloutsOf(fabric, picture.mode, fabric.byGuid.get(guid), highlight) : [];
	showCamera();
});

/** Only when the subject or the frame changes, so that a refresh leaves the operator's view alone. */
let revealed = "";

/**
 * @param {Fabric} fabric
 * @param {Highlight | undefined} highlight
 */
function revealSubject(fabric, highlight) {
	const chosen = boxesOfNode(fabric.byGuid.get(at("node"))), paths = highlight?.paths || [];
	const question = paths.length ? [at("source"), at("destination"), at("job"), at("hosts")].join() : "";
	const subject = `${question}|${[at("node"), at("port"), chosen.length, picture.width, picture.height]}`;

	if (question && !revealed.startsWith(`${question}|`))
		reveal([...new Set(paths.flatMap(cable => cable.ends.flatMap(end => picture.layout.tiles.get(end.node) || [])))]);
	else if (subject !== revealed)
		reveal(chosen.slice(0, 1));
	revealed = subject;
}

/** @param {Mode} mode */
function legendOf(mode) {
	const key = (/** @type {string} */ tone, /** @type {string} */ text) => element(`span.key.${tone}`, text);
	const keys = mode === "health"
		? [key("good", "good"), badge("warning"), badge("error"), badge("missing"), badge("aside", "drained or damped")]
		: STEPS[mode].map((step, i) => key(`step${i}`, `${mode === "errors" ? step : percent(step)}${i || mode !== "errors" ? "+" : ""}`));

	return [!planned && [...keys, key("unread", "not measured")], element("span.hint", "Small squares are adapters")];
}

/**
 * @param {Fabric} fabric
 * @param {Mode} mode
 * @param {Highlight} [highlight]
 */
function showMap(fabric, mode, highlight) {
	patch(byId("legend"), legendOf(mode));
	patch(byId("no-map"), !fabric.nodes.length && remarks(currentMap()));

	const { clientWidth, clientHeight } = byId("frame"), written = camera.written;
	const layout = redraw(fabric, mode, Math.max(clientWidth, 1), Math.max(clientHeight, 1));
	cameraFromAddress();
	redrawMarks(fabric, layout, at("node"), Number(at("port")), highlight);
	if (camera.written !== written)
		showCamera();
	revealSubject(fabric, highlight);
}

/**
 * @param {Curve} curve
 * @param {number[]} point
 * @param {number} reach beyond which the answer need not be exact
 */
function distanceTo(curve, [x, y], reach) {
	const isBeside = (/** @type {number} */ value, /** @type {number} */ i) =>
		value < Math.min(curve[i], curve[i + 2], curve[i + 4], curve[i + 6]) - reach || value > Math.max(curve[i], curve[i + 2], curve[i + 4], curve[i + 6]) + reach;
	let nearest = Infinity, [x1, y1] = curve;

	for (let piece = 1; piece <= CURVE_PIECES && !isBeside(x, 0) && !isBeside(y, 1); piece++) {
		const [x2, y2] = pointOn(curve, piece / CURVE_PIECES), dx = x2 - x1, dy = y2 - y1;
		const along = Math.min(Math.max(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy || 1), 0), 1);

		nearest = Math.min(nearest, Math.hypot(x1 + along * dx - x, y1 + along * dy - y));
		[x1, y1] = [x2, y2];
	}
	return nearest;
}

/**
 * Lines that stand out are easier to hit, and come first.
 * @param {number[]} point
 * @param {number} scale
 */
function lineAt(point, scale) {
	const hits = picture.drawing.lines.map(line => {
		const reach = (line.notable ? REACH_PIXELS.notable : REACH_PIXELS.ordinary) / scale;

		return { line, reach, distance: distanceTo(line.curve, point, reach) };
	}).filter(hit => hit.distance <= hit.reach);

	return hits.sort((a, b) => b.reach - a.reach || a.distance - b.distance)[0]?.line;
}

/**
 * @param {Line} line
 * @returns {{target: Changes, lines: string[]}}
 */
function describeLine(line) {
	const end = highest(line.ends, picture.mode === "health" ? "errors" : picture.mode) || line.ends[0];

	return {
		target: { node: end.node.guid, port: end.port },
		lines: [placeText(referenceTo(end)), `to ${placeText(referenceTo(end.far))}`,
			[end.cable.rate, cableState(end.cable), end.load !== null && `load ${percent(end.load)}`, end.wait !== null && `waiting ${percent(end.wait)}`,
				line.cables.length > 1 && `one of ${line.cables.length} cables`].filter(Boolean).join(" \u00b7 ")],
	};
}

/**
 * What is under the pointer. An adapter's square counts once it is large enough to aim at.
 * @param {MouseEvent} event
 */
function pick(event) {
	const seen = projection(), [left, top] = pointInFrame(event), x = (left - seen.x) / seen.scale, y = (top - seen.y) / seen.scale;
	const isIn = (/** @type {Box | undefined} */ box) => box && x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
	const tile = [...picture.layout.tiles.values()].find(isIn);

	if (!tile) {
		const line = lineAt([x, y], seen.scale);

		return line && describeLine(line);
	}

	const host = tile.node.ends.find(end => isIn(picture.drawing.squares.get(end.cable)));
	const node = host && Number(picture.drawing.squares.get(host.cable)?.width) * seen.scale >= 5 ? host.far.node : tile.node;
	return { target: { node: node.guid }, lines: [node.name, `${node.type} \u00b7 ${nodeState(node)}`] };
}

/** @param {PointerEvent} event */
function showTip(event) {
	const found = event.buttons || event.pointerType !== "mouse" || /** @type {Element} */ (event.target).closest("a") ? undefined : pick(event);
	const tip = byId("tip"), [x, y] = pointInFrame(event);

	tip.hidden = !found;
	byId("map").classList.toggle("pointing", Boolean(found));
	patch(tip, found?.lines.map(line => element("div", line)));
	tip.style.left = `${Math.max(Math.min(x + 14, picture.width - tip.offsetWidth - 4), 0)}px`;
	tip.style.top = `${y + tip.offsetHeight + 24 > picture.height ? y - tip.offsetHeight - 10 : y + 18}px`;
}

/**
 * The nearest switch in a direction from the selection, or else the first.
 * @param {number[]} direction
 */
function tileTowards([right, down]) {
	const tiles = [...picture.layout.tiles.values()], [from] = boxesOfNode(shownFabric.byGuid.get(at("node")));
	const cost = (/** @type {Tile} */ tile) => {
		const [dx, dy] = centreOf(tile).map((value, i) => value - centreOf(from)[i]), ahead = dx * right + dy * down;

		return ahead > 0.5 ? ahead + 3 * Math.abs(dx * down - dy * right) : Infinity;
	};

	return from ? tiles.filter(tile => cost(tile) < Infinity).sort((a, b) => cost(a) - cost(b))[0] : tiles[0];
}

/** @param {KeyboardEvent} event */
function onMapKey(event) {
	const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
	const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, "0": 0 }[event.key];

	if (event.ctrlKey || event.metaKey || event.altKey)
		return;
	if (direction && event.shiftKey)
		pan(-80 * direction[0], -80 * direction[1]);
	else if (direction)
		go({ node: tileTowards(direction)?.node.guid || at("node") });
	else if (factor !== undefined)
		zoomBy(factor);
	else if (event.key === "Enter")
		enterDetail();
	else
		return;
	event.preventDefault();
}

function enableMap() {
	enableCamera(event => {
		const found = !(/** @type {Element} */ (event.target).closest("a")) && pick(event);

		byId("tip").hidden = true;
		if (found)
			go(found.target);
	});
	byId("map").addEventListener("pointermove", showTip);
	byId("map").onpointerleave = () => (byId("tip").hidden = true);
	byId("map").onkeydown = onMapKey;
	new ResizeObserver(renderSoon).observe(byId("frame"));
}
