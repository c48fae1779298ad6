import { chosenFiles } from "./folders.js";
import { all, element } from "./pages.js";
import { sendFiles } from "./sending.js";

const TITLE = "own-title";
const KINDS = { table: "a table", plots: "plot boundaries", model: "a model" };

export function say(place, text, tone = "note") {
  const unanswered = place.querySelector(".choices");
  unanswered?.dispatchEvent(new Event("dismiss"));
  unanswered?.remove();
  const line = place.querySelector("[data-upload-status] p");
  Object.assign(line, { textContent: text, className: tone, hidden: !text });
  return line;
}

export function choiceButtons(question, choose) {
  const row = element("div", { className: "row choices" });
  for (const { label, inputs } of question.choices) {
    const button = element("button", { type: "button", className: "secondary", textContent: label });
    button.addEventListener("click", () => {
      row.remove();
      choose(inputs);
    });
    row.append(button);
  }
  return row;
}

// Shows a question's choices as buttons, and sends the file again with the one that is pressed.
function ask(place, parts, question) {
  return new Promise((resolve) => {
    const row = choiceButtons(question, (inputs) => {
      for (const [name, value] of Object.entries(inputs)) parts.set(name, value);
      resolve(upload(place, parts));
    });
    row.addEventListener("dismiss", () => resolve(null));
    place.querySelector("[data-upload-status]").append(row);
  });
}

// Gives the upload, or null after saying why not.
export async function upload(place, parts, notice = "") {
  if (!parts.has("file")) {
    say(place, `Choose some images first. ${notice}`, "error");
    return null;
  }
  const bar = place.querySelector("progress");
  Object.assign(bar, { hidden: false, value: 0 });
  say(place, "Sending…");
  const { status, reply } = await sendFiles(place.dataset.upload, parts, (share) => {
    bar.value = share;
    if (share >= 1) say(place, "Reading…");
  });
  const wanted = place.dataset.kind;
  bar.hidden = true;
  if (status !== 201) {
    say(place, reply?.detail ?? "The upload broke off. Try again.", "error");
    return reply?.question ? ask(place, parts, reply.question) : null;
  }
  if (wanted && reply.kind !== wanted) {
    say(place, `This file is ${KINDS[reply.kind]}, not ${KINDS[wanted]}. It is kept under Data.`, "error");
    return null;
  }
  // A table's warnings are kept with it, but those of images are given only now.
  reply.notice = reply.kind === "images" ? [...reply.warnings, notice].join(" ").trim() : "";
  say(place, reply.notice, "caution");
  return reply;
}

export function setUpUploadForm(form) {
  // The button comes disabled, because the form can send nothing without this script.
  const button = form.querySelector("button");
  button.disabled = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const parts = new FormData();
    const chosen = all("[type=file]", form).map(chosenFiles);
    for (const file of chosen.flatMap(({ files }) => files)) parts.append("file", file);
    const naming = new FormData();
    for (const [name, value] of new FormData(form)) {
      if (value instanceof File) continue;
      for (const line of value.split(/\r?\n/)) if (line.trim()) (name === TITLE ? naming : parts).append(name, line.trim());
    }
    button.disabled = true;
    // While a question waits for its answer, another file may be sent instead.
    form.addEventListener("change", () => (button.disabled = false), { once: true });
    const made = await upload(form, parts, chosen.map(({ notice }) => notice).join(""));
    button.disabled = false;
    if (!made) return;
    const href = `${document.body.dataset.console}/data/${made.id}`;
    if (naming.has(TITLE)) await fetch(`${href}/title`, { method: "POST", body: naming, redirect: "manual" });
    if (!made.notice) return location.assign(href);
    const link = element("a", { href, textContent: "See the set" });
    say(form, `Uploaded. ${made.notice} `, "caution").append(link);
  });
}
