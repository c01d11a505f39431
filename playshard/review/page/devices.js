// Drawings of a gamepad, a keyboard and a mouse. Each takes a player's tracks by name, and gives
// nothing if they hold no such device. Else it has a node, show(t) and the names that it draws.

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
const PAD_AXES = ["left_x", "left_y", "right_x", "right_y"];
const PAD_BODY = "M75 38H225C262 38 272 70 286 140C294 184 256 196 236 168L222 152H78L64 168" +
  "C44 196 6 184 14 140C28 70 38 38 75 38Z";

// A key's name, and after a colon its width where that is not 1.
const KEY_ROWS = [
  "escape f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12",
  "grave 1 2 3 4 5 6 7 8 9 0 minus equal backspace:2",
  "tab:1.5 q w e r t y u i o p left_bracket right_bracket backslash:1.5",
  "caps:1.75 a s d f g h j k l semicolon quote enter:2.25",
  "shift:1.25 intl_backslash z x c v b n m comma period slash",
  "ctrl:1.25 alt space:2.5",
];
// The arrows and the number pad, each beside the keys before it. A dot is a gap.
const KEY_BLOCKS = [
  [". up", "left down right"],
  ["7 8 9 divide", "4 5 6 multiply", "1 2 3 subtract", "0 . decimal add"]
    .map((row) => row.replace(/\w+/g, "numpad_$&")),
];
const KEY_LABELS = {
  escape: "esc", left: "←", up: "↑", down: "↓", right: "→", grave: "`", minus: "-", equal: "=",
  left_bracket: "[", right_bracket: "]", backslash: "\\", semicolon: ";", quote: "'", comma: ",",
  period: ".", slash: "/", intl_backslash: "<", divide: "/", multiply: "*", subtract: "-", add: "+",
  decimal: ".",
};
const KEY_PITCH = 34;

const MOUSE_BUTTONS = {
  mouse_left: "M36 3C15 3 3 17 3 36V52H36Z",
  mouse_right: "M40 3C61 3 73 17 73 36V52H40Z",
  mouse_middle: "M32 20a6 6 0 0 1 12 0v16a6 6 0 0 1-12 0Z",
  mouse_forward: "M1 60h7v12H1Z",
  mouse_back: "M1 75h7v12H1Z",
};
const MOUSE_BODY = "M3 56H73V78C73 100 58 113 38 113C18 113 3 100 3 78Z";
// The circle beside the mouse in which its movement is drawn.
const MOUSE_DIAL = { cx: 124, cy: 58, r: 38 };

// `draws` each get a function that gives a channel's value on the frame.
function device(node, tracks, names, draws) {
  node.style.setProperty("--share", node.viewBox.baseVal.width);
  const show = (t) => draws.forEach((draw) => draw((name) => tracks.get(name)?.values[t] || 0, t));
  return { node, show, names };
}

function lit(track, node) {
  const part = control(track, node, (value) => node.classList.toggle("on", value > 0));
  return (_, t) => part.show(t);
}

function gamepad(tracks) {
  if (!tracks.has("left_x") && !tracks.has("right_x")) return null;
  const node = svg("svg", { class: "pad", viewBox: "0 0 300 190", "aria-label": "Gamepad" },
    svg("path", { class: "body", d: PAD_BODY }));
  const add = (tag, attributes) => node.appendChild(svg(tag, attributes));
  const draws = [];
  for (const [name, [cx, cy, r]] of Object.entries(PAD_BUTTONS)) {
    const circle = add("circle", { cx, cy, r, "data-button": name });
    if (name.length === 1) add("text", { x: cx, y: cy + 3.5 }).append(name.toUpperCase());
    draws.push((at) => circle.classList.toggle("on", at(name) > 0));
  }
  for (const [name, [x, y]] of Object.entries(PAD_BARS)) {
    add("rect", { x, y, width: 44, height: 12, rx: 4 });
    const bar = add("rect", { class: "on", x, y, height: 12, rx: 4 });
    draws.push((at) => bar.setAttribute("width", 44 * Math.max(at(name), 0)));
  }
  for (const side of ["left", "right"]) {
    const [x, y] = PAD_BUTTONS[`${side}_stick`];
    const cap = add("circle", { class: "cap", r: 11, "data-stick": side });
    draws.push((at) => fill(cap, { cx: x + 13 * at(`${side}_x`), cy: y - 13 * at(`${side}_y`) }, []));
  }
  return device(node, tracks, [...Object.keys({ ...PAD_BUTTONS, ...PAD_BARS }), ...PAD_AXES], draws);
}

function labelOf(key) {
  const name = key.replace("numpad_", "");
  return KEY_LABELS[name] ?? name;
}

// The part of a keyboard that holds the keys for which `has` is true. Places count in keys.
function keysAround(has) {
  const rows = KEY_ROWS.map((row) => {
    let x = 0;
    return row.split(" ").map((word) => {
      const [name, width = 1] = word.split(":");
      x += +width;
      return { name, x: x - width, width: +width, label: labelOf(name) };
    });
  });
  const used = rows.filter((row) => row.some(has));
  const own = used.flat().filter(has);
  const left = Math.min(...own.map((key) => key.x));
  const right = Math.max(...own.map((key) => key.x + key.width));
  const keys = used.flatMap((row, y) => row
    .filter((key) => key.x >= left && key.x + key.width <= right)
    .map((key) => ({ ...key, x: key.x - left, y })));
  for (const block of KEY_BLOCKS) {
    const x0 = Math.max(-0.3, ...keys.map((key) => key.x + key.width)) + 0.3;
    const y0 = Math.max(used.length - block.length, 0);
    const more = block.flatMap((row, y) => row.split(" ")
      .map((name, x) => ({ name, x: x0 + x, y: y0 + y, width: 1, label: labelOf(name) })));
    if (more.some(has)) keys.push(...more.filter(({ name }) => name !== "."));
  }
  return keys;
}

function keyboard(tracks) {
  const trackOf = (key) => tracks.get(`key_${key.name}`);
  const keys = keysAround((key) => trackOf(key)?.kind === "button");
  if (!keys.length) return null;
  const [draws, names] = [[], []];
  const caps = keys.map((key) => {
    const [x, y, width] = [key.x, key.y, key.width].map((place) => place * KEY_PITCH);
    const track = trackOf(key);
    const cap = svg("g", { class: track ? "key" : "key absent" },
      svg("rect", { x: x + 2, y: y + 2, width: width - 4, height: KEY_PITCH - 4, rx: 5 }));
    if (!track) return cap;
    const isWord = key.label.length > 1;
    cap.append(svg("text", { class: isWord ? "long" : "", x: x + width / 2, y: y + KEY_PITCH / 2 + 4 },
      isWord ? key.label : key.label.toUpperCase()));
    draws.push(lit(track, cap));
    names.push(track.name);
    return cap;
  });
  const width = KEY_PITCH * Math.max(...keys.map((key) => key.x + key.width));
  const height = KEY_PITCH * Math.max(...keys.map((key) => key.y + 1));
  const box = { class: "keyboard", viewBox: `0 0 ${width} ${height}`, "aria-label": "Keyboard" };
  return device(svg("svg", box, caps), tracks, names, draws);
}

function mouse(tracks) {
  const deltas = ["mouse_dx", "mouse_dy", "mouse_wheel"];
  const names = [...Object.keys(MOUSE_BUTTONS), ...deltas].filter((name) => tracks.has(name));
  if (!names.length) return null;
  const node = svg("svg", { class: "mouse", viewBox: "0 0 166 116", "aria-label": "Mouse" });
  const add = (tag, attributes) => node.appendChild(svg(tag, attributes));
  add("path", { class: "body part", d: MOUSE_BODY });
  const draws = Object.entries(MOUSE_BUTTONS).flatMap(([name, d]) => {
    const part = add("path", { class: "body part", d });
    return tracks.has(name) ? [lit(tracks.get(name), part)] : [];
  });
  const wheel = add("path", { class: "on wheel" });
  const notches = { "-1": "M30 60h16l-8 11Z", 0: "", 1: "M30 71h16l-8-11Z" };
  draws.push((at) => wheel.setAttribute("d", notches[Math.sign(at("mouse_wheel"))]));

  const { cx, cy, r } = MOUSE_DIAL;
  add("circle", { class: "part", ...MOUSE_DIAL });
  const [line, tip] = [add("line", { class: "motion", x1: cx, y1: cy }), add("circle", { class: "on", r: 5 })];
  const fastest = Math.max(tracks.get("mouse_dx")?.reach ?? 0, tracks.get("mouse_dy")?.reach ?? 0);
  draws.push((at) => {
    // Down is positive. By the root, a small correction shows beside a flick.
    const [dx, dy] = [at("mouse_dx"), at("mouse_dy")];
    const speed = Math.hypot(dx, dy);
    const scale = speed && ((r - 5) * Math.sqrt(Math.min(speed / fastest, 1))) / speed;
    fill(line, { x2: cx + dx * scale, y2: cy + dy * scale }, []);
    fill(tip, { cx: cx + dx * scale, cy: cy + dy * scale }, []);
  });
  return device(node, tracks, names, draws);
}
