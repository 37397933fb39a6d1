// A cable's traffic, waiting and errors over the stored history, drawn by Chart.js. Its events are
// numbered lines across all three plots. Where nothing was measured, the lines have a gap.
"use strict";

/**
 * @typedef {{since: string, until: string, load: ?number, peak_wait: ?number}} Sample
 * @typedef {{samples?: Sample[], errors?: {until: string, counter: string, amount: number}[]}} PortHistory
 * @typedef {{x: number, y: ?number}} Point
 */

const HOUR = 3600000;
/** @type {Record<string, number>} */
const SPANS = { "15min": HOUR / 4, "1h": HOUR, "6h": 6 * HOUR, "24h": 24 * HOUR, "7d": 168 * HOUR, "30d": 720 * HOUR };
const ERROR_BARS = 60;
const EVENTS_LISTED = 20;
const PLOTS = [
	{ id: "traffic", title: "Traffic, of the link's rate", series: ["out", "in"] },
	{ id: "waiting", title: "Waiting to send, at its peak", series: ["this end", "far end"] },
	{ id: "errors", title: "Errors and discards", series: ["this end", "far end"] },
];
/** @type {Map<string, any>} */
const charts = new Map();

/** @param {string} name of a CSS variable */
function themeColour(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * @param {Sample[]} samples
 * @param {"load" | "peak_wait"} member
 * @returns {Point[]}
 */
function steps(samples, member) {
	return samples.flatMap((sample, i) => {
		const since = Date.parse(sample.since), share = sample[member], y = share === null ? null : 100 * share;
		const gap = i && since - Date.parse(samples[i - 1].until) > 1000 ? [{ x: since, y: null }] : [];

		return [...gap, { x: since, y }, { x: Date.parse(sample.until), y }];
	});
}

/**
 * @param {PortHistory} port
 * @param {number} width of a bar, in milliseconds
 * @returns {Point[]}
 */
function bars(port, width) {
	const counts = (port.errors || []).filter(error => error.counter !== "downs_seen");

	return [...groupBy(counts, error => Math.floor(Date.parse(error.until) / width))].map(([slot, errors]) =>
		({ x: (slot + 0.5) * width, y: errors.reduce((sum, error) => sum + error.amount, 0) }));
}

/**
 * @param {number} since
 * @param {number} until
 */
function timeAxis(since, until) {
	const step = HOUR * ([1 / 12, 1 / 4, 2, 6, 48, 168].find(hours => (until - since) / HOUR / hours <= 5) || 168);
	const zone = new Date(until).getTimezoneOffset() * 60000, first = Math.ceil((since - zone) / step) * step + zone;

	return {
		type: "linear", min: since, max: until, offset: false, grid: { color: themeColour("edge"), offset: false },
		afterBuildTicks: (/** @type {any} */ axis) => {
			axis.ticks = Array.from({ length: Math.floor((until - first) / step) + 1 }, (_, i) => ({ value: first + i * step }));
		},
		ticks: { color: themeColour("dim"), maxRotation: 0, callback: (/** @type {number} */ time) => timeText(time).slice(...(step < 24 * HOUR ? [11, 16] : [5, 10])) },
	};
}

/** Draws the events in a chart's options. One that would cover the number before it has only its line. */
const eventMarks = {
	id: "events",
	afterDatasetsDraw(/** @type {any} */ { ctx, chartArea, scales }, /** @type {unknown} */ _, /** @type {{marks: {time: number, colour: string}[]}} */ options) {
		let numbered = Infinity;

		ctx.save();
		ctx.setLineDash([3, 3]);
		ctx.textAlign = "center";
		options.marks.forEach(({ time, colour }, i) => {
			const x = Math.min(scales.x.getPixelForValue(time), chartArea.right);

			ctx.strokeStyle = ctx.fillStyle = colour;
			ctx.stroke(new Path2D(`M${x},${chartArea.top}V${chartArea.bottom}`));
			if (i < EVENTS_LISTED && numbered - x > 14) {
				ctx.fillText(String(i + 1), x, chartArea.top - 4);
				numbered = x;
			}
		});
		ctx.restore();
	},
};

/**
 * @param {typeof PLOTS[0]} plot
 * @param {Point[][]} points of each end
 * @param {object} x its axis
 * @param {FabricEvent[]} events
 */
function drawPlot(plot, points, x, events) {
	const canvas = byId(`plot-${plot.id}`), isCount = plot.id === "errors", unit = isCount ? "" : "%";
	const datasets = points.map((data, side) => {
		const colour = themeColour(side ? "second" : "chosen");

		return {
			label: plot.series[side], data, borderColor: colour, backgroundColor: side ? "transparent" : isCount ? colour : `${colour}30`,
			borderWidth: 1.6, borderDash: side ? [5, 3] : [], pointRadius: 0, fill: !side, barThickness: 5, minBarLength: 3,
		};
	});
	const options = {
		animation: false, maintainAspectRatio: false, layout: { padding: { top: 14, right: 6 } }, interaction: { mode: "nearest", axis: "x", intersect: false },
		scales: { x, y: {
			min: 0, suggestedMax: plot.id === "traffic" ? 100 : 10, grid: { color: themeColour("edge") }, afterFit: (/** @type {any} */ axis) => (axis.width = 46),
			ticks: { color: themeColour("dim"), maxTicksLimit: 4, callback: (/** @type {number} */ value) => (value >= 1000 ? `${value / 1000}k` : value) + unit },
		} },
		plugins: {
			legend: { display: false },
			events: { marks: events.map(event => ({ time: Date.parse(event.time), colour: themeColour(event.severity) || themeColour("dim") })) },
			tooltip: { callbacks: {
				title: (/** @type {any[]} */ items) => timeText(items[0].parsed.x),
				label: (/** @type {any} */ item) => `${item.dataset.label}: ${item.formattedValue}${unit}`,
			} },
		},
	};
	const chart = charts.get(plot.id);

	canvas.setAttribute("aria-label", `${plot.title}: at most ${points.map((data, side) =>
		`${data.some(point => point.y !== null) ? Math.round(data.reduce((most, point) => Math.max(most, point.y || 0), 0)) + unit : "none"} ${plot.series[side]}`).join(", ")}`);
	if (chart?.canvas === canvas) {
		Object.assign(chart, { data: { datasets }, options }).update();
	} else {
		chart?.destroy();
		charts.set(plot.id, new Chart(canvas, { type: isCount ? "bar" : "line", data: { datasets }, options, plugins: [eventMarks] }));
	}
}

/**
 * @param {PortHistory[]} ends
 * @param {FabricEvent[]} events
 * @param {number} span in milliseconds
 */
function drawPlots(ends, events, span) {
	const until = Date.parse(store.status?.verdict_time || "") + span / ERROR_BARS;
	const points = [ends.map(end => steps(end.samples || [], "load")), ends.map(end => steps(end.samples || [], "peak_wait")), ends.map(end => bars(end, span / ERROR_BARS))];

	PLOTS.forEach((plot, i) => drawPlot(plot, points[i], timeAxis(until - span, until), events));
}

const plotsChanged = watcher();

/** Those of the port, of its whole node, and of the far end; the newest first. */
const eventsOfCable = remembered((/** @type {FabricEvent[] | undefined} */ events, /** @type {string} */ guid, /** @type {number} */ port,
	/** @type {string | undefined} */ farGuid, /** @type {number | undefined} */ farPort) =>
	(events || []).filter(event => (event.node?.guid === guid && (!event.port || event.port === port)) ||
		(farGuid && event.node?.guid === farGuid && (!event.port || event.port === farPort))).reverse());

/**
 * @param {FabricNode} node
 * @param {number} port
 * @param {End | undefined} far
 * @returns {{content: Content, draw?: () => void}} `draw` is for when the content is on the page
 */
function historyOf(node, port, far) {
	const since = Object.keys(SPANS).find(span => span === at("span")) || "1h", stamp = since.endsWith("d") ? Math.floor(store.round / 60) : fabricStamp();
	const own = ask("api/history", { place: `${node.guid}:${port}`, since }, stamp);
	const other = far && ask("api/history", { place: `${far.node.guid}:${far.port}`, since }, stamp);
	const events = eventsOfCable(ask("api/events", { host: node.guid, since, limit: USUAL_EVENTS }, slowStamp()).data?.events, node.guid, port, far?.node.guid, far?.port);
	const canPlot = typeof Chart !== "undefined", hasData = own.data?.samples?.length || own.data?.errors?.length;
	const content = [
		element("h3", "History"), choice("span", since, Object.fromEntries(Object.keys(SPANS).map(span => [span, span]))), remarks(own),
		!canPlot && element("p.note.warning", "This ibfm was built without Chart.js, so it has no plots. ", element("code", "ibfm history"), " has the figures."),
		own.data?.samples && !hasData && element("p.empty", "The history has no samples of that time."),
		canPlot && hasData && PLOTS.map(plot => keyed(plot.id, element("figure",
			element("figcaption", plot.title, plot.series.map((name, side) => element(`span.series${side}`, name))),
			element("div.plot", withAttributes(element("canvas"), { id: `plot-${plot.id}`, role: "img" }))))),
		element("ol.news.numbered", events.slice(0, EVENTS_LISTED).map(eventItem)),
		events.length > EVENTS_LISTED && element("p", link({ view: "events", host: node.guid }, `${counted(events.length - EVENTS_LISTED, "earlier event")}`)),
	];
	const draw = () => {
		if (canPlot && hasData && plotsChanged(own.data, other?.data, events, since, byId("plot-traffic"), theme()))
			drawPlots([own.data, other?.data || {}], events, SPANS[since]);
	};

	return { content: element("section", ...content), draw };
}
