// The player. A frame's pictures and its actions change in one step, once the pictures are decoded.
//
// Beside its labels, a clip has frameAt(t, still). That gives, or promises, the `pictures` of all
// views as URLs, and may give each view's painted `boxes`. `still` says that the player stands.

// Where pictures come late, playing skips up to this many frames at a time, and then slows down.
const MAX_SKIP = 4;
// Narrower pictures are enlarged without smoothing, so that their pixels show as they are.
const SMALL_WIDTH = 200;
// With less of the player on the screen than this, keys are left to the page.
const IN_SIGHT = 0.25;

// The outline of what was painted over, to lay on a picture. `id` must be unique on the page.
function paintOutline(id) {
  // Black boxes with a white rim, as a mask: where boxes overlap, only their outer edge is left.
  const path = svg("path");
  const node = svg("svg", { class: "masks" }, svg("mask", { id }, path),
    svg("rect", { width: "100%", height: "100%", mask: `url(#${id})` }));
  const show = (width, height, boxes) => {
    node.setAttribute("viewBox", `0 0 ${width} ${height}`);
    path.setAttribute("d", boxes.map(([x, y, w, h]) => `M${x} ${y}h${w}v${h}h${-w}z`).join(""));
  };
  return { node, show };
}

// The button that shows or hides all outlines of the page. So does M.
function masksButton() {
  const node = button("masks", "Outline what was painted over (M)", "Masks ", html("kbd", {}, "M"));
  node.setAttribute("aria-pressed", true);
  node.onclick = () => node.setAttribute("aria-pressed", !document.body.classList.toggle("unmasked"));
  document.addEventListener("keydown", (event) => {
    if (keyOf(event) === "m" && !isTaken(event)) node.onclick();
  });
  return node;
}

function monitor(view, title, pointers) {
  const canvas = html("canvas", { role: "img", "aria-label": "Frame" });
  const masks = paintOutline(`painted-${view}`);
  const flag = html("b", { class: "flag", hidden: "" }, "low confidence");
  const show = (t, picture, boxes, doubtful) => {
    const { width, height } = picture;
    Object.assign(canvas, { width, height, className: width < SMALL_WIDTH ? "small" : "" });
    canvas.getContext("2d").drawImage(picture, 0, 0);
    masks.show(width, height, boxes);
    pointers.forEach((pointer) => pointer.show(t, picture));
    flag.hidden = !doubtful;
  };
  const layers = [canvas, masks.node, ...pointers.map((pointer) => pointer.node)];
  return { node: html("div", { class: "screen" }, layers, title && html("span", {}, title), flag), show };
}

// The pictures, controls and curves of one clip.
function stage(clip, seek) {
  const tracks = tracksOf(clip);
  const state = columns(clip, clip.state, clip.stateNames.length);
  // Player n watches view n, or the last view on a shared screen.
  const onView = (parts, view) => parts.filter(({ player }) => Math.min(player, clip.views - 1) === view);
  const pointers = tracks.map(pointerMark).filter(Boolean);
  const monitors = Array.from({ length: clip.views }, (_, view) =>
    monitor(view, clip.views > 1 && seat(view), onView(pointers, view)));
  const hands = tracks.map((own, player) =>
    controls(clip.players > 1 && seat(player), own, clip.stateNames, state[player]));
  const drawn = drawnTracks(tracks);
  const timelines = drawn.map((own) => curves(own, clip.length, seek, clip.channels.length > 0));
  const across = clip.views <= 3 ? clip.views : Math.ceil(Math.sqrt(clip.views));
  const row = (name, parts) => html("div", { class: name }, parts.map((part) => part.node));
  const node = html("div", { class: "stage", style: `--across:${across};--down:${Math.ceil(clip.views / across)}` },
    row("screens", monitors), row("hands", hands), row("timelines", timelines));
  node.style.setProperty("--letters", Math.max(0, ...drawn[0].map((track) => track.name.length)));
  node.classList.toggle("side", clip.views === 1 || hands[0].hasDevices);
  node.classList.toggle("several", clip.players > 1);
  // On a narrow screen, two views go one above the other if few controls need the room.
  node.classList.toggle("pair", clip.views === 2 && clip.channels.length <= FEW_CURVES);
  const watching = monitors.map((_, view) => onView(tracks.flat(), view));
  const show = (t, pictures, boxes) => {
    node.style.setProperty("--ratio", pictures[0].width / pictures[0].height);
    monitors.forEach((own, view) =>
      own.show(t, pictures[view], boxes?.[view] ?? [], watching[view].some((track) => track.doubtful[t])));
    [...hands, ...timelines].forEach((part) => part.show(t));
  };
  return { node, show };
}

const loadPicture = (src) => new Promise((resolve, reject) => {
  const onerror = () => reject(new Error("The browser could not decode this frame."));
  const picture = Object.assign(new Image(), { src, onload: () => resolve(picture), onerror });
});

// A player with no clip yet. `above` and `below` are nodes of the page that uses it.
function emptyPlayer(above, below) {
  let clip, shown, wanted, playing, drawing;
  const play = button("play", "Play or pause (space)", "Play");
  const back = button("back", "Previous frame (left arrow)", "‹");
  const next = button("next", "Next frame (right arrow)", "›");
  const slider = html("input", { id: "seek", type: "range", min: 0, "aria-label": "Frame" });
  const [position, holder] = [html("output", { id: "position" }), html("div")];
  const transport = html("div", { class: "transport" }, play, back, next, slider, position);
  const node = html("div", { id: "player", class: "card" }, above, holder, transport, below);
  const last = () => clip.length - 1;

  async function draw(own, t, still) {
    try {
      const { pictures, boxes } = await own.frameAt(t, still);
      const decoded = await Promise.all(pictures.map(loadPicture));
      if (own !== clip) return;
      shown.show(t, decoded, boxes);
      if (holder.firstChild !== shown.node) holder.replaceChildren(shown.node);
      if (t === wanted) slider.value = t;
      Object.assign(node.dataset, { clip: own.name, frame: t, still });
      position.textContent = `frame ${t} of 0–${last()} · ${(own.start + t / own.fps).toFixed(2)}\u00a0s`;
    } catch (error) {
      if (own !== clip) return;
      pause();
      holder.replaceChildren(html("div", { class: "trouble", role: "alert" }, error.message));
      delete node.dataset.frame;
    }
  }

  // One frame is fetched at a time, and after it the one that is wanted by then.
  async function catchUp() {
    let drawn = [];
    while (clip && [clip, wanted, !playing].some((value, index) => value !== drawn[index])) {
      drawn = [clip, wanted, !playing];
      await draw(...drawn);
    }
    drawing = null;
  }

  function go(frame) {
    wanted = Math.max(0, Math.min(frame, last()));
    return (drawing ??= catchUp());
  }

  function pause() {
    playing = null;
    play.textContent = "Play";
  }

  function seek(frame) {
    pause();
    if (clip) go(frame);
  }

  async function start() {
    const run = (playing = {});
    play.textContent = "Pause";
    await go(wanted === last() ? 0 : wanted);
    let since = performance.now();
    while (playing === run && wanted < last()) {
      await new Promise(requestAnimationFrame);
      const due = Math.floor(((performance.now() - since) * clip?.fps) / 1000);
      if (playing !== run || !due) continue;
      since = due > MAX_SKIP ? performance.now() : since + (1000 * due) / clip.fps;
      await go(wanted + Math.min(due, MAX_SKIP));
    }
    if (playing === run) seek(wanted);
  }

  function open(own, frame = 0) {
    [clip, shown] = [own, stage(own, seek)];
    slider.max = last();
    transport.hidden = false;
    seek(frame);
  }

  // Let go of the clip, and dim it until the next one shows.
  function wait() {
    clip = null;
    pause();
    delete node.dataset.clip;
    delete node.dataset.frame;
  }

  // Show these nodes in the place of a clip.
  function say(...content) {
    wait();
    transport.hidden = true;
    holder.replaceChildren(html("div", { class: "trouble" }, ...content));
  }

  function inSight() {
    const { top, bottom, height } = node.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0) >= IN_SIGHT * Math.min(height, innerHeight);
  }

  const toggle = () => (playing ? seek(wanted) : start());
  const keys = {
    " ": (event) => event.repeat || toggle(),
    ArrowLeft: (event) => seek(wanted - (event.shiftKey ? 10 : 1)),
    ArrowRight: (event) => seek(wanted + (event.shiftKey ? 10 : 1)),
    Home: () => seek(0),
    End: () => seek(last()),
  };
  play.onclick = () => clip && toggle();
  back.onclick = () => seek(wanted - 1);
  next.onclick = () => seek(wanted + 1);
  slider.oninput = () => seek(+slider.value);
  // Space never presses the button that was clicked last. Enter does.
  const isSpaceOnControl = (event) => event.key === " " && event.target.matches("button, [type=range]");
  document.addEventListener("keyup", (event) => {
    if (isSpaceOnControl(event) && !isTaken(event)) event.preventDefault();
  });
  document.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || isTaken(event)) return;
    if (!transport.hidden && inSight()) {
      event.preventDefault();
      if (clip) keys[event.key](event);
    } else if (isSpaceOnControl(event)) {
      event.preventDefault();
      scrollBy(0, (event.shiftKey ? -0.875 : 0.875) * innerHeight);
    }
  });
  return { node, open, wait, say, inSight, frame: () => (clip ? wanted : 0) };
}

// The player of a report, whose clips bring their pictures with them.
function player(clips) {
  const tabs = clips.map((clip) => html("button", { class: "tab" },
    html("img", { src: clip.frames[0].pictures[0], alt: "" }),
    html("span", {}, html("b", {}, clip.map ?? "unknown map"), `at ${clock(clip.start)}`)));
  const caption = html("p", { class: "note" });
  const masks = masksButton();
  const screen = emptyPlayer(html("div", { class: "tabs" }, tabs), html("div", { class: "caption" }, caption, masks));
  let clip;

  function choose(index, frame) {
    clip = clips[index];
    masks.hidden = !clip.masked;
    tabs.forEach((tab, other) => tab.setAttribute("aria-pressed", other === index));
    caption.replaceChildren([clip.game, clip.map, clip.name].filter(Boolean).join(" · "));
    if (clip.cutShort) {
      caption.prepend(html("b", { class: "cut" },
        `Only its first ${count(clip.length)} frames fit this page. playshard view plays all. `));
    }
    const { frames } = clip;
    screen.open({ ...clip, frameAt: (t) => frames[t] }, frame);
  }

  tabs.forEach((tab, index) => { tab.onclick = () => choose(index); });
  const last = lastPlace("player", () => ({ name: clip.name, start: clip.start, frame: screen.frame() }));
  const index = clips.findIndex(({ name, start }) => name === last.name && start === last.start);
  if (index < 0) choose(0);
  else choose(index, last.frame);
  return screen.node;
}
