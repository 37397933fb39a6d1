// What is always in view: the verdict with its age, the fabric's size, and the theme.
"use strict";

/** @type {Record<string, string>} */
const VERDICT_TONES = { healthy: "good", degraded: "warning", failing: "error", unknown: "unknown" };
const darkPreference = matchMedia("(prefers-color-scheme: dark)");

/** The address's, else the one chosen last in this browser, else the system's. */
function theme() {
	let stored = null;

	try {
		stored = localStorage.getItem("theme");
	} catch (refusal) { /* A browser may deny the storage. */ }
	return [at("theme"), stored].find(name => name === "light" || name === "dark") || (darkPreference.matches ? "dark" : "light");
}

function switchTheme() {
	const other = theme() === "dark" ? "light" : "dark";

	amendAddress({ theme: other });
	render();
	try {
		localStorage.setItem("theme", other);
	} catch (refusal) { /* The address still has it. */ }
}

/** @returns {{tone: string, word: string, grounds: string, age?: string, notice?: string}} */
function judgement() {
	const { status, answeredAt } = store, age = spanText(Date.now() - answeredAt);

	if (planned)
		return { tone: "info", word: "Plan", grounds: planned.title || "" };
	if (isStale())
		return {
			tone: "error", word: "No answer", grounds: status ? `it was ${status.verdict}` : "", age: status && `${age} ago`,
			notice: `No answer from ibfmd since ${shortTime(answeredAt)}.${status ? " Everything below is old, and may no longer be true." : ""}`,
		};
	if (!status)
		return { tone: "unknown", word: "Asking", grounds: "" };
	return {
		tone: VERDICT_TONES[status.verdict], word: capitalized(status.verdict), grounds: status.verdict_reason, age: `${age} ago`,
		notice: [...store.questions.values()].some(question => question.failed) ? "Part of this page could not be refreshed, and is old." : "",
	};
}

function showVerdict() {
	const { tone, word, grounds, age, notice } = judgement();

	document.title = `${word} \u00b7 ibfm`;
	document.body.classList.toggle("stale", isStale());
	byId("verdict").className = `badge ${tone}`;
	byId("grounds").title = grounds;
	patch(byId("verdict"), word);
	patch(byId("grounds"), element("div", linked(grounds)), element("small", age));
	patch(byId("notice"), notice);
}

/**
 * @param {Fabric} fabric
 * @returns {[string, Child][]}
 */
function nodeCounts(fabric) {
	const { hosts, adapters, switches, aggregation_nodes: aggregation } = currentMap().data?.population || {};
	const counts = { Hosts: hosts, Adapters: adapters, Switches: switches, "Aggregation nodes": aggregation || undefined,
		Missing: fabric.nodes.filter(node => node.missingSince).length || undefined };

	return Object.entries(counts).map(([name, count]) => [name, count?.toLocaleString("en")]);
}

/** @param {Fabric} fabric */
function showHeader(fabric) {
	const status = store.status, master = status?.role === "standby" && status.master;

	document.documentElement.setAttribute("data-theme", theme());
	patch(byId("theme"), theme() === "dark" ? "Light" : "Dark");
	byId("theme").title = "Change the theme";
	patch(byId("figures"), [...nodeCounts(fabric), ["Manager", status?.role], ["Master", master && link({ node: master.guid }, master.name)], ["Routing", status?.engine]]
		.map(([name, value]) => value && keyed(String(name), element("div", element("dt", name), element("dd", value)))));
	showVerdict();
}
