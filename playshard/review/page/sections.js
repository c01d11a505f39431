// The page, from top to bottom.

const report = JSON.parse(document.getElementById("data").textContent);
const note = (text) => html("p", { class: "note" }, text);
const section = (id, title, lead, ...content) =>
  html("section", { id }, html("h2", {}, title), note(lead), ...content);
// A log that a build has yet to mend is not green.
const tone = ({ aligned, verdict }) => (verdict === "Aligned" ? "good" : aligned === false ? "bad" : "unsure");

function badge(alignment) {
  const { aligned, verdict, checked, total } = alignment;
  return html("a", { class: `badge ${tone(alignment)}`, href: "#alignment" },
    aligned === null ? "Alignment: can't tell" : verdict,
    checked < total && ` (${count(checked)} of ${count(total)} checked)`);
}

function headline({ name, facts, hours, alignment, painted, unreadable, setAside }) {
  const played = ["of play", duration(sum(hours.source.map(([, seconds]) => seconds)))];
  const warning = (text) => html("p", { class: "warning" }, text);
  const estimated = hours.labels.find(([name]) => name === "model");
  return [
    badge(alignment),
    html("div", { class: "facts" }, [played, ...facts].map(([caption, value]) =>
      html("p", {}, html("b", {}, count(value)), value === 1 ? caption.replace(/s$/, "") : caption)),
      html("p", {}, html("b", {}, name), report.private ? "folder" : "checksum of the index")),
    painted.off && warning("Built with --redact off: names on screen were not painted over."),
    estimated && warning(`${duration(estimated[1])} of the play is model-labelled: ` +
      "a labeller estimated those actions from the video."),
    setAside && warning(`Excluded, but still in the shards and in this page's figures: ${counted(setAside, "clip")}. ` +
      "The next build or publish removes them."),
    unreadable && warning(`Could not be read, and missing from this page: ${count(unreadable)} ` +
      `of the ${report.private ? "recordings" : "sampled clips"}.`),
  ];
}

function watch({ clips, clipCount }) {
  if (!clips.length) return section("watch", "Watch", "No clip came out of this footage.");
  const sample = clips.length < clipCount
    ? `A sample: ${clips.length} of ${count(clipCount)} clips. playshard view shows them all. ` : "";
  return section("watch", "Watch",
    `${sample}Each frame with what the player did next. Step with ← and →. Amber marks low confidence.`,
    player(clips));
}

function recordingVerdict(recording) {
  const { name, verdict, why, advice, commands, frames, plot, shift, listedAs } = recording;
  return html("div", { class: `card split recording ${tone(recording)}`, style: "margin-top:12px" },
    html("div", {},
      html("h3", {}, name),
      html("p", {}, html("b", { style: "color:var(--colour)" }, `${verdict}. `), why),
      advice && html("p", {}, advice),
      commands.map((line) => html("p", {}, html("code", { style: "user-select:all" }, line))),
      commands.some((line) => line.endsWith(" .")) && note("Run that in the dataset's folder."),
      note(`Seen on ${count(frames)} frames.`),
      listedAs && html("button", { "data-recording": listedAs }, "Watch its clips")),
    plot && alignmentPlot(plot, shift));
}

function verdicts({ alignment }) {
  const { verdict, why, recordings, checked, total } = alignment;
  const named = recordings.filter(({ commands, aligned, doubtful }) =>
    commands.length || aligned === false || doubtful || checked === 1);
  const others = recordings.filter((recording) => !named.includes(recording));
  return section("alignment", "Alignment",
    "Does each recording's picture follow its actions? It should do so best at shift 0.",
    html("div", { class: `card ${tone(alignment)}` },
      html("p", { id: "verdict" }, verdict), (checked !== 1 || total > 1) && html("p", {}, why),
      checked < total && note("playshard report --check-all checks them all."),
      recordings.length < checked && note(`The first ${count(recordings.length)} are listed.`)),
    named.map(recordingVerdict),
    others.length && folded(`${count(others.length)} with no fault found`, others.map(recordingVerdict)));
}

function contents({ hours }) {
  const once = report.private ? " Synced recordings count once, and their parts do not." : "";
  return section("hours", "Hours", `Play time of all the data, not of a sample.${once}`,
    html("div", { class: "tallies" },
      Object.entries(hours).map(([group, rows]) => timeBars(`by ${group}`, rows))));
}

function omitted({ leftOut, leftOutNotes, kept, repeated }) {
  const total = kept + sum(leftOut.map((row) => row.frames));
  const card = ({ reason, meaning, frames, picture }) => html("div", { class: "card reason" },
    picture ? html("img", { src: picture, alt: `A frame left out as ${reason}` })
      : html("span", { class: "none" }, "no picture"),
    html("div", {}, html("h3", {}, reason),
      html("p", {}, `${counted(frames, "frame")} · ${percent(frames / total)}`),
      note(meaning)));
  const blurred = !report.private && leftOut.some((row) => row.picture);
  return section("left-out", "Left out",
    [`${count(kept)} of ${count(total)} frames are kept.`,
      repeated && `That total includes ${counted(repeated, "repeat")}, which fill gaps between the recorded frames.`,
      blurred && "The examples are too small to read on purpose.", ...leftOutNotes].filter(Boolean).join(" "),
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

function against({ comparison, other }) {
  return comparison && section("compare", "Against the other set",
    `The other set is ${other}. ` +
    "How far each channel's values are from that set's, the worst first. " +
    "The scale is the most that two runs of one policy differ, with this much play.",
    html("div", { class: "card" },
      html("h3", {}, comparison.verdict), comparison.notes.map((line) => html("p", {}, line)),
      distances(comparison.channels)));
}

function paintLead({ most, complete }) {
  if (report.private) return "Nothing is painted over in recordings. A build would keep names out like this.";
  const share = most && `Paint covers ${percent(most.meanShare)} of the picture on average.`;
  if (complete) return share || "Nothing was painted over.";
  return `${share || "Any clip may have paint."} An earlier release built clips of this dataset, ` +
    "and counted paint only on their middle frames.";
}

function outlined({ picture, boxes }) {
  const [image, outline] = [html("img", { src: picture, alt: "A frame with paint" }), paintOutline("most-painted")];
  image.onload = () => outline.show(image.naturalWidth, image.naturalHeight, boxes);
  return html("div", { class: "outlined" }, image, outline.node);
}

function paint({ painted }) {
  const { methods, most } = painted;
  return section("painted", "Painted over", paintLead(painted),
    html("div", { class: most ? "card split painted" : "" }, timeBars("by method", methods),
      most && html("figure", {},
        most.picture && outlined(most),
        html("figcaption", {}, `The most painted clip: ${percent(most.share)} of ${most.name}`))));
}

fill(document.querySelector("header"), {}, headline(report));
fill(document.querySelector("main"), {},
  [watch, verdicts, contents, omitted, actions, against, paint].map((part) => part(report)));
