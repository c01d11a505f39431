// What a player did on one frame: devices, gauges and lamps. Each part has a node and show(t).

// Below this a label is marked as doubtful. A bridged gap has confidence 0, a logged input 1.
const LOW_CONFIDENCE = 0.5;
// With more buttons than this, those that the clip never uses get no lamp.
const MAX_LAMPS = 12;

function floats(base64) {
  const letters = atob(base64);
  return new Float32Array(new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at)).buffer);
}

// For each player, each column of a [frames, players, columns] array.
function columns(clip, packed, width) {
  const all = floats(packed);
  return Array.from({ length: clip.players }, (_, player) =>
    Array.from({ length: width }, (_, column) =>
      new Float32Array(clip.length).map((_, t) => all[(t * clip.players + player) * width + column])));
}

// For each player, each channel with its values, its confidence and the range to draw.
// A value is NaN where it is not known, which happens only in what a build leaves out.
function tracksOf(clip) {
  const confidence = columns(clip, clip.confidence, clip.channels.length);
  return columns(clip, clip.actions, clip.channels.length).map((own, player) =>
    own.map((values, index) => {
      const channel = clip.channels[index];
      // A position has no rest, so it counts as used once it leaves its first known place.
      const rest = (channel.kind === "position" && values.find((value) => value >= 0)) || 0;
      const reach = values.reduce((most, value) => Math.max(most, Math.abs(value - rest) || 0), 0);
      const high = channel.kind === "delta" ? reach || 1 : 1;
      const isSure = (value, t) => confidence[player][index][t] >= LOW_CONFIDENCE && !Number.isNaN(value);
      return {
        ...channel, player, values, reach, high,
        low: ["axis", "delta"].includes(channel.kind) ? -high : 0,
        doubtful: Uint8Array.from(values, (value, t) => !isSure(value, t)),
        colour: colourOf(index),
      };
    }));
}

const shareOf = (track, value) => ((value || 0) - track.low) / (track.high - track.low);

function control(track, node, draw) {
  Object.assign(node.dataset, { channel: track.name, player: track.player });
  node.style.setProperty("--colour", track.colour);
  const show = (t) => {
    node.dataset.value = track.values[t];
    node.classList.toggle("doubtful", Boolean(track.doubtful[t]));
    draw(track.values[t]);
  };
  return { node, show };
}

function gauge(track) {
  const bar = html("i");
  const rail = html("span", { class: track.low ? "rail centred" : "rail" }, bar);
  const node = html("div", { class: "gauge" }, html("span", {}, track.name), rail);
  return control(track, node, (value) => {
    const [zero, reach] = [shareOf(track, 0), shareOf(track, value)];
    bar.style.left = `${100 * Math.min(zero, reach)}%`;
    bar.style.width = `${100 * Math.abs(reach - zero)}%`;
  });
}

function lamp(track) {
  const node = html("span", { class: "lamp" }, track.name);
  return control(track, node, (value) => node.classList.toggle("on", value > 0));
}

function stateValue(name, values) {
  const number = html("b");
  const show = (t) => { number.textContent = rounded(values[t]); };
  return { node: html("p", { title: name }, html("span", {}, name), number), show };
}

function controls(title, tracks, stateNames, state) {
  const byName = new Map(tracks.map((track) => [track.name, track]));
  const devices = [gamepad, keyboard, mouse].map((make) => make(byName)).filter(Boolean);
  const drawn = [...devices.flatMap(({ names }) => names), ...(pointerMark(tracks) ? POINTER_CHANNELS : [])];
  const others = tracks.filter((track) => !drawn.includes(track.name));
  const buttons = others.filter((track) => track.kind === "button");
  const groups = {
    devices,
    gauges: others.filter((track) => track.kind !== "button").map(gauge),
    lamps: buttons.filter((track) => track.reach || buttons.length <= MAX_LAMPS).map(lamp),
    state: stateNames.map((name, index) => stateValue(name, state[index])),
  };
  const node = html("div", { class: "controls" }, title && html("h3", {}, title),
    Object.entries(groups).map(([name, parts]) =>
      parts.length && html("div", { class: name }, parts.map((part) => part.node))));
  const parts = Object.values(groups).flat();
  return { node, show: (t) => parts.forEach((part) => part.show(t)), hasDevices: devices.length > 0 };
}
