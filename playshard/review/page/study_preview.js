// The preview of a study's choices on one frame, and the boxes that are drawn on it.
import { send } from "./server.js";

const KINDS = { private: "always painted", keep: "never painted" };
const SIDES = ["x", "y", "width", "height"];
// A drag of fewer of the profile's pixels is a click.
const SMALLEST = 3;

// `choices` returns the page's own lists of boxes, and `changed` is called after each edit of them.
export function makePreview([width, height], choices, changed, complain) {
  const frame = document.getElementById("preview");
  const [paint, drawn] = [svg("g"), svg("g")];
  const sheet = svg("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" }, paint, drawn);
  const kind = () => document.querySelector("[name=kind]:checked").value;
  const rect = (box, name = "") =>
    svg("rect", { class: name, ...Object.fromEntries(SIDES.map((side, at) => [side, box[at]])) });
  const eachBox = (make) =>
    Object.keys(KINDS).flatMap((name) => choices()[name].map((box) => make(box, name)));
  let moment, asked = 0, turn = Promise.resolve();

  // Requests go in turn, and one that a later one has outdated is not made.
  function show(wanted) {
    moment = wanted ?? moment;
    const number = ++asked;
    frame.setAttribute("aria-busy", true);
    drawn.replaceChildren(...eachBox(rect));
    turn = turn.then(async () => {
      if (number !== asked) return;
      const answer = await send("preview", { view: moment.view, frame: moment.frame, choices: choices() });
      frame.querySelector("img").src = answer.picture;
      paint.replaceChildren(...answer.painted.map((box) => rect(box)));
    }).catch(complain).then(() => frame.setAttribute("aria-busy", number !== asked));
  }

  function boxRow(box, name) {
    const fields = SIDES.map((side, at) => {
      const field = html("input", { type: "number", min: at < 2 ? 0 : 1, "aria-label": side, title: side });
      field.value = box[at];
      field.onchange = () => {
        field.value = box[at] = Math.max(Math.round(field.valueAsNumber) || 0, +field.min);
        changed();
      };
      return field;
    });
    const remove = html("button", { type: "button" }, "Remove");
    remove.onclick = () => {
      choices()[name].splice(choices()[name].indexOf(box), 1);
      listBoxes();
      document.getElementById("add-box").focus();
      changed();
    };
    return html("p", { class: name }, KINDS[name], fields, remove);
  }

  const listBoxes = () => document.getElementById("boxes").replaceChildren(...eachBox(boxRow));

  function add(box) {
    choices()[kind()].push(box);
    listBoxes();
    changed();
  }

  function pointOf(event) {
    const { x, y, width: across, height: down } = sheet.getBoundingClientRect();
    const within = (share, side) => Math.round(Math.min(Math.max(share, 0), 1) * side);
    return [within((event.clientX - x) / across, width), within((event.clientY - y) / down, height)];
  }

  sheet.onpointerdown = (down) => {
    const [left, top] = pointOf(down);
    const boxTo = ([x, y]) => [Math.min(x, left), Math.min(y, top), Math.abs(x - left), Math.abs(y - top)];
    sheet.setPointerCapture(down.pointerId);
    sheet.onpointermove = (move) => drawn.replaceChildren(...eachBox(rect), rect(boxTo(pointOf(move)), kind()));
    sheet.onpointerup = (up) => {
      sheet.onpointermove = sheet.onpointerup = null;
      const box = boxTo(pointOf(up));
      if (Math.min(box[2], box[3]) >= SMALLEST) add(box);
      else drawn.replaceChildren(...eachBox(rect));
    };
  };
  document.getElementById("add-box").onclick = () => {
    add([0.4 * width, 0.45 * height, 0.2 * width, 0.1 * height].map(Math.ceil));
    [...document.querySelectorAll(`#boxes .${kind()}`)].at(-1).querySelector("input").focus();
  };

  frame.append(sheet);
  listBoxes();
  return { show };
}
