// The review of a study: its screens and phrases, the totals, and saving.
import { ask, send } from "./server.js";
import { makePreview } from "./study_preview.js";

// Phrases are listed this many at a time.
const LISTED = 200;

const byId = (id) => document.getElementById(id);
const study = await ask("study");
const { screens, keep, private: painted } = study.choices;
const words = new Set(study.choices.words);
const choices = () => ({ screens, keep, private: painted, words: [...words] });
const preview = makePreview(study.size, choices, changed, complain);
let listed = LISTED;

function say(...content) {
  byId("said").className = "";
  byId("said").replaceChildren(...content);
}

function complain(error) {
  say(error.message);
  byId("said").className = "problem";
}

const isKept = (name) => screens[name]?.keep ?? true;
const onKeptScreens = (shares) =>
  sum(Object.entries(shares).map(([name, share]) => (isKept(name) ? share : 0)));

function showTotals() {
  const kept = study.screens.filter((screen) => isKept(screen.name));
  const left = study.phrases.filter((_, place) => !words.has(place)).map((phrase) => phrase.painted);
  const paint = sum([...left, study.otherPaint].map(onKeptScreens));
  const all = sum(kept.map((screen) => screen.share));
  const frames = sum(kept.map((screen) => screen.share * screen.keptShare));
  byId("totals").value =
    `About ${percent(frames)} of frames kept, and up to ${percent(all && paint / all)} painted as text`;
}

function changed(moment) {
  byId("save").className = "due";
  say();
  showTotals();
  preview.show(moment);
}

// Pictures are fetched as they come into sight, since each costs a seek in a video.
const fetches = new WeakMap();
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    fetches.get(target)().then((answer) => { target.src = answer.picture; }, complain);
  }
}, { rootMargin: "200px" });

function picture(address, parameters) {
  const image = html("img", { alt: "" });
  fetches.set(image, () => ask(address, parameters));
  watcher.observe(image);
  return image;
}

function exampleButton({ view, frame, seconds }) {
  const node = html("button", { type: "button" }, picture("frame", { view, frame }), clock(seconds));
  node.onclick = () => preview.show({ view, frame });
  return node;
}

function screenCard(screen) {
  const choice = screens[screen.name];
  const name = html("input", { class: "name", "aria-label": `The name of ${screen.name}` });
  const toggle = html("input", { type: "checkbox", role: "switch", "aria-label": `Keep ${screen.name}` });
  const fate = html("small");
  const card = html("div", { class: "card", "data-screen": screen.name },
    html("div", {}, name, choice && html("label", {}, toggle, " Keep")),
    html("div", { class: "frames" }, screen.examples.map(exampleButton)),
    fate,
    !choice && html("small", {}, "These screens were not learned. Running study again adds more."));
  const showFate = () => {
    card.classList.toggle("off", !isKept(screen.name));
    fate.textContent = `${percent(screen.share)} of frames: ${isKept(screen.name) ? screen.ifKept : "left out"}`;
  };
  name.value = choice?.name ?? screen.name;
  name.disabled = !choice || screen.name === "play";
  name.onchange = () => {
    name.value = choice.name = name.value.trim().replace(/\s+/g, "_") || screen.name;
    changed();
  };
  toggle.checked = isKept(screen.name);
  toggle.onchange = () => {
    choice.keep = toggle.checked;
    showFate();
    changed(screen.examples[0]);
  };
  showFate();
  return card;
}

function phraseRow(place) {
  const phrase = study.phrases[place];
  const tick = html("input", { type: "checkbox" });
  tick.checked = words.has(place);
  tick.onfocus = () => tick.matches(":focus-visible") && preview.show(phrase.example);
  tick.onchange = () => {
    words[tick.checked ? "add" : "delete"](place);
    changed(phrase.example);
  };
  const share = sum(Object.values(phrase.painted));
  return html("label", { class: "phrase" },
    tick,
    phrase.example ? picture("crop", { phrase: place }) : html("small", {}, "not in these recordings"),
    html("span", {},
      html("span", { class: "text" }, phrase.text),
      phrase.suggested && html("i", { class: "good", title: "It stands in one place for several players and recordings." }, "suggested"),
      phrase.likeName && html("i", { class: "unsure", title: "It moves, changes or is spelt as names are." }, "may be a name")),
    html("output", { title: "Of the picture, if it is painted" }, share < 0.0001 ? "<0.01%" : `${(100 * share).toFixed(2)}%`));
}

// The places of the phrases that the search finds.
function found() {
  const wanted = byId("search").value.trim().toLowerCase(), half = Math.max(wanted.length >> 1, 4);
  // Half of one word will do, so that a name is found where it was misread or cut off.
  const pieces = wanted.includes(" ") ? [wanted] : [wanted.slice(0, half), wanted.slice(-half)];
  return [...study.phrases.keys()].filter((place) =>
    pieces.some((piece) => study.phrases[place].text.toLowerCase().includes(piece)));
}

function showPhrases() {
  const places = found();
  byId("phrases").replaceChildren(...places.slice(0, listed).map(phraseRow));
  if (!places.length) byId("phrases").append(html("p", { class: "note" }, "There is none."));
  byId("more").hidden = places.length <= listed;
  byId("more").textContent = `Show more of the ${count(places.length)}`;
}

function tickAll(places, isOwn) {
  for (const place of places) words[isOwn ? "add" : "delete"](place);
  for (const [row, place] of found().slice(0, listed).entries()) {
    byId("phrases").children[row].control.checked = words.has(place);
  }
  changed();
}

async function save() {
  document.activeElement.dispatchEvent(new Event("change"));
  try {
    await send("save", choices());
    byId("save").className = "";
    say("Saved. Build with ", html("code", {}, study.build));
  } catch (error) {
    complain(error);
  }
}

const suggested = [...study.phrases.keys()].filter((place) => study.phrases[place].suggested);
byId("tick-suggested").hidden = !suggested.length;
byId("tick-suggested").onclick = () => tickAll(suggested, true);
byId("tick-shown").onclick = () =>
  tickAll(found().slice(0, listed).filter((place) => !study.phrases[place].likeName), true);
byId("untick-shown").onclick = () => tickAll(found(), false);
byId("search").oninput = showPhrases;
byId("more").onclick = () => {
  listed += LISTED;
  showPhrases();
};
byId("save").onclick = save;
document.onkeydown = (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s") {
    event.preventDefault();
    save();
  }
};
window.onbeforeunload = (event) => {
  if (byId("save").className) event.preventDefault();
};

document.body.style.setProperty("--ratio", study.size[0] / study.size[1]);
document.querySelector("h1").textContent = study.game ? `${study.game}: ${study.path}` : study.path;
byId("screens").append(...study.screens.map(screenCard));
showPhrases();
showTotals();
preview.show(study.screens[0].examples[0]);
