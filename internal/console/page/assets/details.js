// The views of one topic, one partition and one group.
import { html } from "./dom.js";
import { logBar, logScale, meter, watermark } from "./drawings.js";
import { groupLag } from "./overview.js";
import {
  aside, badge, bytes, count, facts, filter, health, link, name, note, number, pager, partitionLink, section, table, tone, word,
} from "./parts.js";

const title = (trail, heading, badges) =>
  html("div", { class: "title" }, html("nav", {}, link({}, "Cluster"), trail.map((step) => [" / ", step])), html("h1", {}, heading, badges));

const leader = (id) => (id < 0 ? "none" : `node ${id}`);

export function topic({ topic: t, partitions }) {
  const replica = (r) => html("span", { class: `chip ${tone(r.role)}`, title: r.why ?? word(r.role) }, r.node);
  const lag = (p) => {
    const most = Math.max(0, ...p.replicas.map((r) => Math.max(r.lag, r.lag_at_least ?? 0)));
    return p.replicas.every((r) => r.lag >= 0) ? number(most) : most ? `at least ${number(most)}` : "unknown";
  };
  return [
    title(["topic"], name(t.name), health(t)),
    html("div", { class: "card" }, facts(
      ["Partitions", number(t.partition_count)], ["Replicas", t.replication_factor], ["Min ISR", t.min_isr], ["Stored", bytes(t.bytes)],
      ["In", `${bytes(t.rate.bytes_in)}/s`], ["Out", `${bytes(t.rate.bytes_out)}/s`])),
    section("partitions", "Partitions", [aside("The worst first"), filter("partitions", "Find a number")],
      table(partitions.rows, "No partition matches.", [
        ["Partition", (p) => partitionLink(t.name, p.partition)],
        ["Health", (p) => badge(p.condition)],
        ["Leader", (p) => leader(p.leader), "extra"],
        ["Replicas", (p) => p.replicas.map(replica)],
        ["HW", (p) => number(p.high_watermark), "number extra"],
        ["Replica lag", lag, "number extra"],
      ]),
      pager("partitions", partitions)),
  ];
}

export function partition(p) {
  return [
    title([link({ topic: p.topic }, name(p.topic))], name(`${p.topic}-${p.partition}`), badge(p.condition)),
    html("div", { class: "card" },
      html("div", { class: "prose" }, html("p", {}, p.summary), p.advice && html("p", { class: "advice" }, p.advice)),
      facts(["Leader", leader(p.leader)], ["Leader epoch", p.leader_epoch], ["High watermark", number(p.high_watermark)], ["Min ISR", p.min_isr])),
    logs(p),
    history(p),
  ];
}

function logs(p) {
  const scale = logScale(p);
  const row = (style, left, middle, right) =>
    html("div", { class: `row ${style}` }, html("div", {}, left), html("div", { class: "drawing" }, middle), html("div", { class: "number" }, right));
  const key = (style, label) => html("span", { class: `key ${style}` }, label);
  const behind = (r) => (r.lag > 0 ? `${number(r.lag)} behind` : r.lag_at_least > 0 && `at least ${number(r.lag_at_least)} behind`);
  const end = (r) => [r.end_offset < 0 ? "LEO unknown" : `LEO ${number(r.end_offset)}`, html("div", { class: "behind" }, behind(r))];
  return section("replicas", "Replicas", aside(key("committed", "committed"), key("uncommitted", "not yet committed"), key("missing", "missing")),
    html("div", { class: "logs" },
      scale.hw >= 0 && row("scale", null, watermark(scale, `HW ${number(scale.hw)}`), null),
      p.replicas.map((r) =>
        row("replica", [html("strong", {}, `Node ${r.node}`), badge(r.role)], [logBar(r, scale), r.why && html("div", { class: "why" }, r.why)], end(r))),
      row("scale", null, html("div", { class: "axis-x" },
        html("span", {}, `${scale.cut ? "earlier offsets not drawn … " : "offset "}${number(scale.from)}`), html("span", {}, number(scale.to))), null)));
}

function history({ history }) {
  const changes = (history ?? []).map((change, i) => ({ ...change, elected: i === 0 || history[i - 1].leader !== change.leader })).reverse();
  const when = (c) => new Date(c.time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
  return section("history", "Leaders and ISR", aside(`${count(changes.length, "recent change")}, the newest first`),
    changes.length ? html("ol", { class: "history" }, changes.map((c) =>
      html("li", { class: c.elected ? "elected" : null },
        html("div", {}, html("strong", {}, c.what), html("div", { class: "why" }, c.cause)),
        html("div", {}, `Leader ${c.leader < 0 ? "none" : c.leader} · ISR ${c.isr?.join(", ") || "empty"}`, html("div", { class: "why" }, when(c))))))
      : note("Nothing has changed since the partition was created."));
}

export function group({ group: g, positions }) {
  const most = Math.max(1, ...positions.rows.map((p) => p.lag));
  return [
    title(["group"], name(g.name), badge(g.state)),
    html("div", { class: "card" }, facts(
      ["Lag", groupLag(g)], ["Partitions", number(g.partitions)], ["Protocol", g.protocol], ["Coordinator", leader(g.coordinator)])),
    section("positions", "Committed offsets", [aside("The greatest lag first"), filter("positions", "Filter partitions")],
      table(positions.rows, g.partitions ? "No partition matches." : "No committed offset is known.", [
        ["Partition", (p) => partitionLink(p.topic, p.partition)],
        ["Committed", (p) => number(p.committed), "number"],
        ["HW", (p) => number(p.end), "number extra"],
        ["Lag", (p) => number(p.lag), "number"],
        ["", (p) => meter(p.lag / most), "extra gauge"],
      ]),
      pager("positions", positions)),
  ];
}
