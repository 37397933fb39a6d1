// What the daemon has said. The status is asked for all the time. Anything else is asked for while
// it is shown, and again when its stamp changes.
"use strict";

/**
 * @typedef {{id: string, severity: string, kind: string, text: string, first: string, last: string, guid?: string, port?: number,
 *   hosts?: string, count?: number, acknowledged?: {user: string, reason: string, until: string}}} Problem
 * @typedef {{time: string, severity: string, kind: string, text: string, user?: string, node?: Reference, port?: number, peer?: Reference}} FabricEvent
 * @typedef {{verdict: string, verdict_reason: string, verdict_time: string, role: string, engine: ?string, hosts: number, switches: number,
 *   times_up: number, master?: {name: string, guid: string}, problems: Problem[], problem_counts: Record<string, number>, counters?: {passes: number}}} Status
 * @typedef {{data?: any, failed?: boolean}} Answer `data` is the last that came, also if a later try has failed
 * @typedef {Answer & {stamp?: unknown, text?: string, busy?: boolean, wanted?: boolean, round?: number, restsUntil?: number}} Question
 */

const STATUS_MILLISECONDS = 2000;
const STALE_MILLISECONDS = 8000;
const PATIENCE_MILLISECONDS = 60000;
const SLOW_MILLISECONDS = 15000;
/** A question rests so many times as long as its answer took, which spares the daemon of a large fabric. */
const REST_FACTOR = 2;
const RECENT_EVENTS = 12, RECENT_EVENTS_URL = `api/events?limit=${RECENT_EVENTS}`;

/** The map of a file that `ibfm plan` wrote. There is no daemon then. */
const planned = /** @type {MapData | null} */ (JSON.parse(document.getElementById("data")?.textContent || "null"));
const store = {
	/** @type {Status | undefined} */
	status: undefined,
	answeredAt: Date.now(),
	refused: false,
	round: 0,
	/** @type {Map<string, Question>} */
	questions: new Map(),
};

function isStale() {
	return !planned && (store.refused || Date.now() - store.answeredAt > STALE_MILLISECONDS);
}

/**
 * @param {string} url
 * @param {number} [patience]
 */
async function fetchAnswer(url, patience = PATIENCE_MILLISECONDS) {
	const controller = new AbortController(), timer = setTimeout(() => controller.abort(), patience);

	try {
		const response = await fetch(url, { signal: controller.signal });

		return { isRefusal: !response.ok, text: await response.text() };
	} finally {
		clearTimeout(timer);
	}
}

/**
 * An answer that has not changed stays the same object, so that nothing is made of it again. A daemon that stops refuses
 * its last questions, so a refusal replaces an answer only if it comes again after the next status.
 * @param {string} url
 * @param {Question} question
 */
async function put(url, question) {
	const began = Date.now();

	question.busy = true;
	question.round = store.round;
	try {
		const { isRefusal, text } = await fetchAnswer(url);

		question.failed = isRefusal && !question.failed && Boolean(question.data) && !question.data.error;
		if (question.failed)
			question.round = store.round;
		else if (text !== question.text)
			Object.assign(question, { data: JSON.parse(text), text });
	} catch (failure) {
		question.failed = true;
	}
	question.busy = false;
	question.restsUntil = Date.now() + Math.min(REST_FACTOR * (Date.now() - began), STALE_MILLISECONDS);
	renderSoon();
}

/**
 * @param {string} path
 * @param {Changes} parameters
 * @param {unknown} stamp
 * @returns {Answer}
 */
function ask(path, parameters, stamp) {
	const url = `${path}?${queryOf(parameters)}`, question = store.questions.get(url) || {};
	const isDue = question.failed ? question.round !== store.round : question.stamp !== stamp;
	// Most stamps rest on the events, so those come first.
	const isHeard = store.status && !isStale() && (url === RECENT_EVENTS_URL || store.questions.get(RECENT_EVENTS_URL)?.restsUntil);

	store.questions.set(url, question);
	question.wanted = true;
	if (isDue && isHeard && !question.busy && Date.now() >= (question.restsUntil || 0)) {
		question.stamp = stamp;
		put(url, question);
	}
	return question;
}

/** Drops what the last rendering did not ask for. While nothing can be asked again, all is kept. */
function forgetUnwanted() {
	for (const [url, question] of store.questions) {
		if (!question.wanted && !isStale())
			store.questions.delete(url);
		question.wanted = false;
	}
}

/**
 * So that it is asked anew.
 * @param {string} path
 */
function forget(path) {
	for (const url of store.questions.keys())
		if (url.startsWith(`${path}?`))
			store.questions.delete(url);
}

function recentEvents() {
	return ask("api/events", { limit: RECENT_EVENTS }, store.round);
}

/** Changes with each event. */
function eventStamp() {
	return JSON.stringify(recentEvents().data?.events?.slice(-2) || []);
}

/** Changes whenever the fabric, its counters or its problems may have. */
function fabricStamp() {
	const status = store.status;

	return JSON.stringify([status?.role, status?.verdict_reason, status?.times_up, status?.hosts, status?.switches, status?.counters,
		status?.problems.map(problem => [problem.id, problem.count]), eventStamp()]);
}

/** For what changes without a sign in the status. */
function slowStamp() {
	return `${Math.floor(store.round * STATUS_MILLISECONDS / SLOW_MILLISECONDS)} ${eventStamp()}`;
}

async function watchStatus() {
	try {
		const status = JSON.parse((await fetchAnswer("api/status", 2 * STALE_MILLISECONDS)).text);

		store.refused = !status.verdict;
		if (status.verdict)
			Object.assign(store, { status, answeredAt: Date.now(), round: store.round + 1 });
	} catch (failure) {
		store.refused = true;
	}
	renderSoon();
	setTimeout(watchStatus, STATUS_MILLISECONDS);
}
