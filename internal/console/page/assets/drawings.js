// The drawings. They stretch with the page, so their text is kept outside them.
import { html, svg } from "./dom.js";
import { bytes, duration, rate, tone } from "./parts.js";

const percent = (fraction) => `${(100 * Math.min(1, Math.max(0, fraction))).toFixed(2)}%`;

export const meter = (fraction, style = "") =>
  svg("svg", { class: `meter ${style}`, "aria-hidden": "true" },
    svg("rect", { class: "track", width: "100%", height: "100%" }),
    svg("rect", { class: "level", width: percent(fraction), height: "100%" }));

export function chart({ history, step_seconds: step }) {
  // The time axis grows by whole minutes, and the other by doubling, so neither jumps at each refresh.
  const perMinute = 60 / step;
  const span = Math.max(1, Math.ceil((history.length - 1) / perMinute)) * perMinute;
  const top = 2 ** Math.ceil(Math.log2(Math.max(1024, ...history.flatMap((s) => [s.bytes_in, s.bytes_out]))));
  const x = (i) => span - (history.length - 1 - i);
  const line = (key) => history.map((s, i) => `${x(i)},${(100 - (100 * s[key]) / top).toFixed(1)}`).join(" ");
  const ago = (samples) => (samples ? `${duration(samples * step)} ago` : "now");
  const reading = (s, i) => `${ago(span - x(i))}: ${bytes(s.bytes_in)}/s in, ${bytes(s.bytes_out)}/s out, ${rate(s.records_in)} records/s`;
  return html("div", { class: "chart" },
    html("div", { class: "axis-y" }, [top, top / 2, 0].map((n) => html("span", {}, n ? `${bytes(n)}/s` : "0"))),
    svg("svg", { viewBox: `0 0 ${span} 100`, preserveAspectRatio: "none", role: "img", "aria-label": "Bytes in and out per second" },
      [0, 50, 100].map((y) => svg("line", { class: "grid", x1: 0, x2: span, y1: y, y2: y })),
      svg("polygon", { class: "area", points: `${x(0)},100 ${line("bytes_in")} ${span},100` }),
      svg("polyline", { class: "in", points: line("bytes_in") }),
      svg("polyline", { class: "out", points: line("bytes_out") }),
      history.map((s, i) => svg("rect", { class: "sample", x: x(i) - 0.5, width: 1, height: 100 }, svg("title", {}, reading(s, i))))),
    html("div", { class: "axis-x" }, html("span", {}, ago(span)), html("span", {}, "now")));
}

// logScale picks the offsets to draw. Where logs are long and differ little, it shows only their ends.
export function logScale({ replicas, high_watermark: hw }) {
  const ends = [...replicas.map((r) => r.end_offset), hw].filter((n) => n >= 0);
  const starts = replicas.map((r) => r.start_offset).filter((n) => n >= 0);
  if (!ends.length) return { from: 0, to: 0, hw, cut: false, at: () => 0 };
  const to = Math.max(...ends);
  const least = Math.min(...ends);
  const start = Math.min(least, ...starts);
  const from = to === least ? start : Math.max(start, to - 10 * (to - least));
  return { from, to, hw, cut: from > start, at: (offset) => Math.min(1, Math.max(0, (offset - from) / Math.max(1, to - from))) };
}

export function logBar(replica, { from, to, hw, at }) {
  const part = (style, a, b) =>
    b > a && svg("rect", { class: style, x: percent(at(a)), width: percent(at(b) - at(a)), y: "20%", height: "60%" });
  const start = Math.max(replica.start_offset, from);
  const committed = Math.max(start, Math.min(replica.end_offset, hw));
  return svg("svg", { class: `log ${tone(replica.role)}`, "aria-hidden": "true" },
    svg("rect", { class: "track", width: "100%", y: "20%", height: "60%" }),
    replica.end_offset >= 0 && [part("committed", start, committed), part("uncommitted", committed, replica.end_offset), part("missing", replica.end_offset, to)],
    hw >= 0 && svg("line", { class: "hw", x1: percent(at(hw)), x2: percent(at(hw)), y1: 0, y2: "100%" }));
}

export function watermark({ hw, at }, label) {
  const anchor = at(hw) > 0.5 ? "end" : "start";
  return svg("svg", { class: "watermark" }, svg("text", { x: percent(at(hw)), y: 13, "text-anchor": anchor }, label));
}
