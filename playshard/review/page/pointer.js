// A player's pointer, to lay on a picture: a ring where it goes in this step, filled during a click.

const POINTER_CHANNELS = ["pointer_x", "pointer_y", "pointer_shown"];
// The ring's radius, as a share of the picture's height.
const POINTER_RADIUS = 0.022;

// Gives nothing if the tracks hold no pointer. Else it has a node and show(t, picture).
function pointerMark(tracks) {
  const [x, y, shown] = POINTER_CHANNELS.map((name) => tracks.find((track) => track.name === name));
  if (x?.kind !== "position" || !y) return null;
  const buttons = tracks.filter((track) => Object.hasOwn(MOUSE_BUTTONS, track.name));
  const rings = [svg("circle", { class: "rim" }), svg("circle", { class: "ring" })];
  const node = svg("svg", { class: "pointer", "data-player": x.player, "aria-label": "Pointer" }, rings);
  const show = (t, { width, height }) => {
    const isShown = !Number.isNaN(x.values[t]) && (!shown || shown.values[t] > 0);
    node.classList.toggle("away", !isShown);
    node.classList.toggle("clicked", buttons.some((track) => track.values[t] > 0));
    if (!isShown) return;
    node.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const place = { cx: x.values[t] * width, cy: y.values[t] * height, r: POINTER_RADIUS * height };
    rings.forEach((ring) => fill(ring, place, []));
  };
  return { node, show, player: x.player };
}
