// One device: its standing, who is on the air under its name, and what the database has of it.

import { drawChannel, drawScores, span } from "./charts.js";
import { arrange, element, fill, mount, setText } from "./dom.js";
import { records } from "./records.js";
import { clock, count, judge, roleOf } from "./words.js";

// A track that has lasted less, in milliseconds, shares a lane with its like, unless it has trust or the blame.
const brief = 1000;
const fewestFrames = 3;
const lanesPerReceiver = 4;

function factsOf(cause) {
  if (!cause?.since) return [];
  const facts = [["Receiver", cause.receiverId], ["Alias", cause.alias], ["Since", clock(cause.since)], ["Frames", Number(cause.frames) && Number(cause.frames).toLocaleString("en")]];
  return facts.filter(([, value]) => value).map(([name, value]) => element("span", "", `${name} `, element("b", "", value)));
}

function describe(track, role, now) {
  const heard = track.onAir ? `on air since ${clock(track.firstTime)}` : `silent for ${Math.round((now - Date.parse(track.lastTime)) / 1000)} s`;
  const pace = track.onAir && track.rate ? `${track.rate.toFixed(track.rate < 10 ? 1 : 0)} frames/s` : count(track.frames, "frame");
  const line = (...parts) => element("p", "muted", parts.filter(Boolean).join(" · "));
  return [
    element("h4", "", element("span", `dot ${role.tone}`, role.title), track.needsProof && track.onAir && element("span", "tag", "needs a proof")),
    element("p", "", role.origin),
    line(heard, pace),
    line(track.layout, track.mismatch !== undefined && `mismatch ${track.mismatch.toFixed(3)}`),
    line(track.alias && `as ${track.alias}`),
  ];
}

const describeStrays = () => [
  element("h4", "", element("span", "dot", "Other frames")),
  element("p", "muted", "Odd frames and brief tracks. Many mean a flood, or a channel that is hard to follow."),
];

// chooseLanes keeps the server's order, and leaves out the least telling tracks.
function chooseLanes(tracks, cause) {
  const matters = (track) => track.id === cause?.trackId || roleOf(track).tone === "good";
  const chosen = tracks
    .filter((track) => matters(track) || (track.frames >= fewestFrames && Date.parse(track.lastTime) - Date.parse(track.firstTime) >= brief))
    .sort((a, b) => (b.id === cause?.trackId) - (a.id === cause?.trackId) || b.onAir - a.onAir || matters(b) - matters(a) || b.frames - a.frames)
    .slice(0, lanesPerReceiver);
  return tracks.filter((track) => chosen.includes(track));
}

export function deviceView(name) {
  const find = mount("device");
  const stored = records(find);
  const nobody = element("section", "card", element("p", "empty", "Nobody has used its name within 20 s."));
  let [glimpses, standings, kept] = [[], [], new Map()];
  setText(find("h1 bdi"), name);

  function drawStanding(standing, words) {
    find(".verdict").className = `card verdict ${words.tone}`;
    setText(find(".verdict .pill"), words.label);
    setText(find(".verdict h2"), words.why);
    fill(find(".facts"), factsOf(standing.cause));
    setText(find(".advice"), words.advice);
  }

  function drawReceivers({ tracks, standing: { cause } }, now) {
    const [earlier, byTrack] = [kept, Map.groupBy(glimpses, (glimpse) => glimpse.trackId)];
    kept = new Map();
    const keep = (key, make) => kept.set(key, earlier.get(key) ?? make()).get(key);
    const drawLane = (key, look, text, seen, rate) => {
      const lane = keep(`lane ${key}`, () => element("div", "", element("div"), element("canvas", "channel")));
      lane.className = `lane sender ${look}`;
      fill(lane.firstChild, text);
      drawChannel(lane.lastChild, seen, rate, now);
      return lane;
    };
    const cards = [...Map.groupBy(tracks, (track) => track.receiverId)].map(([receiver, heard]) => {
      const chosen = chooseLanes(heard, cause);
      const lanes = chosen.map((track) => {
        const role = roleOf(track, cause);
        return drawLane(track.id, `${role.tone}${track.onAir ? "" : " gone"}`, describe(track, role, now), byTrack.get(track.id) ?? [], track.rate);
      });
      const strays = glimpses.filter(({ receiverId, trackId }) => receiverId === receiver && !chosen.some(({ id }) => id === trackId));
      if (strays.length >= fewestFrames || !lanes.length) lanes.push(drawLane(`strays at ${receiver}`, "quiet strays", describeStrays(), strays, 0));
      const card = keep(`receiver ${receiver}`, () => element("section", "card", element("header"), element("div")));
      fill(card.firstChild, [
        element("h3", "", receiver ? "Senders at " : "Senders", receiver && element("bdi", "", receiver)),
        element("span", "muted key", `Channel by ${glimpses.findLast(({ receiverId }) => receiverId === receiver)?.beams ? "beam" : "frequency"}: faded`, element("i"), "strong"),
      ]);
      arrange(card.lastChild, lanes);
      return card;
    });
    arrange(find(".receivers"), cards.length ? cards : [nobody]);
  }

  function takeTracks({ list, glimpses: added }, fresh) {
    const [now, words] = [Date.parse(list.time), judge(list.standing)];
    const recent = ({ at }) => now - at < span + 2000;
    // After a restart of the server, an old track's id may be a new one's.
    if (fresh) glimpses = [];
    glimpses = [...glimpses.filter(recent), ...added.map((glimpse) => ({ ...glimpse, at: Date.parse(glimpse.time) }))];
    standings = [...standings.filter(recent), { at: now, tone: words.tone }];
    setText(find("h1 bdi"), list.standing.deviceId);
    drawStanding(list.standing, words);
    drawReceivers(list, now);
    drawScores(find(".scores"), glimpses, standings, now);
    stored.takeChallenges(list.challenges);
  }

  return {
    feed: `device?${new URLSearchParams({ name })}`,
    take({ data, fresh }) {
      find(".title").classList.add("loaded");
      if (data.list) takeTracks(data, fresh);
      else stored.take(data);
    },
  };
}
