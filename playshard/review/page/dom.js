// Making elements and writing numbers. Strings only ever become text nodes.
"use strict";

const COLOURS = ["#4fd6a7", "#ff7d73", "#6db3ff", "#c79bff", "#5fd8e6", "#ff9bd0", "#b5dc6b"];
const colourOf = (index) => COLOURS[index % COLOURS.length];
const seat = (index) => `p${index + 1}`;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    // A strict content policy refuses the attribute, and allows this.
    if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const button = (id, label, ...content) =>
  html("button", { id, type: "button", "aria-label": label, title: label }, ...content);

// Whether a key press is meant for a field, or is one of the browser's own shortcuts.
const isTaken = (event) => event.altKey || event.ctrlKey || event.metaKey ||
  event.target.matches("select, textarea, summary, input:not([type=range]), dialog *");

// On a keyboard with letters of another script, a key goes by its place.
const keyOf = ({ key: typed, code }) => (/^[ -~]+$/.test(typed) ? typed : code.replace(/^Key/, "")).toLowerCase();

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function percent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  if (seconds < 3600) return `${(seconds / 60).toFixed(1)} min`;
  return `${count(Math.round(seconds / 360) / 10)} h`;
}

// A place in a recording, as minutes and seconds.
function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

const rounded = (value) => (Number.isNaN(value) ? "unknown" : String(+value.toFixed(2)));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
