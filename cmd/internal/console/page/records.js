// The side of a device's view: key decisions, challenges and proofs, and its enrolment.

import { element, fill, setText } from "./dom.js";
import { capital, clock, count, word } from "./words.js";

const shownEntries = 5;
const keptEvents = 2000;

// An entry of the trail starts with the standing's reason.
const keyEntry = ({ time, action, detail, count }) => {
  const granted = action === "key-granted";
  return { time, times: Number(count), tone: granted ? "good" : "alarm", title: granted ? "Granted" : "Withheld", detail: detail.replace(/^anchored: /, "") };
};

function proofEntry({ time, action, detail, caller, count }) {
  const by = caller ? `from ${caller}` : "";
  if (action === "anchor") return { time, times: Number(count), tone: "good", title: "Proof accepted", detail: detail.startsWith("the ") ? `${by} for ${detail}` : by };
  return { time, times: Number(count), tone: "alarm", title: "Proof refused", detail: detail.replace(/^Anchor: (anchor refused: )?/, "") };
}

const challengeEntry = ({ time, receiverId, reason }) =>
  ({ time, times: 1, tone: "doubt", title: "Challenged", detail: word(reason, "REASON_") + (receiverId && ` at ${receiverId}`) });

// drawLog joins each run of like entries under the time of its latest.
function drawLog(list, entries, none) {
  const runs = [];
  for (const entry of entries.sort((a, b) => Date.parse(b.time) - Date.parse(a.time))) {
    const run = runs.at(-1);
    if (run?.title === entry.title && run.detail === entry.detail) run.times += entry.times;
    else runs.push({ ...entry });
  }
  const items = runs.slice(0, shownEntries).map(({ time, times, tone, title, detail }) =>
    element("li", "", element("span", `dot ${tone}`, title, times > 1 && element("span", "muted", `×${times.toLocaleString("en")}`)), element("time", "", clock(time)), element("p", "muted", detail.trim())));
  fill(list, items.length ? items : [element("li", "muted", none)]);
}

function linkOf({ profile, summary, grade }) {
  const title = [profile.receiverId, `${profile.tx}x${profile.rx}x${profile.subcarriers}`, count(profile.frames, "frame")];
  return element("div", "",
    element("h4", "", grade && element("span", `pill ${grade === "good" ? "good" : "doubt"}`, `${capital(grade)} link`), title.filter(Boolean).join(" · ")),
    element("p", "muted", summary));
}

export function records(find) {
  let [events, challenges] = [[], []];

  function draw() {
    const proofs = events.filter(({ action, detail }) => action === "anchor" || (action === "refused" && detail.startsWith("Anchor: ")));
    drawLog(find(".keys"), events.filter(({ action }) => action.startsWith("key-")).map(keyEntry), "No key has been asked for.");
    drawLog(find(".proofs"), [...proofs.map(proofEntry), ...challenges.map(challengeEntry)], "None so far.");
  }

  return {
    takeChallenges(latest) {
      if (latest[0]?.time === challenges[0]?.time) return;
      challenges = latest;
      draw();
    },
    take({ device, trail, links }) {
      const sent = new Set(trail.events.map(({ id }) => id));
      events = [...trail.events, ...events.filter(({ id }) => !sent.has(id))].slice(0, keptEvents);
      const about = [device.radio === "RADIO_NR" ? "5G" : "Wi-Fi", device.mobile && "mobile", ...device.aliases.map(({ name, receiverId }) => name + (receiverId && ` at ${receiverId}`))];
      setText(find(".about"), about.filter(Boolean).join(" · "));
      fill(find(".links"), links.length ? links.map(linkOf) : [element("p", "muted", "It has no model yet.")]);
      draw();
    },
  };
}
