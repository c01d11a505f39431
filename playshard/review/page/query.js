// The form above the list. Its fields are kept in the page's address, and so outlast a reload.

const MENUS = { map: "maps", split: "splits", player: "players", recording: "recordings", reason: "reasons" };
// What each is sorted by, and after a minus that it begins with the highest.
const SORTS = {
  "-doubt": "Doubtful first", confidence: "Least sure first", "-painted": "Most painted first",
  "-unmeasured": "Timing unmeasured first", time: "By recording and time", map: "By map",
  split: "By split", player: "By player", "-frames": "Longest first",
};
const PLAIN_SORTS = ["time", "map", "split", "player", "-frames"];
// After a key in a field, the list waits this many milliseconds for the next.
const TYPING = 150;

function offer(select, options) {
  const chosen = select.value;
  const same = JSON.stringify(options);
  if (select.dataset.options === same) return;  // An open menu would close.
  select.dataset.options = same;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  if (chosen) set(select, chosen);
}

function set(field, value) {
  if (field.options && ![...field.options].some((option) => option.value === value)) {
    field.add(new Option(value, value));
  }
  field.value = value;
}

export function queryForm(isPrivate, onChange) {
  const field = (tag, name, label, more) => html(tag, { name, "aria-label": label, ...more });
  const limit = (name, label) => field("input", name, label, { type: "number", step: "any", placeholder: label });
  const reverse = button("reverse", "Reverse the order", "⇅");
  const form = html("form", { id: "query", autocomplete: "off" },
    field("input", "search", "Search", { type: "search", placeholder: "Search a key, recording, map, player or time" }),
    field("select", "show", "Show"), field("select", "sort", "Order"), reverse,
    Object.keys(MENUS).map((name) => field("select", name, name)),
    field("select", "score", "Score"), limit("lowest", "from"), limit("highest", "to"));
  const fields = form.elements;
  const isReversed = () => reverse.getAttribute("aria-pressed") === "true";
  const filled = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

  function update({ menus, scores }) {
    for (const [name, plural] of Object.entries(MENUS)) {
      const { values, count: all } = menus[name] ?? { values: [], count: 0 };
      const title = all > values.length ? `All ${count(all)} ${plural} (search for more)` : `All ${plural}`;
      offer(fields[name], [["", title], ...values.map((value) => [value, value])]);
    }
    offer(fields.score, [["", "Any score"], ...scores.map((name) => [name, name])]);
    const others = scores.filter((name) => !["confidence", "painted"].includes(name));
    offer(fields.sort, [...Object.entries(SORTS), ...others.map((name) => [`-${name}`, `Highest ${name}`])]);
  }

  // What the server is asked for.
  function query() {
    fields.reason.hidden = fields.reason.disabled = fields.show.value !== "left out";
    fields.lowest.disabled = fields.highest.disabled = !fields.score.value;
    [...Object.keys(MENUS), "score"].forEach((name) => fields[name].classList.toggle("set", fields[name].value));
    const { sort, ...rest } = filled();
    const kept = new URLSearchParams({ ...filled(), ...(isReversed() && { reversed: "yes" }) });
    history.replaceState(null, "", `?${kept}`);
    return { ...rest, sort: sort.replace(/^-/, ""), descending: sort.startsWith("-") !== isReversed() };
  }

  // Empty the form, and fill these fields.
  function choose({ reversed, ...values }) {
    form.reset();
    reverse.setAttribute("aria-pressed", Boolean(reversed));
    for (const own of form.querySelectorAll("[name]")) {
      if (values[own.name]) set(own, values[own.name]);
    }
  }

  let timer, clicked;
  form.oninput = ({ target }) => {
    if (target === fields.show) {
      // What a dataset leaves out has no scores, and each list has reasons of its own.
      fields.score.value = "";
      if (target.value === "left out" && !PLAIN_SORTS.includes(fields.sort.value)) fields.sort.value = "-frames";
    }
    // After a choice with the mouse, keys are the player's again.
    if (target === clicked && target.options) target.blur();
    clearTimeout(timer);
    timer = setTimeout(onChange, target.options ? 0 : TYPING);
  };
  form.onpointerdown = ({ target }) => { clicked = target; };
  form.onkeydown = (event) => {
    clicked = null;
    if (["Enter", "Escape"].includes(event.key) && event.target.matches("input")) {
      event.preventDefault();
      event.target.blur();
    }
  };
  reverse.onclick = () => {
    reverse.setAttribute("aria-pressed", !isReversed());
    onChange();
  };
  offer(fields.show, [["clips", "Clips"], ...(isPrivate ? [] : [["excluded", "Excluded"]]), ["left out", "Left out"]]);
  update({ menus: {}, scores: [] });
  choose(Object.fromEntries(new URLSearchParams(location.search)));
  return { node: form, query, update, choose, focus: () => fields.search.select() };
}
