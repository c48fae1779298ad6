// Lists to tick, which may hold hundreds of columns.
import { all } from "./pages.js";

const NAMED = 12;
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// Order counts in some lists, such as the keys of a join, so ticks are sent as they were made.
const turns = new WeakMap();
let turn = 0;

export const ticked = (list) =>
  all(":checked", list).sort((a, b) => (turns.get(a) ?? 0) - (turns.get(b) ?? 0));

export function tick(box, checked) {
  box.checked = checked;
  turns.set(box, ++turn);
}

// Features that were ticked by a pattern go as that pattern, for as long as all of them stay ticked.
// An analysis may then leave out those that are nearly empty, which it would not do with named ones.
const patterns = new WeakMap();

function valuesOf(list, name) {
  const { text, boxes } = (name === "features" && patterns.get(list)) || {};
  const byPattern = boxes?.every((box) => box.checked) ? boxes : [];
  return [...new Set(ticked(list).map((box) => (byPattern.includes(box) ? JSON.stringify(text) : box.value)))];
}

const shown = (list) => all("label:not([hidden]) > input", list);

function refresh(list) {
  const names = ticked(list).map((box) => box.parentNode.textContent.trim());
  const more = names.length > NAMED ? ` and ${names.length - NAMED} more` : "";
  const filter = list.querySelector("[data-filter]");
  const typed = Boolean(filter?.value.trim());
  const found = typed && !shown(list).length ? "No name matches. " : "";
  const text = found + (names.length ? `Ticked: ${names.slice(0, NAMED).join(", ")}${more}` : "");
  // Typing alone chooses nothing, and the analysis would take every column instead.
  filter?.setCustomValidity(typed && !names.length ? "Press “Tick those shown”, or empty this box." : "");
  const line = list.querySelector("[data-ticked]");
  if (line.textContent !== text) line.textContent = text;
  // A list is one stop for the Tab key, and the arrow keys move inside it.
  const boxes = shown(list);
  const stop = boxes.includes(document.activeElement) ? document.activeElement : boxes[0];
  for (const box of boxes) box.tabIndex = box === stop ? 0 : -1;
}

// Several searches, with commas between them, show all that they find.
function matcher(text, labels) {
  const parts = text.split(",").filter((part) => part.trim());
  const matchers = (parts.length ? parts : [""]).map((part) => matcherOfOne(part, labels));
  return (index) => matchers.some((matches) => matches(index));
}

// Words that a name must hold, a pattern such as *_median, or a range such as dT..NDLuv.
function matcherOfOne(text, labels) {
  const names = labels.map((label) => label.textContent.trim());
  const [wanted, lowered] = [text.trim().toLowerCase(), names.map((name) => name.toLowerCase())];
  const ends = text.split("..").map((end) => end.trim());
  if (ends.length === 2) {
    // Ticked names are listed first, so a range goes by each one's place in the table.
    const places = labels.map((label) => +label.dataset.place);
    const placeOf = (end) => places[names.includes(end) ? names.indexOf(end) : lowered.indexOf(end.toLowerCase())];
    const [first, last] = ends.map(placeOf).sort((a, b) => a - b);
    return (index) => first <= places[index] && places[index] <= last;
  }
  if (/[*?]/.test(wanted)) {
    const pattern = wanted.replace(/[.+^${}()|[\]\\]/g, "\\$&").replace(/\*+/g, ".*").replace(/\?/g, ".");
    return (index) => new RegExp(`^${pattern}$`).test(lowered[index]);
  }
  return (index) => wanted.split(/\s+/).every((word) => lowered[index].includes(word));
}

export const refreshLists = (form) => all("fieldset", form).forEach(refresh);

export function setUpLists(form) {
  function on(type, selector, act) {
    form.addEventListener(type, (event) => {
      const list = event.target.closest("fieldset");
      if (!list || !event.target.matches(selector)) return;
      act(event.target, list, event);
      refresh(list);
    });
  }
  on("change", "[type=checkbox]", (box) => tick(box, box.checked));
  on("keydown", "[type=checkbox]", (box, list, event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    const boxes = shown(list);
    boxes[boxes.indexOf(box) + STEPS[event.key]]?.focus();
  });
  on("input", "[data-filter]", (filter, list) => {
    const labels = all("label", list);
    const matches = matcher(filter.value, labels);
    labels.forEach((label, index) => (label.hidden = !matches(index)));
  });
  on("keydown", "[data-filter]", (_, __, event) => event.key === "Enter" && event.preventDefault());
  on("click", "[data-tick=none]", (_, list) => ticked(list).forEach((box) => tick(box, false)));
  on("click", "[data-tick=all]", (_, list) => {
    for (const box of shown(list)) if (!box.checked && box.value !== "[]") tick(box, true);
    const text = list.querySelector("[data-filter]").value.trim();
    if (/[*?]/.test(text) && !text.includes(",") && shown(list).length) patterns.set(list, { text, boxes: shown(list) });
  });
  form.addEventListener("formdata", ({ formData }) => {
    for (const list of all("fieldset", form)) {
      const { name } = list.querySelector("[type=hidden]");
      formData.set(name, "");
      for (const value of valuesOf(list, name)) formData.append(name, value);
    }
  });
  // The browser can point at a faulty entry only if it is in view.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  refreshLists(form);
}
