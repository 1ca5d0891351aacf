// Fetches the view that the address names, again and again while the page is visible.
import { group, partition, topic } from "./details.js";
import { html, show } from "./dom.js";
import { overview } from "./overview.js";
import { aside, badge, count, duration, link, name, note, place } from "./parts.js";

const refreshMs = 2500;
const patienceMs = 12000; // A view takes some seconds when a broker hangs.
const staleMs = 12000;

const views = { partition, topic, group, overview };
const main = document.querySelector("main");

let request; // aborts the fetch under way
let timer;
let shown; // what main holds: {subject, reply, gathered}
let failure; // why the last fetch failed

const kind = () => Object.keys(views).find((key) => place().has(key)) ?? "overview";
const subject = () => JSON.stringify(["topic", "partition", "group"].map((key) => place().get(key)));

async function refresh() {
  clearTimeout(timer);
  request?.abort();
  if (document.hidden) return;
  const own = (request = new AbortController());
  if (shown?.subject !== subject()) show(main, note("Asking the cluster…"));
  if (shown && shown.subject !== subject()) shown.subject = undefined;
  const deadline = setTimeout(() => own.abort(), patienceMs);
  let reply;
  try {
    reply = await (await fetch(`page/data/${kind()}?${place()}`, { signal: own.signal })).json();
  } catch {
    // There is no reply, which the banner says.
  }
  clearTimeout(deadline);
  if (own !== request || document.hidden) return;
  timer = setTimeout(refresh, refreshMs);
  failure = reply ? undefined : `${shown ? `Node ${shown.reply.node}` : "The node"}, which serves this page, does not answer.`;
  if (reply) render(reply);
  renderBanner();
}

function render(reply) {
  shown = { subject: subject(), reply, gathered: Date.now() - 1000 * reply.age_seconds };
  const { critical = 0, warning = 0 } = reply.problems;
  const verdict = critical + warning ? count(critical + warning, "problem") : "healthy";
  document.title = `${verdict} · Highwater`;
  show(document.getElementById("summary"),
    aside(reply.cluster_id && html("span", { class: "extra" }, "cluster ", name(reply.cluster_id), " · "), `seen from node ${reply.node}`),
    link({}, badge(critical ? "critical" : warning ? "warning" : "healthy", verdict)));
  show(main, reply.error
    ? html("div", { class: "card", id: "error" }, note("This cannot be shown: ", name(reply.error), ". ", link({}, "Back to the cluster")))
    : views[kind()](reply.view));
}

function renderBanner() {
  const age = shown ? Date.now() - shown.gathered : 0;
  const stale = Boolean(failure) || age > staleMs;
  const lines = [failure, stale && shown && `What you see is ${duration(age / 1000)} old.`, stale && "Still trying."];
  if (!stale && shown?.reply.not_ready) lines.push(`Node ${shown.reply.node} is not ready: ${shown.reply.not_ready}.`);
  const text = lines.filter(Boolean).join(" ");
  show(document.getElementById("banner"), text && html("p", {}, text));
  document.body.classList.toggle("stale", stale);
}

main.addEventListener("input", ({ target }) => {
  const there = place();
  there.delete(`${target.name}_page`);
  if (target.value) there.set(target.name, target.value);
  else there.delete(target.name);
  history.replaceState(null, "", `#${there}`);
  clearTimeout(timer);
  timer = setTimeout(refresh, 150);
});
addEventListener("hashchange", () => {
  if (document.activeElement.matches("input")) document.activeElement.blur(); // Or it would keep its old text.
  refresh();
});
document.addEventListener("visibilitychange", refresh);
setInterval(renderBanner, 1000);
refresh();
