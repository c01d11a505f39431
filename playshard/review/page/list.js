// The list of clips: one page of it at a time, and the row that is chosen.

import { queryForm } from "./query.js";
import { ask } from "./server.js";

// While recordings are being cut, the list is fetched again after this many milliseconds.
const POLL = 700;
// Confidence from which on a clip's labels are not worth a remark.
const SURE = 0.995;

export const titleOf = (row) => row.map ?? row.game ?? (row.start === null ? row.recording : null) ?? "unknown map";

// Why a clip is doubtful, or left out.
function chips({ reason, scores, delay, labels, version, exclusion, mark }, isExcluded) {
  const chip = (tone, text) => html("i", { class: `chip ${tone}` }, text);
  return [
    isExcluded && chip("bad", "excluded"),
    exclusion && chip("bad", "excluded and removed"),
    reason ? chip("bad", reason) : !version && !exclusion && chip("", "not cut yet"),
    mark && (mark.wrong ? chip("bad", mark.verdict) : chip("unsure", "doubtful log")),
    scores.confidence < SURE && chip("unsure", `${Math.floor(100 * scores.confidence)}% sure`),
    delay === "unknown" && chip("unsure", "timing unmeasured"),
    labels === "model" && chip("unsure", "model-labelled"),
    scores.painted > 0 && chip("", `${percent(scores.painted)} painted`),
  ];
}

// `onChoose` gets a row, or nothing if the list is empty. `onPage` gets each answer of the server.
export function clipList(isPrivate, onChoose, onPage) {
  let page, asked, chosen, timer;
  let request = 0;
  // Where the list is to open, until a row is chosen: at the row that was chosen before a reload.
  let sought = lastPlace("list", () => sought ?? { row: chosen, page: page?.page });
  const form = queryForm(isPrivate, () => load(0, 0));
  const rows = html("div", { id: "rows" });
  const found = html("output", { id: "found" });
  const turns = [
    ["first", "«", () => load(0, 0)], ["previous", "‹", () => load(page.page - 1, 0)],
    ["following", "›", () => load(page.page + 1, 0)], ["last", "»", () => load(page.pages - 1, -1)],
  ].map(([name, sign, onclick]) => Object.assign(button(`${name}-page`, `The ${name} page`, sign), { onclick }));
  const notice = html("div", { id: "notice", hidden: "" });
  const node = html("div", { id: "finder", class: "card" }, form.node, rows,
    html("div", { class: "pages" }, turns.slice(0, 2), found, turns.slice(2)), notice);

  function rowNode(row) {
    const isExcluded = page.excluded?.includes(row.key) ?? false;
    const place = row.start !== null && `at ${clock(row.start)}`;
    const own = html("button", { class: "row", "data-key": row.key },
      html("span", {}, html("b", {}, titleOf(row)),
        html("output", {}, [row.split, row.frames && counted(row.frames, "frame")].filter(Boolean).join(" · "))),
      html("span", {}, html("small", {}, row.recording), html("output", {}, place)),
      html("span", { class: "chips" }, chips(row, isExcluded)),
      html("span", { class: "scores" }, Object.entries(row.scores).map(([name, value]) =>
        html("small", { class: [asked.sort, asked.score].includes(name) ? "asked" : "" }, `${name} ${rounded(value)}`))));
    own.classList.toggle("excluded", isExcluded);
    own.onclick = () => choose(row, true);
    return own;
  }

  function draw() {
    const focused = rows.contains(document.activeElement);
    rows.replaceChildren(...page.rows.map(rowNode));
    if (!page.rows.length) {
      const reading = Number.isInteger(page.read);
      rows.append(html("p", { class: "note" }, reading ? "Listing recordings…" : page.all ? "Nothing matches." : "There are none."));
    }
    mark(focused);
  }

  function mark(focus) {
    for (const own of rows.querySelectorAll(".row")) {
      own.setAttribute("aria-current", own.dataset.key === chosen?.key);
      if (focus && own.dataset.key === chosen?.key) own.focus({ preventScroll: true });
    }
  }

  function choose(row, byClick = false) {
    [chosen, sought] = [row, null];
    mark(rows.contains(document.activeElement));
    // Only the list scrolls. On a narrow screen it is out of sight while the keys go through it.
    const [own, frame] = [rows.querySelector("[aria-current=true]"), rows].map((one) => one?.getBoundingClientRect());
    if (own) rows.scrollTop += Math.min(own.top - frame.top, 0) + Math.max(own.bottom - frame.bottom, 0);
    onChoose(row, byClick);
  }

  function show(answer) {
    page = answer;
    form.update(page);
    onPage(page);
    draw();
    const span = `${count(page.first + 1)} to ${count(page.first + page.rows.length)}`;
    found.textContent = page.pages > 1 ? `${span} of ${count(page.total)}` : `${count(page.total)} of ${count(page.all)}`;
    turns.forEach((turn, index) => { turn.disabled = page.page === (index < 2 ? 0 : page.pages - 1); });
  }

  // Once a recording is scanned or changed, its clips may begin elsewhere. This is the nearest.
  function nearest({ recording, start }) {
    const distance = (row) => Math.abs(row.start - start);
    return page.rows.filter((row) => row.recording === recording)
      .sort((first, second) => distance(first) - distance(second))[0];
  }

  const rowLike = (wanted) => wanted && (page.rows.find((row) => row.key === wanted.key) ?? nearest(wanted));

  // Keep the choice, unless its recording has been cut anew or it has nothing to watch yet.
  function follow() {
    const same = rowLike(chosen);
    const isAnew = same && same.version !== chosen.version && (isPrivate || same.key === chosen.key);
    if (isAnew || (!same && !chosen?.version)) choose(same ?? page.rows[0]);
  }

  // `place` is the row to choose, from the end if it is negative. Without it the choice stays.
  async function load(number, place) {
    const [mine, before] = [++request, page?.excluded];
    clearTimeout(timer);
    node.setAttribute("aria-busy", place !== undefined);
    asked = form.query();
    if (place !== undefined) sought = null;
    const answer = await ask("list", { ...asked, page: number, ...(sought?.row && { at: sought.row.key }) }).catch((error) => error);
    if (mine !== request) return;
    node.setAttribute("aria-busy", false);
    if (answer instanceof Error) {
      rows.replaceChildren(html("p", { class: "problem", role: "alert" }, answer.message));
      return;
    }
    // A key may have changed them while the answer was on its way.
    if (page?.excluded !== before) answer.excluded = page.excluded;
    // Drawing the same rows again would swallow a click on one.
    const isSame = JSON.stringify(answer) === JSON.stringify(page) && rows.querySelector(".row");
    if (place !== undefined || !isSame) show(answer);
    if (place !== undefined) choose(page.rows.at(place));
    else if (!sought) follow();
    else if (!page.unsettled) choose(rowLike(sought.row) ?? page.rows[0]);
    if (page.waiting || Number.isInteger(page.read)) timer = setTimeout(refresh, POLL);
  }

  const isBusy = () => node.getAttribute("aria-busy") === "true";
  const refresh = () => isBusy() || load(sought?.page ?? page?.page ?? 0);

  function step(by) {
    if (!page || isBusy()) return;
    const place = page.rows.findIndex((row) => row.key === chosen?.key) + by;
    if (page.rows[place]) choose(page.rows[place]);
    else if (page.page + by >= 0 && page.page + by < page.pages) load(page.page + by, Math.min(by, 0));
  }

  const setExcluded = (excluded) => show({ ...page, excluded });

  function only(values) {
    form.choose(values);
    load(0, 0);
  }

  // Fetch the list again, and choose the row that is then in the place of the chosen one.
  function again() {
    const place = page.rows.findIndex((row) => row.key === chosen?.key);
    load(page.page, place < page.rows.length - 1 ? Math.max(place, 0) : -1);
  }

  // A command or another tab may have changed something meanwhile.
  addEventListener("focus", refresh);
  return { node, notice, loaded: load(sought.page ?? 0), step, choose, refresh, again, setExcluded, only, search: form.focus };
}
