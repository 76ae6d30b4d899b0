// Turns the API's answers into pages.
import { chart } from "./chart.js";
import { badge, html, problem, section, table, tiles } from "./dom.js";
import { backlog, bytes, compact, count, duration, moment } from "./format.js";
import { planGraph } from "./plan.js";

const title = (query) => query.name || query.id;
const mebibytes = (n) => bytes(n * 2 ** 20);
const link = (url, text) => (/^https?:\/\//.test(url) ? html("a", { href: url, rel: "noreferrer" }, text) : text);
const hasEnded = ({ state }) => ["finished", "failed", "killed"].includes(state);
const role = ({ leader, unreachable, voter }) => (leader ? "leader" : unreachable ? "unreachable" : voter ? "standby" : "joining");

export function clusterSections({ leader, self, members, workers, applications }) {
  const sum = (field) => (workers ?? []).filter(({ state }) => state === "alive" || state === "draining").reduce((total, worker) => total + worker[field], 0);
  const failed = applications?.findLast(({ error }) => error);
  const newestFirst = applications?.toReversed().sort((a, b) => hasEnded(a) - hasEnded(b));
  return [
    tiles([
      ["Leader", leader || "none"], ["This master", leader && leader === self ? "leads" : "stands by"],
      ["Cores in use", `${sum("coresUsed")} of ${sum("cores")}`],
      ["Memory in use", `${mebibytes(sum("memoryUsedMiB"))} of ${mebibytes(sum("memoryMiB"))}`],
    ]),
    failed && problem(`Last error, of ${failed.name} (${failed.id})`, failed.error),
    section("Applications", table([
      ["Name", (a) => link(a.ui, a.name || a.id)], ["Id", (a) => a.id], ["State", (a) => badge(a.state)], ["Mode", (a) => a.mode],
      ["#Cores", (a) => a.cores], ["#Executors", (a) => a.executors?.filter(({ state }) => state !== "ended").length ?? 0], ["#Restarts", (a) => a.restarts],
      ["Submitted", (a) => moment(a.submitted)], ...(applications?.some(({ needs }) => needs) ? [["Waits for", (a) => a.needs]] : []),
    ], newestFirst, "Nothing has been submitted.")),
    section("Workers", table([
      ["Id", (w) => w.id], ["Address", (w) => w.address], ["State", (w) => badge(w.state)],
      ["#Cores in use", (w) => `${w.coresUsed} of ${w.cores}`], ["#Memory in use", (w) => `${mebibytes(w.memoryUsedMiB)} of ${mebibytes(w.memoryMiB)}`],
    ], workers, "No worker has registered.")),
    section("Masters", table([
      ["Address", (m) => m.address], ["Role", (m) => badge(role(m))],
    ], members, "There is no quorum yet.")),
  ];
}

export function querySections(queries) {
  const [failed] = queries.filter(({ error }) => error).sort((a, b) => Date.parse(b.ended) - Date.parse(a.ended));
  return [
    failed && problem(`Last error, of ${title(failed)} at ${moment(failed.ended)}`, failed.error),
    section("Queries", table([
      ["Name", (q) => html("a", { href: `#/query/${encodeURIComponent(q.runId)}` }, title(q))], ["State", (q) => badge(q.state)],
      ["#Batch", (q) => (q.batch < 0 ? "–" : count(q.batch))], ["#Rows in", (q) => count(q.inputRows)], ["#Rows out", (q) => count(q.outputRows)],
      ["#Backlog", (q) => backlog(q.backlog)], ["#State size", (q) => bytes(q.stateBytes)], ["Watermark", (q) => moment(q.watermark)], ["Started", (q) => moment(q.started)],
    ], queries, "No streaming query has started.")),
  ];
}

export const executorSections = (executors) => [
  section("Executors", table([
    ["Id", (e) => e.id], ["State", (e) => badge(e.state)], ["Address", (e) => e.address || (e.state === "starting" ? "–" : "in the driver")], ["#Cores", (e) => e.cores],
    ["#Tasks running", (e) => e.running], ["#Succeeded", (e) => count(e.succeeded)], ["#Failed", (e) => count(e.failed)],
    ["Joined", (e) => moment(e.joined)], ["Lost because", (e) => e.error],
  ], executors, "No executor has registered.")),
];

export function queryPage(q) {
  const shared = { points: q.history, end: q.ended ? Date.parse(q.ended) : Date.now() };
  const perSecond = (field) => (point) => point[field] / Math.max(point.seconds, 0.001);
  return [
    html("h1", {}, title(q), " ", badge(q.state)),
    q.error && problem(`Failed at ${moment(q.ended)}`, q.error),
    tiles([
      ["Last batch", q.batch < 0 ? "–" : count(q.batch)], ["Rows in", count(q.inputRows)], ["Rows out", count(q.outputRows)],
      ["Late rows", count(q.lateRows)], ["Bad rows", count(q.badRows)], ["Watermark", moment(q.watermark)],
    ]),
    html("div", { class: "columns" },
      section("History", html("div", { class: "charts" },
        chart({ ...shared, title: "Rows a second", format: compact, lines: [["in", perSecond("inputRows")], ["out", perSecond("outputRows")]] }),
        chart({ ...shared, title: "Batch time", format: duration, lines: [["mean", (p) => p.batchMs / p.batches], ["longest", (p) => p.maxBatchMs]] }),
        chart({ ...shared, title: "Backlog", format: compact, lines: [[Object.keys(q.backlog ?? {}).join(" + "), (p) => p.backlog]] }),
        chart({ ...shared, title: "State", format: bytes, base: 1024, lines: [["size", (p) => p.stateBytes]] }))),
      section("Plan, with totals of this run", planGraph(q.plan))),
  ];
}
