// A player's actions over a whole clip: one curve for each channel that was used.

// Up to this many channels, those at rest are drawn too, and the curves have their full height.
const FEW_CURVES = 8;

// The path through a value for each frame, at heights that `y` gives, in a drawing 40 high.
function stepped(values, y) {
  const steps = [`V${y(values[0])}`];
  values.forEach((value, t) => {
    if (t && y(value) !== y(values[t - 1])) steps.push(`H${t}V${y(value)}`);
  });
  return `${steps.join("")}H${values.length}`;
}

function curve(track) {
  const y = (value) => Math.round(380 - 360 * shareOf(track, value)) / 10;
  const steps = stepped(track.values, y);
  const box = { viewBox: `0 0 ${track.values.length} 40`, preserveAspectRatio: "none" };
  const number = html("output");
  const node = html("div", { class: `curve ${track.kind}`, "data-curve": track.name, style: `--colour:${track.colour}` },
    html("span", { title: track.name }, track.name),
    svg("svg", box,
      svg("path", { class: "doubt", d: `M0 40${stepped(track.doubtful, (low) => (low ? 0 : 40))}V40z` }),
      svg("path", { class: "area", d: `M0 ${y(0)}${steps}V${y(0)}z` }),
      svg("path", { class: "line", d: `M0 ${y(track.values[0])}${steps}` })),
    number);
  const digits = ["axis", "trigger", "position"].includes(track.kind) ? 2 : 0;
  const written = (value) => (digits ? value.toFixed(digits) : String(+value.toFixed(1)));
  const show = (t) => { number.textContent = Number.isNaN(track.values[t]) ? "?" : written(track.values[t]); };
  return { node, show };
}

// Each player's tracks that get a curve. All have the same, so that a name can serve a whole row.
function drawnTracks(tracks) {
  const isDrawn = (_, channel, all) => all.length <= FEW_CURVES || tracks.some((own) => own[channel].reach);
  return tracks.map((own) => own.filter(isDrawn));
}

function curves(tracks, length, seek, hasChannels) {
  const drawn = tracks.map(curve);
  if (!drawn.length) {
    return { node: html("p", { class: "note" }, hasChannels && "No control is used in this clip."), show() {} };
  }
  const node = html("div", { class: drawn.length > FEW_CURVES ? "curves many" : "curves" },
    drawn.map((part) => part.node), html("i", { class: "head" }));
  node.onpointerdown = node.onpointermove = (event) => {
    const { left, width } = node.querySelector("svg").getBoundingClientRect();
    if (event.buttons) seek(Math.floor((length * (event.clientX - left)) / width));
  };
  const show = (t) => {
    node.lastChild.style.setProperty("--at", (t + 0.5) / length);
    drawn.forEach((part) => part.show(t));
  };
  return { node, show };
}
