// The player. A frame's pictures and its actions change in one step, once the pictures are decoded.

// More curves than this no longer fit beside the picture.
const MAX_CURVES = 8;

function curve(track) {
  const y = (value) => (38 - 36 * shareOf(track, value)).toFixed(1);
  const steps = track.values.map((value, t) => `V${y(value)}H${t + 1}`).join("");
  const doubts = track.doubtful.map((low, t) => (low ? `M${t} 0h1v40h-1z` : "")).join("");
  const box = { viewBox: `0 0 ${track.values.length} 40`, preserveAspectRatio: "none" };
  return html("div", { class: "curve", style: `--colour:${track.colour}` },
    svg("svg", box,
      svg("path", { class: "doubt", d: doubts }),
      svg("path", { class: "area", d: `M0 ${y(0)}${steps}V${y(0)}z` }),
      svg("path", { class: "line", d: `M0 ${y(track.values[0])}${steps}` })),
    html("span", {}, track.name));
}

function curves(tracks, seek) {
  const length = tracks[0].values.length;
  // Sticks, pedals and the mouse come first, then the buttons that change most.
  const interest = ({ used, kind, values }) =>
    (used && kind !== "button" ? length : sum(values.map((value, t) => value !== values[t - 1])));
  const busiest = [...tracks].sort((a, b) => interest(b) - interest(a)).slice(0, MAX_CURVES);
  const telling = tracks.filter((track) =>
    busiest.includes(track) && (track.used || tracks.length <= MAX_CURVES));
  const head = html("i", { class: "head" });
  const node = html("div", { class: "curves" }, telling.map(curve), head);
  node.onpointerdown = node.onpointermove = (event) => {
    const { left, width } = node.getBoundingClientRect();
    if (event.buttons) seek(Math.floor((length * (event.clientX - left)) / width));
  };
  return { node, show: (t) => { head.style.left = `${(100 * (t + 0.5)) / length}%`; } };
}

// The pictures and controls of one clip.
function stage(clip, seek) {
  const tracks = tracksOf(clip);
  const state = columns(clip, clip.state, clip.stateNames.length);
  const screens = clip.frames[0].map(() => html("canvas", { role: "img", "aria-label": "Frame" }));
  const flags = screens.map(() => html("b", { class: "flag", hidden: "" }, "low confidence"));
  const parts = tracks.map((own, player) =>
    [controls(own, clip.stateNames, state[player]), ...(own.length ? [curves(own, seek)] : [])]);
  const watching = (view) => [...tracks.keys()]
    .filter((player) => Math.min(player, screens.length - 1) === view);
  const seats = screens.map((screen, view) => html("div", { class: "seat" },
    html("div", { class: "screen" }, screen, html("span", {}, seat(view)), flags[view]),
    html("div", { class: "panels" }, watching(view).flatMap((player) => [
      watching(view).length > 1 && html("h3", {}, seat(player)),
      ...parts[player].map((part) => part.node),
    ]))));
  const show = (t, pictures) => {
    screens.forEach((screen, view) => {
      Object.assign(screen, { width: pictures[view].width, height: pictures[view].height });
      screen.getContext("2d").drawImage(pictures[view], 0, 0);
      const doubtful = (player) => tracks[player].some((track) => track.doubtful[t]);
      flags[view].hidden = !watching(view).some(doubtful);
    });
    parts.flat().forEach((part) => part.show(t));
  };
  return { node: html("div", { class: seats.length > 1 ? "stage" : "stage single" }, seats), show };
}

const loadPicture = (src) => new Promise((resolve) => {
  const picture = Object.assign(new Image(), { src, onload: () => resolve(picture) });
});

function player(clips) {
  let clip, shown, wanted, timer;
  let request = 0;
  const button = (id, label, text) => html("button", { id, "aria-label": label, title: label }, text);
  const play = button("play", "Play or pause (space)", "Play");
  const back = button("back", "Previous frame (left arrow)", "‹");
  const next = button("next", "Next frame (right arrow)", "›");
  const slider = html("input", { id: "seek", type: "range", min: 0, "aria-label": "Frame" });
  const [position, caption] = [html("output", { id: "position" }), html("p", { class: "note" })];
  const holder = html("div");
  const tabs = clips.map((own) => html("button", { class: "tab" },
    html("img", { src: own.frames[0][0], alt: "" }),
    html("span", {}, html("b", {}, own.map ?? "unknown map"), `at ${duration(own.start)}`)));
  const node = html("div", { id: "player", class: "card" },
    html("div", { class: "tabs" }, tabs), holder,
    html("div", { class: "transport" }, play, back, next, slider, position), caption);

  async function go(frame) {
    const t = (wanted = Math.max(0, Math.min(frame, clip.frames.length - 1)));
    const mine = ++request;
    const pictures = await Promise.all(clip.frames[t].map(loadPicture));
    if (mine !== request) return;
    shown.show(t, pictures);
    slider.value = node.dataset.frame = t;
    node.dataset.clip = clip.name;
    position.textContent = `frame ${t} · ${(clip.start + t / clip.fps).toFixed(2)} s`;
  }

  function pause() {
    cancelAnimationFrame(timer);
    timer = null;
    play.textContent = "Play";
  }

  function start() {
    const [first, began] = [wanted, performance.now()];
    const tick = () => {
      const passed = Math.floor(((performance.now() - began) * clip.fps) / 1000);
      const due = (first + passed) % clip.frames.length;
      // A slow machine skips frames, but first shows the one that it is decoding.
      if (due !== wanted && +node.dataset.frame === wanted) go(due);
      timer = requestAnimationFrame(tick);
    };
    play.textContent = "Pause";
    tick();
  }

  function seek(frame) {
    pause();
    go(frame);
  }

  function open(index) {
    clip = clips[index];
    shown = stage(clip, seek);
    holder.replaceChildren(shown.node);
    tabs.forEach((tab, other) => tab.setAttribute("aria-pressed", other === index));
    slider.max = clip.frames.length - 1;
    caption.textContent = [clip.game, clip.map, clip.name].filter(Boolean).join(" · ");
    seek(0);
  }

  tabs.forEach((tab, index) => { tab.onclick = () => open(index); });
  play.onclick = () => (timer ? pause() : start());
  back.onclick = () => seek(wanted - 1);
  next.onclick = () => seek(wanted + 1);
  slider.oninput = () => seek(+slider.value);
  document.addEventListener("keydown", (event) => {
    const target = { ArrowLeft: back, ArrowRight: next, " ": play }[event.key];
    // Space on a button already presses that button.
    const taken = event.key === " " && event.target instanceof HTMLButtonElement;
    if (!target || taken || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    target.click();
  });
  open(0);
  return node;
}
