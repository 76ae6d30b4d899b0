// Builds elements. Text only ever becomes text nodes, so nothing that a job is named can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const section = (title, ...children) => html("section", {}, html("h2", {}, title), ...children);

export const badge = (state) => html("span", { class: "badge", "data-state": state }, state);

export const problem = (title, text) => html("div", { class: "problem", role: "alert" }, html("strong", {}, title), html("pre", {}, text));

export const tiles = (pairs) =>
  html("dl", { class: "tiles" }, pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));

// Each column is [heading, cell of a row]. A heading that starts with # marks numbers.
export function table(columns, rows, whenEmpty) {
  if (!rows?.length) return html("p", { class: "quiet" }, whenEmpty);
  const kind = (heading) => (heading.startsWith("#") ? { class: "number" } : {});
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(([heading]) => html("th", kind(heading), heading.replace("#", ""))))),
    html("tbody", {}, rows.map((row) => html("tr", {}, columns.map(([heading, cell]) => html("td", kind(heading), cell(row))))))));
}
