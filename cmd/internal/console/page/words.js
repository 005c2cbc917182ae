// The API's enums and numbers, for people.

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const word = (value, prefix) => String(value).replace(prefix, "").replaceAll("_", " ").toLowerCase();
export const count = (number, noun) => `${Number(number).toLocaleString("en")} ${noun}${Number(number) === 1 ? "" : "s"}`;

export function clock(time) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
}

// The tones, worst first. Each is a class of the style sheet.
export const tones = { alarm: "With a rival", doubt: "In doubt", quiet: "Silent or out of service", good: "Good" };

const causeTones = {
  CAUSE_KIND_SECOND_SENDER: "alarm",
  CAUSE_KIND_CLONE: "alarm",
  CAUSE_KIND_STALE_ALIAS: "alarm",
  CAUSE_KIND_REPLAY: "alarm",
  CAUSE_KIND_TRACK_LOST: "doubt",
  CAUSE_KIND_HANDOVER: "doubt",
  CAUSE_KIND_WEAK_LINK: "doubt",
  CAUSE_KIND_CLOCK: "doubt",
  CAUSE_KIND_UNPROVEN: "doubt",
  CAUSE_KIND_SILENT: "quiet",
};

const reasons = {
  STANDING_REASON_ANCHORED: ["It is on the air, with no rival", "It may have a key."],
  STANDING_REASON_REVOKED: ["An administrator has revoked it", "“phyauth devices reinstate” lifts that."],
  STANDING_REASON_UNTRAINED: ["It has no model of the default recipe", "“phyauth train” makes one."],
  STANDING_REASON_REBUILDING: ["Its model is outdated, and is being rebuilt", "“phyauth jobs” shows how far that is."],
};

// judge words a standing. Its rank is lower the worse it is.
export function judge({ reason, cause }) {
  const good = reason === "STANDING_REASON_ANCHORED";
  const [why, advice] = cause ? [capital(cause.summary), cause.advice] : reasons[reason] ?? ["", ""];
  let tone = causeTones[cause?.kind] ?? (good ? "good" : "quiet");
  const contested = reason === "STANDING_REASON_CONTESTED";
  if (contested && tone === "quiet") tone = "doubt";
  const rank = 4 * Object.keys(tones).indexOf(tone) + (contested ? 0 : cause?.since ? 1 : cause ? 3 : 2);
  const where = [cause?.receiverId && `at ${cause.receiverId}`, cause?.alias && `as ${cause.alias}`].filter(Boolean).join(" · ");
  return { tone, why, where, advice, rank, label: good ? "Good" : capital(word(reason, "STANDING_REASON_")) };
}

const trusts = {
  TRUST_ENROLMENT: ["good", "The device", "followed since its enrolment"],
  TRUST_PROOF: ["good", "The device", "followed since a proof"],
  TRUST_OTHER_RECEIVERS: ["good", "The device", "vouched for by other receivers"],
  TRUST_PROFILE: ["doubt", "Like the device", "matches its profile, which gives no key"],
  TRUST_OVERHEARD: ["quiet", "The device, overheard", "its transmissions, but with no trust here"],
  TRUST_UNPROVEN: ["doubt", "Unproven sender", "nothing ties it to the device"],
  TRUST_OUSTED: ["alarm", "Ousted sender", "trusted until another gave a proof"],
  TRUST_SECOND_SENDER: ["alarm", "Rival", "takes turns with the device"],
};

// roleOf words a track, given the standing's cause.
export function roleOf(track, cause) {
  const [tone, title, origin] = trusts[track.trust] ?? trusts.TRUST_UNPROVEN;
  if (cause?.trackId === track.id && causeTones[cause.kind] === "alarm" && tone !== "alarm") return { tone: "alarm", title: "Rival", origin };
  return { tone, title, origin: track.weak ? "its channel cannot tell senders apart" : origin };
}
