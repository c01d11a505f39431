// Bars, histograms and the alignment plot.

// A longer list of bars shows this many at either end, and the middle on request.
const LIST_ENDS = 10;

const folded = (title, content) =>
  html("details", { style: "margin-top:12px" }, html("summary", { class: "note" }, title), content);

function shareBar(name, figure, share) {
  return html("div", { class: "share" }, html("span", {}, name), html("output", {}, figure),
    html("span", { class: "rail" }, html("i", { style: `width:${100 * share}%` })));
}

function timeBars(title, rows) {
  const total = sum(rows.map(([, seconds]) => seconds)) || 1;
  const bars = rows.map(([name, seconds]) => shareBar(name, duration(seconds), seconds / total));
  if (bars.length > 4 * LIST_ENDS) {
    const middle = bars.splice(LIST_ENDS, bars.length - 2 * LIST_ENDS);
    bars.splice(LIST_ENDS, 0, folded(`${count(middle.length)} more`, middle));
  }
  return html("div", { class: "card" }, html("h3", {}, title), bars);
}

function histogram(channel, index) {
  const { counts, low, high } = channel;
  const [most, total] = [Math.max(...counts), sum(counts)];
  // Any value that occurs at all gets a bar that can be seen.
  const bars = counts.map((number) => html("i", {
    style: `height:${number ? Math.max((100 * number) / most, 2) : 0}%`,
    title: percent(number / total),
  }));
  const labels = [rounded(low), `mean ${rounded(channel.mean)}`, rounded(high)];
  return html("div", { class: "card histogram", style: `--colour:${colourOf(index)}` },
    html("h3", {}, channel.name, html("small", {}, channel.kind)),
    html("div", { class: "bins" }, bars),
    html("div", { class: "ends" }, labels.map((label) => html("span", {}, label))));
}

// A button has two values, so one bar says it all.
function presses(buttons) {
  return html("div", { class: "card" }, html("h3", {}, "Share of frames with the button down"),
    html("div", { class: "grid narrow presses" },
      buttons.map(({ name, mean }) => shareBar(name, percent(mean), mean))));
}

function alignmentPlot({ scores, shifts, chance }, shift) {
  const top = Math.max(...scores, 2 * chance) || 1;
  const height = (score) => `${(100 * score) / top}%`;
  const signed = (number) => (number > 0 ? `+${number}` : String(number).replace("-", "−"));
  const bars = scores.map((score, index) => html("i", {
    class: shifts[index] === shift ? "found" : "",
    style: `height:${height(score)}`,
  }));
  return html("figure", { class: "plot" },
    html("div", { class: "bins" }, bars,
      chance && html("b", { class: "chance", style: `bottom:${height(chance)}` }, "chance")),
    html("div", { class: "ticks" }, shifts.map((own) => html(own ? "span" : "b", {}, signed(own)))),
    html("figcaption", {}, "How well the picture follows the actions, by shift in frames"));
}

function distances(channels) {
  const row = (tag, ...cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const figure = (value) => (value === null ? "–" : String(+value.toPrecision(3)));
  return html("table", {},
    row("th", "channel", "in this set", "distance", "scale"),
    channels.map(({ channel, differs, direction, means, distance, scale }) =>
      row("td", html(differs ? "b" : "span", {}, channel),
        differs ? direction : html("small", {}, `${scale === null ? "too little play" : "within chance"}, ${means}`),
        figure(distance), figure(scale))));
}
