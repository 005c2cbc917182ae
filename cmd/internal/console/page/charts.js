// The pictures of a device. All span the same time, so that they line up.

export const span = 20_000;

const columns = 400;
const [lowestLevel, highestLevel] = [-14, 6];
const ramp = [[22, 24, 66], [43, 82, 140], [38, 148, 152], [143, 208, 132], [252, 240, 166]];
const palette = Array.from({ length: 256 }, (_, shade) => {
  const at = (shade / 256) * (ramp.length - 1);
  const low = Math.floor(at);
  return [...ramp[low].map((value, i) => value + (ramp[low + 1][i] - value) * (at - low)), 255];
});
const decisionTones = { DECISION_ACCEPT: "good", DECISION_REJECT: "alarm", DECISION_UNDECIDED: "doubt" };

// drawChannel has time across and frequency up. A glimpse lasts until the next, unless the sender paused.
export function drawChannel(canvas, glimpses, rate, now) {
  const bands = Math.max(1, ...glimpses.map(({ levels }) => levels.length));
  const image = new ImageData(columns, bands);
  const columnOf = (time) => Math.round(columns * (1 - (now - time) / span));
  const [shortest, longest] = [60, Math.max(300, rate ? 1500 / rate : 0)];
  glimpses.forEach(({ at, levels }, i) => {
    const from = Math.min(columnOf(at), columns - 1);
    const next = glimpses[i + 1]?.at ?? Infinity;
    const until = Math.max(columnOf(next - at <= longest ? next : at + shortest), from + 1);
    levels.forEach((level, band) => {
      const colour = palette[Math.round(255 * Math.min(Math.max((level - lowestLevel) / (highestLevel - lowestLevel), 0), 1))];
      for (let x = Math.max(from, 0); x < Math.min(until, columns); x++) image.data.set(colour, 4 * ((bands - 1 - band) * columns + x));
    });
  });
  [canvas.width, canvas.height] = [columns, bands];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function drawScores(canvas, glimpses, standings, now) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  const inks = Object.fromEntries(["good", "doubt", "alarm", "quiet"].map((tone) => [tone, style.getPropertyValue(`--${tone}-ink`)]));
  const xOf = (time) => width * (1 - (now - time) / span);
  const yOf = (score) => height - 6 - (Math.min(score, 2) / 2) * (height - 26);

  standings.forEach(({ at, tone }, i) => {
    pen.fillStyle = inks[tone];
    pen.fillRect(xOf(at), 0, xOf(Math.min(standings[i + 1]?.at ?? now, at + 2000)) - xOf(at) + 0.5, 6);
  });
  pen.fillStyle = inks.quiet;
  for (let x = 0; x < width; x += 7) pen.fillRect(x, yOf(1), 4, 1);
  for (const { at, score, decision } of glimpses) {
    pen.fillStyle = inks[decisionTones[decision]];
    pen.fillRect(xOf(at) - 1.25, yOf(score) - 1.25, 2.5, 2.5);
  }
  pen.fillStyle = style.getPropertyValue("--muted");
  pen.font = `11px ${style.fontFamily}`;
  pen.fillText("accepted below", 6, yOf(1) + 14);
}
