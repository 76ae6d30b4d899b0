// Fetches what the address asks for, and draws it again every two seconds.
import { html, problem, tiles } from "./dom.js";
import { moment } from "./format.js";
import { clusterSections, executorSections, queryPage, querySections } from "./pages.js";

const refreshMs = 2000, patienceMs = 10000;
const sections = { cluster: clusterSections, queries: querySections, executors: executorSections };
const byId = (id) => document.getElementById(id);

class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function get(path) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/v1/${path}`, { headers: token ? { Authorization: `Bearer ${token}` } : {}, signal: AbortSignal.timeout(patienceMs) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response.json();
}

async function content(process) {
  const runId = location.hash.match(/^#\/query\/([\w-]+)$/)?.[1];
  if (runId) return [...queryPage(await get(`queries/${runId}`)), ...executorSections(await get("executors"))];
  const names = Object.keys(sections).filter((name) => process.api.includes(name));
  const parts = await Promise.all(names.map(async (name) => sections[name](await get(name))));
  return parts.length ? parts.flat() : [
    tiles([["Role", process.role], ["Started", moment(process.started)]]),
    html("p", { class: "quiet" }, "This process serves /metrics, /healthz and /readyz. A master's pages show the cluster, and a driver's its queries."),
  ];
}

// show leaves the page alone while someone selects text in it, and keeps what they have scrolled to and focused.
function show(elements, navigated) {
  const page = byId("page");
  if (!navigated && !getSelection().isCollapsed) return;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const scrolled = all(".scroll").map((element) => element.scrollLeft);
  const focused = all("a").indexOf(document.activeElement);
  page.replaceChildren(...elements.filter(Boolean));
  if (navigated) return;
  all(".scroll").forEach((element, i) => (element.scrollLeft = scrolled[i] ?? 0));
  all("a")[focused]?.focus({ preventScroll: true });
}

let timer, latest = 0;

async function refresh(navigated) {
  clearTimeout(timer);
  const turn = ++latest;
  let elements, status = "";
  try {
    const process = await get("process");
    byId("process").textContent = [process.name, process.role, process.version].filter(Boolean).join(" · ");
    elements = await content(process);
  } catch (error) {
    if (error.status === 401) return askForToken();
    if (error.status === 404) elements = [problem("Not found", "This driver has no such run. It may have restarted.")];
    else if (error instanceof Refusal) elements = [problem("Refused", error.message)];
    else status = "No answer from the process. This is what it showed last.";
  }
  if (turn !== latest) return;
  byId("login").hidden = true;
  byId("connection").textContent = status;
  if (elements) show(elements, navigated);
  timer = setTimeout(refresh, refreshMs);
}

function askForToken() {
  byId("refused").hidden = !sessionStorage.getItem("token");
  sessionStorage.removeItem("token");
  byId("page").replaceChildren();
  byId("login").hidden = false;
  byId("token").focus();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header takes bytes, so the token goes as its UTF-8.
  sessionStorage.setItem("token", String.fromCharCode(...new TextEncoder().encode(byId("token").value.trim())));
  byId("token").value = "";
  refresh(true);
});
addEventListener("hashchange", () => refresh(true));
refresh(true);
