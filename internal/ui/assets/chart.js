// Draws a line chart of a query's history.
import { html, svg } from "./dom.js";
import { clock } from "./format.js";

const width = 320, height = 150, left = 58, right = 8, top = 10, bottom = 22;

// roundUp returns the least of 1, 2, 4, 6, 8 and 10 times a power of ten, in units of a power of base, that holds n.
function roundUp(n, base) {
  if (n <= 0) return 2;
  const unit = base ** Math.floor(Math.log(n) / Math.log(base));
  const power = unit * 10 ** Math.floor(Math.log10(n / unit));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= n) ?? 10);
}

// Each line is [name, value of a point]. The time axis ends at end.
export function chart({ title, points, lines, format, end, base = 10 }) {
  const times = points.map((point) => Date.parse(point.time));
  const to = Math.max(end, ...times), from = Math.min(to - 1000, ...times);
  const ceiling = roundUp(Math.max(0, ...lines.flatMap(([, value]) => points.map(value))), base);
  const x = (time) => (left + ((time - from) / (to - from)) * (width - left - right)).toFixed(1);
  const y = (value) => (height - bottom - (value / ceiling) * (height - top - bottom)).toFixed(1);
  const grid = [0, ceiling / 2, ceiling].flatMap((value) => [
    svg("line", { class: "grid", x1: left, x2: width - right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 6, y: y(value), dy: 3, "text-anchor": "end" }, format(value)),
  ]);
  const last = points.at(-1);
  return html("figure", { class: "chart" },
    html("figcaption", {}, html("strong", {}, title),
      lines.map(([name, value], i) => html("span", { class: `key line${i}` }, `${name} ${last ? format(value(last)) : "–"}`))),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, grid,
      svg("text", { x: left, y: height - 5 }, clock(from)),
      svg("text", { x: width - right, y: height - 5, "text-anchor": "end" }, clock(to)),
      last && lines.flatMap(([, value], i) => [
        svg("polyline", { class: `line${i}`, points: points.map((point, at) => `${x(times[at])},${y(value(point))}`).join(" ") }),
        svg("circle", { class: `line${i}`, r: 2.5, cx: x(times.at(-1)), cy: y(value(last)) }),
      ])));
}
