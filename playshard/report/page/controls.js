// What a player did on one frame: a gamepad, gauges and lamps. Each part has a node and show(t).

// Below this a label is marked as doubtful. A bridged gap has confidence 0, a logged input 1.
const LOW_CONFIDENCE = 0.5;
// With more buttons than this, as on a keyboard, those that the clip never uses are not drawn.
const MAX_LAMPS = 24;

// Centre and radius, in a drawing of 300 by 190.
const PAD_BUTTONS = {
  a: [226, 98, 9], b: [244, 80, 9], x: [208, 80, 9], y: [226, 62, 9],
  back: [128, 80, 5], start: [172, 80, 5], guide: [150, 62, 8],
  dpad_up: [112, 108, 6], dpad_down: [112, 132, 6], dpad_left: [100, 120, 6],
  dpad_right: [124, 120, 6], left_stick: [74, 80, 22], right_stick: [188, 120, 22],
};
const PAD_BARS = {
  left_trigger: [54, 4], right_trigger: [202, 4], left_bumper: [54, 21], right_bumper: [202, 21],
};
const PAD_BODY = "M75 38H225C262 38 272 70 286 140C294 184 256 196 236 168L222 152H78L64 168" +
  "C44 196 6 184 14 140C28 70 38 38 75 38Z";

function floats(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Float32Array(bytes.buffer);
}

// For each player, each column of a [frames, players, columns] array.
function columns(clip, packed, width) {
  const all = floats(packed);
  return Array.from({ length: clip.players }, (_, player) =>
    Array.from({ length: width }, (_, column) =>
      clip.frames.map((_, t) => all[(t * clip.players + player) * width + column])));
}

// For each player, each channel with its values, its confidence and the range to draw.
function tracksOf(clip) {
  const confidence = columns(clip, clip.confidence, clip.channels.length);
  return columns(clip, clip.actions, clip.channels.length).map((own, player) =>
    own.map((values, index) => {
      const channel = clip.channels[index];
      const high = channel.kind === "delta" ? Math.max(...values.map(Math.abs)) || 1 : 1;
      return {
        ...channel, player, values, high,
        low: ["axis", "delta"].includes(channel.kind) ? -high : 0,
        doubtful: confidence[player][index].map((trust) => trust < LOW_CONFIDENCE),
        colour: colourOf(index),
        used: values.some(Boolean),
      };
    }));
}

const shareOf = (track, value) => (value - track.low) / (track.high - track.low);

function control(track, node, draw) {
  Object.assign(node.dataset, { channel: track.name, player: track.player });
  node.style.setProperty("--colour", track.colour);
  const show = (t) => {
    node.dataset.value = node.title = track.values[t];
    node.classList.toggle("doubtful", track.doubtful[t]);
    draw(track.values[t]);
  };
  return { node, show };
}

function gauge(track) {
  const [bar, number] = [html("i"), html("output")];
  const rail = html("span", { class: track.low ? "rail centred" : "rail" }, bar);
  const node = html("div", { class: "gauge" }, html("span", {}, track.name), rail, number);
  return control(track, node, (value) => {
    const [zero, reach] = [shareOf(track, 0), shareOf(track, value)];
    bar.style.left = `${100 * Math.min(zero, reach)}%`;
    bar.style.width = `${100 * Math.abs(reach - zero)}%`;
    number.textContent = value.toFixed(2);
  });
}

function lamp(track) {
  const node = html("span", { class: "lamp" }, track.name);
  return control(track, node, (value) => node.classList.toggle("on", value > 0));
}

function gamepad(tracks) {
  const values = new Map(tracks.map((track) => [track.name, track.values]));
  const node = svg("svg", { class: "pad", viewBox: "0 0 300 190", "aria-label": "Gamepad" },
    svg("path", { class: "body", d: PAD_BODY }));
  const add = (tag, attributes) => node.appendChild(svg(tag, attributes));
  const draws = [];
  for (const [name, [cx, cy, r]] of Object.entries(PAD_BUTTONS)) {
    const button = add("circle", { cx, cy, r, "data-button": name });
    if (name.length === 1) add("text", { x: cx, y: cy + 3.5 }).append(name.toUpperCase());
    draws.push((at) => button.classList.toggle("on", at(name) > 0));
  }
  for (const [name, [x, y]] of Object.entries(PAD_BARS)) {
    add("rect", { x, y, width: 44, height: 12, rx: 4 });
    const bar = add("rect", { class: "on", x, y, height: 12, rx: 4 });
    draws.push((at) => bar.setAttribute("width", 44 * at(name)));
  }
  for (const side of ["left", "right"]) {
    const [x, y] = PAD_BUTTONS[`${side}_stick`];
    const cap = add("circle", { class: "cap", r: 11, "data-stick": side });
    draws.push((at) => fill(cap, { cx: x + 13 * at(`${side}_x`), cy: y - 13 * at(`${side}_y`) }, []));
  }
  const show = (t) => draws.forEach((draw) => draw((name) => values.get(name)?.[t] ?? 0));
  return { node, show };
}

function stateValue(name, values) {
  const number = html("b");
  const show = (t) => { number.textContent = rounded(values[t]); };
  return { node: html("span", {}, `${name} `, number), show };
}

function controls(tracks, stateNames, state) {
  const buttons = tracks.filter((track) => track.kind === "button");
  const hasPad = tracks.some((track) => ["left_x", "right_x"].includes(track.name));
  const drawn = (track) => hasPad && (track.name in PAD_BUTTONS || track.name in PAD_BARS);
  const pads = hasPad ? [gamepad(tracks)] : [];
  const gauges = tracks.filter((track) => track.kind !== "button").map(gauge);
  const lamps = buttons
    .filter((track) => track.used || (buttons.length <= MAX_LAMPS && !drawn(track)))
    .map(lamp);
  const values = stateNames.map((name, index) => stateValue(name, state[index]));
  const group = (name, parts) =>
    parts.length && html("div", { class: name }, parts.map((part) => part.node));
  const node = html("div", { class: "controls" },
    group("pads", pads), group("gauges", gauges), group("lamps", lamps), group("state", values));
  const show = (t) => [pads, gauges, lamps, values].flat().forEach((part) => part.show(t));
  return { node, show };
}
