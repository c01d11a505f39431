// The viewer: the list beside the report's player, excluding and undoing, and the other sections.

import { clipList, titleOf } from "./list.js";
import { ask, remoteClip } from "./server.js";

// Milliseconds between two questions for the sections that are being made.
const POLL = 1000;

const about = await ask("about");
const words = (...content) => html("p", {}, ...content);
const command = (text) => html("code", {}, text);
const key = (name) => html("kbd", {}, name);

// The chosen row, and the list's last page.
let row, page, edition;
let [excluded, changes] = [new Set(), Promise.resolve()];
const undoable = [];

const [title, said] = [html("div"), html("p", { id: "said", class: "note", role: "status" })];
const masks = masksButton();
const exclude = button("exclude", "Exclude this clip (X), or undo that (U)");
const [earlier, later] = [button("earlier", "Previous clip (K)", "↑"), button("later", "Next clip (J)", "↓")];
const screen = emptyPlayer(html("div", { id: "about" }, title, masks, exclude, earlier, later), said);
const list = clipList(about.private, watch, showPage);
// The frame at which a clip is to open after a reload, and how far down the page was.
let resumed = lastPlace("player", () => ({ key: row?.key, frame: screen.frame(), ...resumed }));
const { top: scrolled } = lastPlace("page", () => ({ top: scrollY }));

function dialog(content, ...choices) {
  const node = html("dialog", { class: "card" }, html("form", { method: "dialog" }, content,
    html("menu", {}, choices.map((choice) => html("button", { value: choice }, choice)))));
  document.body.appendChild(node).showModal();
  return new Promise((resolve) => {
    node.onclose = () => {
      node.remove();
      resolve(node.returnValue);
    };
  });
}

const ruleOf = ({ reason, note }) => [note, about.rules[reason]].filter(Boolean).join(" ");

function describe() {
  const isExcluded = excluded.has(row?.key) || Boolean(row?.exclusion);
  // The list may have been fetched again since the row was chosen.
  const { mark } = page.rows.find((one) => one.recording === row?.recording) ?? row ?? {};
  screen.node.classList.toggle("excluded", isExcluded);
  exclude.hidden = !row?.exclusion && (!row?.version || Boolean(row.reason));
  exclude.replaceChildren(...(isExcluded ? ["Undo ", key("U")] : ["Exclude ", key("X")]));
  if (row?.exclusion) {
    said.replaceChildren();
  } else if (isExcluded) {
    said.replaceChildren(html("b", {}, "Excluded. "),
      "From now on load and export skip it. You can undo this until a build or publish removes it from its shard.");
  } else if (row?.reason && row.version) {
    said.replaceChildren(html("b", {}, `Left out: ${row.reason}. `), ruleOf(row),
      ...(row.keep ? [" To bring back this stretch alone:", command(row.keep)] : []));
  } else if (mark) {
    said.replaceChildren(html("b", {}, `${mark.wrong ? mark.verdict : "This recording's log is doubtful"}. `),
      html("a", { href: "#alignment" }, "See why, and what to do."));
  } else {
    said.replaceChildren(html("span", { class: "keys" },
      key("Space"), " plays · ", key("←"), " ", key("→"), " step · ", key("Home"), " ", key("End"),
      " first and last frame · ", key("J"), " ", key("K"), " next and previous clip · ", key("/"), " searches"));
  }
}

function heading() {
  const recording = html("button", { class: "link", title: "List this recording's clips" }, row.recording);
  recording.onclick = () => list.only({ recording: row.recording, sort: "time" });
  const facts = [row.map && row.game, row.split, row.labels && `${row.labels} labels`, row.delay && `delay ${row.delay}`];
  const players = row.players?.length ? ` · ${row.players.join(", ")}` : "";
  return [
    words(html("b", {}, titleOf(row)), " ", html("small", {}, facts.filter(Boolean).join(" · "))),
    // In a dataset, a key is the recording's name and a number.
    html("p", { class: "note" }, row.recording && recording,
      row.version && !about.private && row.key.slice(row.recording.length), players),
  ];
}

function withoutFrames({ reason, note, frames, recording, exclusion, start }) {
  if (exclusion) {
    return [
      html("h3", {}, `This ${start === null ? "recording" : "clip"} is excluded, and removed from the shards`),
      words("Undo that, and the next build with its recording brings it back."),
    ];
  }
  return [
    reason && html("h3", {}, frames ? `${counted(frames, "frame")} left out: ${reason}` : `Left out: ${reason}`),
    words(note ?? about.rules[reason] ?? ""),
    !about.private && recording && html("p", { class: "note" }, "A dataset does not hold these frames. " +
      `To watch them, run playshard view on its recordings, and search "Left out" and "Clips" for ${recording}.`),
  ];
}

async function watch(chosen, byClick) {
  [row, masks.hidden] = [chosen, true];
  title.replaceChildren(...(row ? heading() : []));
  describe();
  if (byClick) screen.node.scrollIntoView({ block: "nearest" });
  if (!row) return screen.say(html("p", { class: "note" }, "No clip is chosen."));
  if (row.key !== resumed?.key) resumed = null;
  if (!row.version) return screen.say(withoutFrames(row));
  screen.wait();
  const clip = await remoteClip(row.key).catch((error) => error);
  if (row !== chosen) return;
  if (clip instanceof Error) {
    screen.say(html("p", { class: "problem", role: "alert" }, clip.message));
    return list.refresh();  // It may have been replaced.
  }
  row.version = clip.version;
  masks.hidden = !clip.masked;
  screen.open(clip, resumed?.frame);
  resumed = null;
}

// Changes are made in the order of the keys, and the page shows one only once it is stored.
function change(address, target, onStored) {
  changes = changes.then(async () => {
    const own = target();
    if (!own) return;
    said.replaceChildren("Storing the change…");
    try {
      list.setExcluded(await ask(address, { key: own.exclusion ?? own.key, version: own.version }, "POST"));
      onStored(own);
    } catch (error) {
      said.replaceChildren(html("b", { role: "alert" }, "Nothing was changed. "), error.message);
      said.scrollIntoView({ block: "nearest" });
    }
  });
}

function excludeChosen() {
  const own = row;
  if (exclude.hidden || own.exclusion) return;
  if (about.private) explainExcluding(own);
  else change("exclude", () => !excluded.has(own.key) && own, () => undoable.push(own));
}

// Of the chosen clip if that is excluded, and else of the last one that was.
function undo() {
  const own = row;
  if (own?.exclusion) return readmit(own);
  const target = () => [...undoable, own].findLast((one) => excluded.has(one?.key));
  change("undo", target, (undone) => { if (undone.key !== row?.key) list.choose(undone); });
}

async function readmit(own) {
  const answer = await dialog([
    html("h3", {}, "Let the next build bring it back?"),
    words(`The dataset no longer holds its frames. Afterwards, build with its recording, ${own.recording}:`),
    command(about.rebuild),
    excluded.size && words(`Undoing also removes from the shards what still waits there: ${counted(excluded.size, "excluded clip")}.`),
  ], "Cancel", "Undo");
  if (answer === "Undo") change("readmit", () => own, list.again);
}

function explainExcluding({ key: clip, start }) {
  dialog([
    html("h3", {}, "Clips are excluded from a dataset"),
    words("Recordings stay as they are. Build a dataset and exclude the clip there, and its later builds leave it out:"),
    command(about.build), command("playshard view dataset"),
    // Not by this clip's key: at a dataset's own rate or clip length, that is other footage.
    words(`There, search for "${clip.split("_")[0]} ${clock(start)}", and press X.`),
  ], "Close");
}

async function removeExcluded({ target }) {
  const answer = await dialog([
    html("h3", {}, `Remove ${counted(excluded.size, "excluded clip")} from the shards?`),
    words("Their shards are written again, which can take minutes. After that, undoing takes a build with their recordings."),
  ], "Cancel", "Remove");
  if (answer !== "Remove") return;
  Object.assign(target, { disabled: true, textContent: "Removing…" });
  await changes;
  ask("remove", {}, "POST").then(() => location.reload(), (error) => {
    showNotice();
    list.notice.append(html("p", { class: "problem", role: "alert" }, error.message));
  });
}

function showNotice() {
  const { read, waiting, unscanned, locked } = page;
  const remove = Object.assign(html("button", { id: "remove" }, "Remove from the shards now"), { onclick: removeExcluded });
  const parts = [
    Number.isInteger(read) && words(`Listing recordings: ${count(read)} so far.`),
    waiting && words(`${counted(waiting, "recording")} still to be cut. Those that the list shows come first.`),
    about.private && words("These are the clips that a default build of each recording would make."),
    unscanned && words(`Not scanned yet, and so unfiltered and with no delay measured: ${counted(unscanned, "recording")}. ` +
      "Run this, and reload:", command(about.scan)),
    locked && words(`Clips cannot be excluded here. ${locked}`),
    excluded.size && words(`Excluded, and still in the shards: ${counted(excluded.size, "clip")}. ` +
      "Other programs find such clips there until the viewer is closed, which removes them."),
    excluded.size && !locked && remove,
  ].filter(Boolean);
  list.notice.replaceChildren(...parts);
  list.notice.hidden = !parts.length;
}

function showPage(answer) {
  // A command has changed the data, and so every figure on the page.
  edition ??= answer.edition;
  if (answer.edition && answer.edition !== edition) location.reload();
  [page, excluded] = [answer, new Set(answer.excluded)];
  showNotice();
  describe();
}

async function showSections() {
  const header = document.querySelector("header");
  header.replaceChildren(html("p", { class: "note" }, "Measuring alignment, hours and actions…"));
  try {
    let made;
    while (!(made = await ask("sections"))) await new Promise((resolve) => { setTimeout(resolve, POLL); });
    header.replaceChildren();
    document.getElementById("data").textContent = JSON.stringify({ ...made, clips: [] });
  } catch (error) {
    header.replaceChildren(html("p", { class: "warning" }, `The report's other sections are missing. ${error.message}`));
    return;
  }
  document.body.appendChild(html("script", { src: "page/sections.js" })).onload = () => {
    document.getElementById("watch").remove();
    document.getElementById("top").append(header.querySelector(".badge"));
    for (const link of document.querySelectorAll("[data-recording]")) {
      link.onclick = () => {
        list.only({ recording: link.dataset.recording, sort: "time" });
        scrollTo(0, 0);
      };
    }
    if (scrolled && !isTouched) scrollTo(0, scrolled);
    list.refresh();  // It has the verdicts by now, and recordings may have been scanned.
  };
}

// The page scrolls back to its place only if the user has not begun to work elsewhere.
let isTouched = false;
for (const name of ["keydown", "pointerdown", "wheel"]) addEventListener(name, () => { isTouched = true; }, { passive: true });
exclude.onclick = () => (excluded.has(row.key) || row.exclusion ? undo() : excludeChosen());
earlier.onclick = () => list.step(-1);
later.onclick = () => list.step(1);
document.addEventListener("keydown", (event) => {
  const inList = event.target.matches(".row");
  const act = new Map([
    ["j", later.onclick], ["k", earlier.onclick], ["/", list.search],
    ["arrowdown", inList && later.onclick], ["arrowup", inList && earlier.onclick],
    // Nothing changes by a held key, or to a clip that is out of sight.
    ...(event.repeat || !screen.inSight() ? [] : [["x", excludeChosen], ["u", undo]]),
  ]).get(keyOf(event));
  if (!act || isTaken(event)) return;
  event.preventDefault();
  act();
});

const shortPath = about.path.split(/[\\/]/).filter(Boolean).slice(-2).join("/");
document.title = `${shortPath} · playshard`;
fill(document.querySelector("h1"), { title: about.path }, [shortPath]);
fill(document.getElementById("top"), {}, [about.private && html("p", { class: "banner", role: "alert" },
  html("b", {}, "Private"), html("span", {}, ": recordings, with any names on screen"))]);
screen.say();
document.getElementById("review").append(list.node, screen.node);
list.loaded.then(showSections);
