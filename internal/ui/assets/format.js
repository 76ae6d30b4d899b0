// Writes figures for people.

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (n) => n.toLocaleString("en");

export const compact = (n) => short.format(n);

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${Number((n / 1024 ** power).toPrecision(4))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms) {
  const [unit, size] = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1000]].find(([, size]) => ms >= size) ?? ["ms", 1];
  return `${Number((ms / size).toPrecision(3))} ${unit}`;
}

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export const moment = (time) => (time ? new Date(time).toLocaleString("sv") : "–");

export const backlog = (byUnit) => Object.entries(byUnit ?? {}).map(([unit, n]) => `${count(n)} ${unit}`).join(" + ") || "–";
