// The page, from top to bottom.

const report = JSON.parse(document.getElementById("data").textContent);
const note = (text) => html("p", { class: "note" }, text);
const section = (id, title, lead, ...content) =>
  html("section", { id }, html("h2", {}, title), note(lead), ...content);
const tone = ({ shift }) => (shift === null ? "unsure" : shift ? "bad" : "good");

function headline({ facts, hours, alignment, painted, unreadable }) {
  const played = ["of play", duration(sum(hours.source.map(([, seconds]) => seconds)))];
  const warning = (text) => html("p", { class: "warning" }, text);
  const estimated = hours.labels.find(([name]) => name === "model");
  return [
    html("a", { class: `badge ${tone(alignment)}`, href: "#alignment" },
      alignment.shift === null ? "Alignment: can't tell" : alignment.verdict),
    html("div", { class: "facts" }, [played, ...facts].map(([caption, value]) =>
      html("p", {}, html("b", {}, count(value)), value === 1 ? caption.replace(/s$/, "") : caption))),
    painted.off && warning("Built with --redact off: names on screen were not painted over."),
    estimated && warning(`${duration(estimated[1])} of the play is model-labelled: ` +
      "a labeller estimated those actions from the video."),
    unreadable && warning(`Could not be read, and missing from this page: ${count(unreadable)} ` +
      `of the ${report.private ? "recordings" : "sampled clips"}.`),
  ];
}

function watch({ clips }) {
  if (!clips.length) return section("watch", "Watch", "No clip came out of this footage.");
  return section("watch", "Watch",
    "Each frame with what the player did next. Step with ← and →. Amber marks low confidence.",
    player(clips));
}

function aligned({ alignment }) {
  return section("alignment", "Alignment",
    "When does the picture respond to a change of action? It should first do so at shift 0.",
    html("div", { class: `card split ${tone(alignment)}` },
      html("div", {},
        html("p", { id: "verdict" }, alignment.verdict), html("p", {}, alignment.why),
        alignment.chance && note(`Measured on ${count(alignment.frames)} frames.`)),
      alignment.chance && alignmentPlot(alignment)));
}

function contents({ hours }) {
  return section("hours", "Hours", "Play time of all the data, not of a sample.",
    html("div", { class: "grid" },
      Object.entries(hours).map(([group, rows]) => timeBars(`by ${group}`, rows))));
}

function omitted({ leftOut, leftOutNotes, kept }) {
  const total = kept + sum(leftOut.map((row) => row.frames));
  const card = ({ reason, meaning, frames, picture }) => html("div", { class: "card reason" },
    picture ? html("img", { src: picture, alt: `A frame left out as ${reason}` })
      : html("span", { class: "none" }, "no picture"),
    html("div", {}, html("h3", {}, reason),
      html("p", {}, `${count(frames)} frame${frames === 1 ? "" : "s"} · ${percent(frames / total)}`),
      note(meaning)));
  const blurred = !report.private && leftOut.some((row) => row.picture);
  return section("left-out", "Left out",
    [`${count(kept)} of ${count(total)} frames are kept.`, ...leftOutNotes,
      blurred ? "The examples are too small to read on purpose." : ""].join(" "),
    html("div", { class: "grid wide" }, leftOut.map(card)));
}

function actions({ channels, channelCount, sampledFrames }) {
  const cut = channelCount > channels.length ? ` The first ${channels.length} channels.` : "";
  const buttons = channels.filter((channel) => channel.kind === "button");
  const analog = channels.filter((channel) => channel.kind !== "button");
  return channels.length && section("actions", "Actions",
    `How often each value occurs in ${count(sampledFrames)} sampled frames.${cut}`,
    analog.length && html("div", { class: "grid narrow" }, analog.map(histogram)),
    buttons.length && presses(buttons));
}

function comparison({ compared, channels }) {
  return compared && section("compare", "Against the other set",
    "The Wasserstein distance between the two sets' actions, in each channel's own unit. " +
    "At 0 they are spread alike. The distance between this set's own halves gives a scale.",
    distances(channels));
}

function paint({ painted: { methods, most } }) {
  const lead = report.private
    ? "Nothing is painted over in recordings. A build would keep names out like this."
    : most ? `Grey boxes cover ${percent(most.meanShare)} of the picture on average.`
      : "No paint was found in any clip.";
  return section("painted", "Painted over", lead,
    html("div", { class: most ? "card split painted" : "" }, timeBars("by method", methods),
      most && html("figure", {},
        html("img", { src: most.picture, alt: "A frame with grey boxes" }),
        html("figcaption", {}, `The most painted clip: ${percent(most.share)} of ${most.name}`))));
}

fill(document.querySelector("header"), {}, headline(report));
fill(document.querySelector("main"), {},
  [watch, aligned, contents, omitted, actions, comparison, paint].map((part) => part(report)));
