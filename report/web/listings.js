// What each table has: its rows, and its columns.
"use strict";

const USUAL_EVENTS = 5000, ALL_EVENTS = 200000;
const USUAL_JOBS = 1000, ALL_JOBS = 52768;

/**
 * A member of the daemon's JSON as it is.
 * @param {string} title
 * @param {string} member
 * @param {string} [style]
 * @returns {Column<any>}
 */
function memberColumn(title, member, style = "brief") {
	return { title, style, text: row => String(row[member] ?? ""), order: style === "figures" ? row => row[member] : undefined };
}

/**
 * @param {string} title
 * @param {(row: any) => string | number | undefined} timeOf
 * @returns {Column<any>}
 */
function timeColumn(title, timeOf) {
	return { title, style: "brief", text: row => timeText(timeOf(row)), order: row => timeOf(row) ? new Date(timeOf(row) || 0).getTime() : null };
}

/**
 * @param {string} title
 * @param {(row: any) => number | null | undefined} order
 * @param {(figure: number | null | undefined) => string} [write]
 * @returns {Column<any>}
 */
function figureColumn(title, order, write = figure => String(figure ?? "")) {
	return { title, style: "figures", order, text: row => write(order(row)), cell: row => measured(write(order(row))) };
}

/**
 * @param {string} title
 * @param {(row: any) => Reference | undefined} placeOf
 * @returns {Column<any>}
 */
function placeColumn(title, placeOf) {
	const ifAny = (/** @type {(place: Reference) => any} */ write) => (/** @type {any} */ row) => {
		const place = placeOf(row);

		return place ? write(place) : "";
	};

	return { title, text: ifAny(placeText), cell: ifAny(placeLink) };
}

/**
 * @param {string} title
 * @param {number} side
 * @returns {Column<Cable>}
 */
function endColumn(title, side) {
	return { ...placeColumn(title, cable => referenceTo(cable.ends[side])), order: cable => cable.ends[side].node.index * 256 + cable.ends[side].port };
}

/** @type {Column<{severity: string}>} */
const SEVERITY_COLUMN = { title: "Severity", style: "brief", text: row => row.severity, cell: row => badge(row.severity), order: row => -SEVERITIES.indexOf(row.severity) };
/** @type {Column<{text: string}>} */
const TEXT_COLUMN = { title: "What", style: "prose", text: row => row.text, cell: row => linked(row.text) };

/** @param {Problem} problem */
function acknowledgementText({ acknowledged }) {
	return acknowledged ? `by ${acknowledged.user} until ${timeText(acknowledged.until)}: ${acknowledged.reason}` : "";
}

/** @type {Column<Problem>[]} */
const PROBLEM_COLUMNS = [
	SEVERITY_COLUMN, memberColumn("Kind", "kind"), { ...TEXT_COLUMN, cell: problemWords },
	timeColumn("First", row => row.first), timeColumn("Last", row => row.last),
	{ title: "Acknowledged", text: acknowledgementText }, memberColumn("ID", "id", "code"),
];

/** @type {Column<FabricNode>[]} */
const NODE_COLUMNS = [
	{ title: "Name", text: node => node.name, cell: nodeLink, order: node => node.index }, memberColumn("Type", "type"),
	{ title: "State", style: "brief", text: nodeState, cell: node => badge(nodeTone(node, "health"), nodeState(node)), order: node => -TONES.indexOf(nodeTone(node, "health")) },
	memberColumn("GUID", "guid", "code"), figureColumn("LID", node => node.lid || null),
	figureColumn("Links", node => node.ends.filter((/** @type {End} */ end) => !end.cable.missingSince).length),
	figureColumn("Top load", node => highest(node.ends, "load")?.load, percent),
	figureColumn("Top waiting", node => highest(node.ends, "wait")?.wait, percent),
	memberColumn("Model", "model"), memberColumn("Firmware", "firmware"), timeColumn("Missing since", node => node.missingSince),
];

/** @type {Column<Cable>[]} */
const LINK_COLUMNS = [
	endColumn("From", 0), endColumn("To", 1),
	{ title: "State", text: cableState, cell: cable => badge(cableTone(cable, "health"), cableState(cable)), order: cable => -TONES.indexOf(cableTone(cable, "health")) },
	memberColumn("Rate", "rate"), figureColumn("Out", cable => cable.ends[0].load, percent), figureColumn("In", cable => cable.ends[1].load, percent),
	figureColumn("Waiting", cable => highest(cable.ends, "wait")?.wait, percent),
	figureColumn("Errors", cable => highest(cable.ends, "errors") && cable.ends[0].errors + cable.ends[1].errors),
	timeColumn("Missing since", cable => cable.missingSince),
];

/** @type {Column<any>[]} */
const JOB_COLUMNS = [
	{ ...memberColumn("Job", "id"), cell: job => link({ view: "why", job: job.id }, job.id) }, memberColumn("User", "user"),
	memberColumn("Hosts", "hosts", "figures"),
	{ ...memberColumn("Hostlist", "hostlist", "prose"), cell: job => link({ view: "why", job: job.id }, job.hostlist) },
	timeColumn("Started", job => job.started), { ...timeColumn("Ended", job => job.ended), text: job => timeText(job.ended) || "running" },
	memberColumn("Routes", "routes"), figureColumn("Ring", job => job.ring_throughput, percent),
	figureColumn("All-to-all", job => job.all_to_all_throughput, percent), placeColumn("Tightest cable", job => job.tightest_cable?.from),
];

/**
 * @param {string} title
 * @param {string[]} memberships
 */
function membersColumn(title, memberships) {
	return figureColumn(title, partition => partition.members.filter((/** @type {any} */ member) => memberships.includes(member.membership)).length);
}

/** @type {Column<any>[]} */
const PARTITION_COLUMNS = [
	{ ...memberColumn("Name", "name"), cell: partition => link({ view: "members", partition: partition.name }, partition.name) },
	memberColumn("P_Key", "pkey", "code"), memberColumn("Origin", "origin"), memberColumn("IPoIB MTU", "mtu", "figures"), memberColumn("SL", "sl", "figures"),
	membersColumn("Full members", ["full", "both"]), membersColumn("Limited members", ["limited"]),
];

/** @type {Column<any>[]} */
const MEMBER_COLUMNS = [{ title: "Name", text: titleOf, cell: nodeLink }, memberColumn("Port GUID", "guid", "code"),
	memberColumn("Membership", "membership"), memberColumn("Index", "index", "figures")];

/** @type {Column<any>[]} */
const EVENT_COLUMNS = [timeColumn("Time", event => event.time), SEVERITY_COLUMN, memberColumn("Kind", "kind"),
	{ ...TEXT_COLUMN, cell: event => wordsAbout(event.text, event.node, event.port) }, memberColumn("User", "user")];

/** @type {Column<any>[]} */
const MATCH_COLUMNS = [placeColumn("Name", match => match), memberColumn("Type", "type"), memberColumn("GUID", "guid", "code"),
	memberColumn("LID", "lid", "figures"), { title: "State", text: match => match.missing ? "missing" : "" }, memberColumn("Description", "description", "prose")];

/**
 * @param {string} title
 * @param {string} member a list of sentences, each with its kind
 * @returns {Column<any>}
 */
function reasonsColumn(title, member) {
	return {
		title, style: "prose",
		text: row => row[member].map((/** @type {Problem} */ reason) => `${reason.kind}: ${reason.text}`).join("; "),
		cell: row => row[member].map((/** @type {Problem} */ reason) => element("div", element("b", reason.kind), " ", linked(reason.text))),
	};
}

/** @type {Column<any>[]} */
const UNFIT_COLUMNS = [{ ...memberColumn("Host", "host"), cell: row => link({ node: row.reasons[0].guid || row.host }, row.host) }, reasonsColumn("Reasons", "reasons")];

/**
 * @param {string} title
 * @param {string} side
 * @returns {Column<any>}
 */
function technicianColumn(title, side) {
	return {
		title,
		text: cable => [placeText(cable[side]), cable[side].location, cable[side].guid].filter(Boolean).join(", "),
		cell: cable => [placeLink(cable[side]), cable[side].location && element("div", element("b", cable[side].location)), element("div.code.dim", cable[side].guid)],
	};
}

/** @type {Column<any>[]} */
const TECHNICIAN_COLUMNS = [
	{ title: "Done", text: () => "", cell: () => element("span.tick") }, SEVERITY_COLUMN,
	technicianColumn("From", "a"), technicianColumn("To", "b"), reasonsColumn("Evidence", "evidence"),
	{
		title: "Safe to pull", text: cable => cable.safe_to_pull ? "yes" : `no; first: ${cable.first}`,
		cell: cable => cable.safe_to_pull ? badge("good", "yes") : [badge("warning", "no; first:"), element("div.code.wrapped", cable.first)],
	},
];

const newestFirst = remembered((/** @type {any[] | undefined} */ rows) => rows && [...rows].reverse());

/** The history has every job, and the list of running ones has their forecasts. */
const jobsWithForecasts = remembered((/** @type {any[] | undefined} */ all, /** @type {any[] | undefined} */ running) => {
	const forecasts = new Map((running || []).map(job => [job.id, job]));

	return all?.map(job => (!job.ended && forecasts.get(job.id)) || job).reverse();
});

/**
 * A list that was cut says so.
 * @param {any[] | undefined} rows
 * @param {number} usual
 */
function offerAll(rows, usual) {
	return !at("all") && rows?.length === usual && element("p.note.info", `These are the newest ${usual.toLocaleString("en")}. `, link({ all: 1 }, "Load all"));
}

/** @type {Record<string, (fabric: Fabric) => Listing<any>>} */
const LISTINGS = {
	problems() {
		const answer = openProblems();

		return {
			title: `Problems \u00b7 ${problemCount()}`, columns: PROBLEM_COLUMNS, rows: answer.data?.problems, key: problem => problem.id, none: "No problem is known.",
			notes: [remarks(answer), doubts(), answer.data?.problems?.some((/** @type {Problem} */ problem) => problem.count) &&
				element("p.note.info", "Some rows stand for many. The tables of nodes and links have each of them.")],
		};
	},
	nodes: fabric => ({
		title: "Nodes", columns: NODE_COLUMNS, rows: currentMap().data?.nodes && fabric.nodes, key: node => node.guid, none: "No node.", notes: remarks(currentMap()),
	}),
	links: fabric => ({
		title: "Links", columns: LINK_COLUMNS, rows: currentMap().data?.nodes && fabric.cables, none: "No link.", notes: remarks(currentMap()),
		key: cable => `${cable.ends[0].node.guid}:${cable.ends[0].port}`,
	}),
	jobs() {
		const answer = ask("api/jobs/history", { limit: at("all") ? ALL_JOBS : USUAL_JOBS }, slowStamp());

		return {
			title: "Jobs", columns: JOB_COLUMNS, rows: jobsWithForecasts(answer.data?.jobs, ask("api/jobs", {}, slowStamp()).data?.jobs),
			key: job => `${job.id} ${job.started}`, none: "ibfmd has been told of no job.", notes: [remarks(answer), offerAll(answer.data?.jobs, USUAL_JOBS)],
		};
	},
	partitions() {
		const answer = ask("api/partitions", {}, slowStamp());

		return { title: "Partitions", columns: PARTITION_COLUMNS, rows: answer.data?.partitions, key: row => row.pkey, none: "No partition.", notes: remarks(answer) };
	},
	members() {
		const answer = ask("api/partitions", { name: at("partition") }, slowStamp());

		return {
			title: `Members of ${at("partition")}`, columns: MEMBER_COLUMNS, rows: answer.data?.partitions?.[0]?.members, key: row => row.guid,
			none: "It has no member in the fabric.", notes: remarks(answer),
		};
	},
	events(fabric) {
		// All of them are too many to fetch again for each new one.
		const answer = ask("api/events", { host: at("host"), limit: at("all") ? ALL_EVENTS : USUAL_EVENTS }, at("all") || eventStamp());

		return {
			title: at("host") ? `Events of ${fabric.byGuid.get(at("host"))?.name || at("host")}` : "Events", columns: EVENT_COLUMNS,
			rows: newestFirst(answer.data?.events), key: event => event.time + event.text, none: "No event.",
			notes: [remarks(answer), offerAll(answer.data?.events, USUAL_EVENTS),
				at("all") && element("p.note.info", "This list does not follow new events. ", link({ view: "events", host: at("host") }, "Follow them"))],
		};
	},
	search(fabric) {
		const answer = planned ? { data: findInPlan(fabric, at("text")) } : ask("api/find", { text: at("text") }, slowStamp());

		return { title: `Nodes that match \u201c${at("text")}\u201d`, columns: MATCH_COLUMNS, rows: answer.data?.nodes, key: row => row.guid, none: "No match.", notes: remarks(answer) };
	},
	unfit() {
		const answer = ask("api/nodes", { unfit: "true" }, fabricStamp());

		return {
			title: "Hosts that should take no job", columns: UNFIT_COLUMNS, rows: answer.data?.unfit, key: row => row.host, none: "No host is known to be unfit.",
			notes: [remarks(answer), answer.data?.hostlist && element("p.note.info", "For the scheduler: ", element("code.whole", answer.data.hostlist))],
		};
	},
	technician() {
		const answer = ask("api/cables", {}, fabricStamp());

		return {
			title: "Cables to change, worst first", columns: TECHNICIAN_COLUMNS, rows: answer.data?.cables, printed: true,
			key: cable => `${cable.a.guid}:${cable.a.port}`, none: "No cable is known to need work.",
			notes: [remarks(answer), doubts(), answer.data?.cables && element("p.dim", `As of ${timeText(store.answeredAt).slice(0, -3)}. Afterwards: `,
				element("code", "ibfm cables test NODE:PORT"))],
		};
	},
};
