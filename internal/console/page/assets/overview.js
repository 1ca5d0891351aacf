import { html } from "./dom.js";
import { chart, meter } from "./drawings.js";
import {
  aside, badge, bytes, count, facts, filter, health, link, name, nodes, note, number, pager, partitionLink, place, rate, section, table,
} from "./parts.js";

export const overview = (view) => [problems(view), cluster(view), throughput(view.throughput), topics(view), groups(view)];

function problems({ problems }) {
  const row = (p) =>
    html("div", { class: "problem" }, html("div", {}, badge(p.severity)), html("div", {},
      html("p", {}, p.text),
      p.advice && html("p", { class: "advice" }, p.advice),
      p.partitions && html("p", { class: "examples" },
        p.partitions.map((t) => t.partitions.map((index) => partitionLink(t.topic, index))),
        p.more > 0 && aside(`and ${number(p.more)} more`))));
  const none = html("div", { class: "problem" }, html("div", {}, badge("healthy")), html("p", {}, "Nothing needs attention."));
  return section("problems", "Problems", null, problems.total ? problems.rows.map(row) : none, pager("problems", problems));
}

function cluster({ nodes: all, quorum, blind }) {
  const controller = (n) => (n.id === quorum.leader ? html("strong", {}, "active controller") : "controller");
  const roles = (n) => [n.broker && "broker", n.broker && n.controller && ", ", n.controller && controller(n)];
  const disk = (d) => {
    const used = 1 - d.usable_bytes / d.total_bytes;
    return html("div", { class: "disk", title: d.error ? `${d.path}: ${d.error}` : d.path },
      d.total_bytes > 0 && [meter(used, used > 0.9 ? "warn" : ""), `${bytes(d.usable_bytes)} free`],
      (d.state !== "ok" || d.total_bytes <= 0) && badge(d.state));
  };
  const voters = quorum.voters?.length ? ` · voters ${quorum.voters.join(", ")}` : "";
  const leader = quorum.leader < 0 ? "No active controller" : `Node ${quorum.leader} leads the quorum in term ${quorum.term}`;
  const held = (key) => (n) => (n.broker && !blind ? number(n[key]) : "");
  return section("nodes", "Nodes", aside(leader + voters), table(all, "No node is known.", [
    ["Node", (n) => html("strong", {}, n.id)],
    ["State", (n) => html("span", { title: n.why && `Node ${n.id} ${n.why}.` }, badge(n.state))],
    ["Roles", roles],
    ["Address", (n) => [name(n.address ?? "–"), n.rack && aside(" rack ", name(n.rack))], "extra"],
    ["Leads", held("leaders"), "number extra"],
    ["Replicas", held("replicas"), "number extra"],
    ["Disks", (n) => (n.disks ?? []).map(disk)],
  ]));
}

function throughput(t) {
  const now = t.history.at(-1);
  const key = (style, label) => html("span", { class: `key ${style}` }, label);
  return section("throughput", "Throughput", aside("Clients' traffic, on all brokers"),
    now ? [
      facts([key("in", "In"), `${bytes(now.bytes_in)}/s`], [key("out", "Out"), `${bytes(now.bytes_out)}/s`], ["Records in", `${rate(now.records_in)}/s`]),
      chart(t),
    ] : note("No broker has reported a sample yet."),
    t.silent && note(`No answer from ${nodes(t.silent)}, whose recent traffic is missing.`));
}

function topics({ topics, topic_count: total, partitions, blind }) {
  const flow = (key) => (t) => (t.rate[key] ? `${bytes(t.rate[key])}/s` : aside("–"));
  return section("topics", "Topics", [aside(`${count(total, "topic")}, ${count(partitions, "partition")}`), filter("topics", "Filter topics")],
    table(topics.rows, total ? "No topic matches." : blind ? "No topic is known." : "There are no topics yet.", [
      ["Topic", (t) => link({ topic: t.name }, name(t.name))],
      ["Health", (t) => (blind ? badge("unknown") : health(t))],
      ["Partitions", (t) => number(t.partition_count), "number extra"],
      ["Replicas", (t) => t.replication_factor, "number extra"],
      ["Stored", (t) => bytes(t.bytes), "number extra"],
      ["In", flow("bytes_in"), "number"],
      ["Out", flow("bytes_out"), "number extra"],
    ]),
    pager("topics", topics));
}

export const groupLag = (g) => (g.partial ? (g.lag ? `at least ${number(g.lag)}` : "unknown") : number(g.lag));

function groups({ groups, groups_silent: silent, blind }) {
  const most = Math.max(1, ...groups.rows.map((g) => g.lag));
  const empty = place().get("groups") ? "No group matches." : blind || silent ? "No group is known." : "There are no groups yet.";
  return section("groups", "Groups", [aside("Lag is the HW less the committed offset"), filter("groups", "Filter groups")],
    table(groups.rows, empty, [
      ["Group", (g) => link({ group: g.name }, name(g.name))],
      ["State", (g) => badge(g.state)],
      ["Partitions", (g) => number(g.partitions), "number extra"],
      ["Lag", groupLag, "number"],
      ["", (g) => meter(g.lag / most), "extra gauge"],
    ]),
    pager("groups", groups),
    silent && note(`No full answer from ${nodes(silent)}, whose groups may be missing.`));
}
