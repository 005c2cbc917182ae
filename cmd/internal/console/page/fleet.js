// The fleet: every device's standing, worst first. Only the first rows become elements, however many devices there are.

import { arrange, element, mount, setText } from "./dom.js";
import { clock, count, judge, tones } from "./words.js";

const pageSize = 100;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

// These outlast a visit to a device.
let query = "";
let only = null;

function rowOf(entry) {
  const { tone, label, why, where } = entry.words;
  const since = entry.cause?.since ?? entry.changeTime;
  const row = element("a", "row",
    element("span", "name", element("bdi", "", entry.deviceId), entry.aliases.length && element("small", "", entry.aliases.join(", "))),
    element("span", "standing", element("span", `pill ${tone}`, label)),
    element("span", "why", why, where && element("small", "", where)),
    element("time", "", since && clock(since)));
  row.href = `#${new URLSearchParams({ device: entry.deviceId })}`;
  return row;
}

// Of several replicas, the one with good standing has the device, or else the one with the latest news of it.
function isNewer(entry, other) {
  const claim = (e) => (e.words.tone === "good" ? Infinity : Date.parse(e.changeTime) || 0);
  return claim(entry) > claim(other);
}

export function fleetView() {
  const find = mount("fleet");
  const replicas = [];
  let sorted = [];
  let limit = pageSize;

  const filters = Object.entries(tones).map(([tone, title]) => {
    const button = element("button", `card ${tone}`, element("b", "", "0"), element("span", "", title));
    button.onclick = () => narrow(query, only === tone ? null : tone);
    return { tone, button };
  });
  find(".filters").append(...filters.map(({ button }) => button));
  find("input").value = query;
  find("input").oninput = ({ target }) => narrow(target.value, only);
  find(".more").onclick = () => {
    limit += pageSize;
    draw();
  };

  function narrow(text, tone) {
    [query, only, limit] = [text, tone, pageSize];
    draw();
  }

  function draw() {
    const terms = query.toLowerCase().split(/\s+/).filter(Boolean);
    const found = sorted.filter((entry) => terms.every((term) => entry.text.includes(term)));
    for (const { tone, button } of filters) {
      setText(button.firstChild, found.filter((entry) => entry.words.tone === tone).length.toLocaleString("en"));
      button.ariaPressed = String(only === tone);
    }
    const chosen = found.filter((entry) => !only || entry.words.tone === only);
    arrange(find(".rows"), chosen.slice(0, limit).map((entry) => (entry.row ??= rowOf(entry))));
    find(".more").hidden = chosen.length <= limit;
    let total = chosen.length > limit ? `The worst ${limit} of ${count(chosen.length, "device")}` : count(chosen.length, "device");
    if (!chosen.length) total = sorted.length ? "No device matches." : "No device is enrolled yet. “phyauth enroll” adds one.";
    setText(find(".count"), total);
  }

  function sort() {
    const merged = new Map();
    for (const replica of replicas.filter(Boolean)) {
      for (const [id, entry] of replica) if (!merged.has(id) || isNewer(entry, merged.get(id))) merged.set(id, entry);
    }
    // Those that keep their order come first, so that the sort has little to do.
    const kept = sorted.filter((entry) => merged.get(entry.deviceId) === entry && merged.delete(entry.deviceId));
    sorted = [...kept, ...merged.values()].sort((a, b) => a.words.rank - b.words.rank || byName(a.deviceId, b.deviceId));
  }

  function take({ source, fresh, data }) {
    if (fresh) replicas[source] = new Map();
    data.deletedIds.forEach((id) => replicas[source].delete(id));
    for (const entry of data.entries) {
      const words = judge(entry);
      const text = [entry.deviceId, ...entry.aliases, words.label, words.why, words.where].join("\n").toLowerCase();
      replicas[source].set(entry.deviceId, { ...entry, words, text });
    }
    if (data.more || !(fresh || data.entries.length || data.deletedIds.length)) return;
    sort();
    draw();
  }

  return { feed: "fleet", take };
}
