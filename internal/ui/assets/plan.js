// Draws a plan as a graph, in which rows flow from the sources at the top to the sink at the bottom.
import { html, svg } from "./dom.js";
import { count, duration } from "./format.js";

const boxWidth = 430, boxHeight = 46, gapX = 24, gapY = 24, letters = 58;

// layOut gives each source a column, and puts every other operator under the middle of its inputs.
function layOut(operators) {
  const places = [];
  let columns = 0;
  for (const { inputs } of operators) {
    const above = inputs.map((input) => places[input]);
    places.push(above.length
      ? { column: (above[0].column + above.at(-1).column) / 2, row: Math.max(...above.map(({ row }) => row)) + 1 }
      : { column: columns++, row: 0 });
  }
  return { columns, places: places.map(({ column, row }) => ({ x: column * (boxWidth + gapX) + 1, y: row * (boxHeight + gapY) + 1 })) };
}

function box({ description, rows, seconds }, { x, y }, share) {
  const text = description.length > letters ? `${description.slice(0, letters - 1)}…` : description;
  return svg("g", { class: "operator", transform: `translate(${x} ${y})` },
    svg("title", {}, description),
    svg("rect", { width: boxWidth, height: boxHeight, rx: 6 }),
    svg("rect", { class: "share", x: 1, y: boxHeight - 4, width: share * (boxWidth - 2), height: 3 }),
    svg("text", { class: "name", x: 10, y: 18 }, text),
    svg("text", { x: 10, y: 35 }, `${count(rows)} rows out`),
    svg("text", { x: boxWidth - 10, y: 35, "text-anchor": "end" }, `${duration(seconds * 1000)} · ${Math.round(share * 100)}%`));
}

export function planGraph(operators) {
  const { columns, places } = layOut(operators);
  const total = operators.reduce((sum, { seconds }) => sum + seconds, 0) || 1;
  const edges = operators.flatMap(({ inputs }, i) => inputs.map((input) => {
    const from = places[input], to = places[i];
    return svg("path", { class: "edge", d: `M${from.x + boxWidth / 2} ${from.y + boxHeight} V${to.y - gapY / 2} H${to.x + boxWidth / 2} V${to.y} m-4 -6 l4 6 l4 -6` });
  }));
  const size = { width: columns * (boxWidth + gapX) - gapX + 2, height: places.at(-1).y + boxHeight + 2 };
  return html("div", { class: "scroll plan" },
    svg("svg", { ...size, role: "img", "aria-label": "The plan" }, edges, operators.map((operator, i) => box(operator, places[i], operator.seconds / total))));
}
