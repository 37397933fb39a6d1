// Which part of the map is in the frame. Its middle is kept as shares of the layout's size, so an
// address shows the same part in any window.
"use strict";

const MOST_ZOOM = 32;
const DRAG_PIXELS = 4;
const camera = { zoom: 1, x: 0.5, y: 0.5, written: "", timer: 0 };

/** The frame's pixels for one unit of the layout, and where the layout's corner is. */
function projection() {
	const { width, height, layout } = picture, scale = camera.zoom * width / layout.width;

	return { scale, x: width / 2 - camera.x * layout.width * scale, y: height / 2 - camera.y * layout.height * scale };
}

/** @param {number[]} point in the layout */
function toFrame([x, y]) {
	const seen = projection();

	return [seen.x + x * seen.scale, seen.y + y * seen.scale];
}

/** @param {MouseEvent} event */
function pointInFrame(event) {
	const frame = byId("frame").getBoundingClientRect();

	return [event.clientX - frame.left, event.clientY - frame.top];
}

/** The map never leaves the frame. */
function showCamera() {
	camera.zoom = Math.min(Math.max(camera.zoom, 1), MOST_ZOOM);

	const edge = camera.zoom > 1 ? 0.3 / camera.zoom : 0.5;
	camera.x = Math.min(Math.max(camera.x, edge), 1 - edge);
	camera.y = Math.min(Math.max(camera.y, edge), 1 - edge);

	const seen = projection();
	byId("scene").setAttribute("transform", `translate(${seen.x},${seen.y}) scale(${seen.scale})`);
	byId("map").setAttribute("data-detail", String(Math.max(Math.floor(Math.log2(seen.scale) + 0.3), 0)));
	showCallouts();
}

/** Browsers limit how often the address may change. */
function cameraMoved() {
	showCamera();
	clearTimeout(camera.timer);
	camera.timer = setTimeout(() => {
		camera.timer = 0;
		camera.written = camera.zoom > 1 ? `${camera.zoom.toFixed(2)}_${camera.x.toFixed(4)}_${camera.y.toFixed(4)}` : "";
		amendAddress({ zoom: camera.written });
	}, 200);
}

function cameraFromAddress() {
	if (at("zoom") === camera.written || camera.timer)
		return;

	const [zoom, x, y] = at("zoom").split("_").map(Number);
	Object.assign(camera, { zoom: zoom || 1, x: x || 0.5, y: y || 0.5, written: at("zoom") });
}

/**
 * @param {number} right in pixels
 * @param {number} down
 */
function pan(right, down) {
	camera.x -= right / picture.width / camera.zoom;
	camera.y -= down / picture.height / camera.zoom;
	cameraMoved();
}

/**
 * @param {number} factor
 * @param {number[]} [about] the point of the frame that stays where it is
 */
function zoomBy(factor, about = [picture.width / 2, picture.height / 2]) {
	const before = camera.zoom;

	camera.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
	camera.x += (about[0] / picture.width - 0.5) * (1 / before - 1 / camera.zoom);
	camera.y += (about[1] / picture.height - 0.5) * (1 / before - 1 / camera.zoom);
	cameraMoved();
}

/**
 * Brings boxes into the frame, unless they are there.
 * @param {Box[]} boxes
 */
function reveal(boxes) {
	const points = boxes.map(centreOf), { width, height, layout } = picture;
	const isInside = (/** @type {number[]} */ [x, y]) => x > MARGIN && x < width - MARGIN && y > MARGIN && y < height - MARGIN;

	if (camera.zoom === 1 || points.map(toFrame).every(isInside))
		return;

	const [xs, ys] = [points.map(point => point[0] / layout.width), points.map(point => point[1] / layout.height)]
		.map(shares => [Math.min(...shares), Math.max(...shares)]);
	camera.zoom = Math.min(camera.zoom, 0.8 / (xs[1] - xs[0]), 0.8 / (ys[1] - ys[0]));
	camera.x = (xs[0] + xs[1]) / 2;
	camera.y = (ys[0] + ys[1]) / 2;
	cameraMoved();
}

/**
 * One pointer drags, and two pinch.
 * @param {(event: MouseEvent) => void} onClick which a drag does not end in
 */
function enableCamera(onClick) {
	const map = byId("map");
	/** @type {Map<number, number[]>} */
	const pointers = new Map();
	let dragged = false;

	map.addEventListener("wheel", event => {
		event.preventDefault();
		zoomBy(Math.exp(-event.deltaY / (event.deltaMode ? 12 : 400)), pointInFrame(event));
	}, { passive: false });
	map.addEventListener("pointerdown", event => {
		dragged = pointers.size > 0;
		if (!event.button)
			pointers.set(event.pointerId, pointInFrame(event));
	});
	map.addEventListener("pointermove", event => {
		const from = pointers.get(event.pointerId), to = pointInFrame(event), other = [...pointers.values()].find(point => point !== from);
		const distance = (/** @type {number[]} */ a, /** @type {number[]} */ b) => Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;

		if (!from || (!dragged && distance(from, to) < DRAG_PIXELS))
			return;
		dragged = true;
		map.setPointerCapture(event.pointerId);
		pointers.set(event.pointerId, to);
		if (other)
			zoomBy(distance(to, other) / distance(from, other), other);
		else
			pan(to[0] - from[0], to[1] - from[1]);
	});
	window.onpointerup = window.onpointercancel = event => pointers.delete(event.pointerId);
	map.addEventListener("click", event => dragged ? event.preventDefault() : onClick(event));
	byId("zoom-in").onclick = () => zoomBy(2);
	byId("zoom-out").onclick = () => zoomBy(0.5);
	byId("fit").onclick = () => zoomBy(0);
}
