// Picks the view from the address, feeds it, and says when what it shows is no longer live.

import { deviceView } from "./device.js";
import { element, fill, setText } from "./dom.js";
import { fleetView } from "./fleet.js";
import { capital } from "./words.js";

// Every source sends at least once a second.
const patience = 4000;
const headlines = { NotFound: "There is no such device.", InvalidArgument: "There is no such device.", PermissionDenied: "The server refuses the console.", Unauthenticated: "The server refuses the console." };
const silent = ["The server is away.", "It has stopped answering."];
const stopped = ["The console has stopped.", "Run “phyauth console” again, and open the address that it prints."];

let view, feed, sources, opened, lost;

function showTrouble(trouble) {
  const banner = document.getElementById("trouble");
  banner.hidden = !trouble;
  document.body.classList.toggle("away", Boolean(trouble));
  fill(banner, trouble ? [element("strong", "", trouble[0]), element("span", "", ` ${trouble[1]} Nothing below is live.`)] : []);
  setText(document.getElementById("link"), trouble ? "Not live" : sources.size ? "Live" : "Connecting");
}

function checkSources() {
  const all = sources.size ? [...sources.values()] : [{ heard: opened }];
  const failed = all.find((source) => source.error);
  if (lost) showTrouble(stopped);
  else if (failed) showTrouble([headlines[failed.code] ?? "The server is away.", `${capital(failed.error)}.`]);
  else showTrouble(all.some((source) => performance.now() - source.heard > patience) && silent);
}

// A hidden tab is not fed: that spares the server, and a browser allows only six streams.
function connect() {
  feed?.close();
  [feed, sources, opened] = [null, new Map(), performance.now()];
  if (document.hidden) return;
  feed = new EventSource(view.feed);
  feed.onmessage = ({ data }) => {
    const event = JSON.parse(data);
    sources.set(event.source, { heard: performance.now(), code: event.code, error: event.error });
    if (event.data) view.take(event);
    checkSources();
  };
  feed.onopen = () => (lost = false);
  feed.onerror = () => {
    lost = true;
    checkSources();
  };
}

function route() {
  const name = new URLSearchParams(location.hash.slice(1)).get("device");
  setText(document.getElementById("crumb"), name ?? "");
  document.title = `${name ?? "Fleet"} · phyauth`;
  view = name ? deviceView(name) : fleetView();
  scrollTo(0, 0);
  connect();
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", connect);
route();
setInterval(() => feed && checkSources(), 1000);
