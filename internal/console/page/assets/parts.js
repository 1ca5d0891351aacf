// Numbers, links and tables, as every view has them. The broker sends -1 for what it could not learn.
import { html } from "./dom.js";

export const number = (n) => (n < 0 ? "–" : n.toLocaleString("en-US"));
export const rate = (n) => n.toLocaleString("en-US", { maximumFractionDigits: n < 10 ? 1 : 0 });
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const nodes = (ids) => `${ids.length === 1 ? "node" : "nodes"} ${ids.join(", ")}`;

export function bytes(n) {
  if (n < 0) return "–";
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  while (n >= 1024 && units.length > 1) {
    n /= 1024;
    units.shift();
  }
  return `${rate(n)} ${units[0]}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

// All that a viewer has chosen is after the "#", so every state has a link.
export const place = () => new URLSearchParams(location.hash.slice(1));
export const link = (to, ...children) => html("a", { href: `#${new URLSearchParams(to)}` }, children);
export const name = (text) => html("bdi", { class: "name" }, text === "" ? "(no name)" : text);
export const partitionLink = (topic, partition) => link({ topic, partition }, name(`${topic}-${partition}`));

const tones = {
  good: ["up", "ok", "healthy", "leader", "in-sync", "Stable"],
  warn: ["warning", "starting", "stopping", "stopped", "at-min-isr", "under-replicated", "out-of-sync", "eligible", "candidate"],
  bad: ["critical", "fenced", "unreachable", "full", "hung", "failed", "offline", "below-min-isr", "damaged", "disk-full"],
};
const words = { "disk-full": "disk full", "at-min-isr": "at min ISR", "below-min-isr": "below min ISR", "in-sync": "in sync", "out-of-sync": "out of sync" };

export const tone = (state) => Object.keys(tones).find((key) => tones[key].includes(state)) ?? "plain";
export const word = (state) => words[state] ?? state;
export const badge = (state, text = word(state)) => html("span", { class: `badge ${tone(state)}` }, text);
export const note = (...children) => html("p", { class: "note" }, children);
export const aside = (...children) => html("span", { class: "aside" }, children);

export const health = (topic) =>
  topic.ailing.length ? topic.ailing.map((a) => badge(a.condition, `${number(a.partitions)} ${word(a.condition)}`)) : badge("healthy");

export const section = (id, title, extras, ...children) =>
  html("section", { id }, html("div", { class: "heading" }, html("h2", {}, title), extras), html("div", { class: "card" }, children));

export const filter = (list, label) =>
  html("input", { type: "search", name: list, value: place().get(list) ?? "", placeholder: label, "aria-label": label, autocomplete: "off" });

// A column is [title, cell, classes]: "number" aligns it right, and a narrow screen drops "extra".
export function table(rows, empty, columns) {
  if (!rows.length) return note(empty);
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(([title, , style]) => html("th", { class: style, scope: "col" }, title)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, columns.map(([, cell, style]) => html("td", { class: style }, cell(row))))))));
}

export function pager(list, { page, pages, total }) {
  const step = (label, to) => {
    const there = place();
    there.set(`${list}_page`, to);
    return to >= 1 && to <= pages && to !== page ? link(there, label) : html("span", {}, label);
  };
  return pages > 1 && html("nav", { class: "pager", "aria-label": `Pages of ${list}` },
    html("span", {}, `Page ${number(page)} of ${number(pages)} · ${number(total)} in all`),
    step("First", 1), step("Previous", page - 1), step("Next", page + 1), step("Last", pages));
}

export const facts = (...pairs) =>
  html("dl", { class: "facts" }, pairs.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value))));
