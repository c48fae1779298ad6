// A process's form: columns follow the chosen table, and files can be uploaded in place.
import { chosenFiles } from "./folders.js";
import { all, fetchJson, fetchPage } from "./pages.js";
import { refreshLists, setUpLists, tick, ticked } from "./ticks.js";
import { say, upload } from "./uploads.js";

// By field: what was chosen for an earlier table, and is not in the present one.
const setAside = new Map();

// Choices that the new table also has are kept, and the others wait for their table to come back.
function carryOver(old, fresh) {
  const offered = new Map(all("option, [type=checkbox]", fresh).map((each) => [each.value, each]));
  const values = [...(setAside.get(old.id) ?? []), ...ticked(old).map(({ value }) => value)].filter(Boolean);
  setAside.set(old.id, values.filter((value) => !offered.has(value)));
  const options = values.map((value) => offered.get(value)).filter((same) => same instanceof HTMLOptionElement);
  if (options.length) options[0].selected = true;
  for (const same of values.map((value) => offered.get(value))) {
    if (same instanceof HTMLInputElement) tick(same, true);
  }
}

// `uploaded` is a new upload's id, which the list of files does not hold yet.
async function follow(form, select, uploaded) {
  const field = select.closest(".field");
  const reference = (select.dataset.asked = uploaded ?? select.value);
  try {
    // A list of columns may draw on two files.
    const query = new URLSearchParams(all("[data-file]", form).map((s) => [s.name, s.value]));
    query.set(select.name, reference);
    const page = await fetchPage(`${form.getAttribute("action")}?${query}`);
    if (select.dataset.asked !== reference) return;
    if (uploaded) {
      select.replaceChildren(...page.getElementById(select.id).children);
      select.value = uploaded;
    }
    for (const old of all(`[data-follows~="${select.name}"]`, form)) {
      const fresh = page.getElementById(old.id);
      carryOver(old, fresh);
      const focused = old.contains(document.activeElement);
      old.replaceWith(fresh);
      if (focused) fresh.querySelector("select, input:not([type=hidden]), a")?.focus();
    }
    refreshLists(form);
  } catch (error) {
    say(field, `What the file holds could not be fetched. ${error.message}`, "error");
  }
}

export async function uploadInPlace(form, input) {
  const field = input.closest(".field");
  const parts = new FormData();
  for (const option of new URLSearchParams(field.dataset.reading)) parts.append(...option);
  const { files, notice } = chosenFiles(input);
  for (const file of files) parts.append("file", file);
  input.value = "";
  const made = await upload(field, parts, notice);
  if (made) await follow(form, field.querySelector("select"), made.id);
  else if (field.dataset.kind === "table") {
    const line = field.querySelector("[role=status]");
    line.append(" To say how a table is to be read, upload it under Data.");
  }
}

async function takeSheet(form, button) {
  const field = button.closest(".field");
  const select = field.querySelector("select");
  const body = new FormData();
  body.set("chosen-answer", button.value);
  try {
    const { id } = await fetchJson(`${document.body.dataset.console}/data/${select.value}`, { method: "POST", body });
    await follow(form, select, id);
  } catch (error) {
    say(field, error.message, "error");
  }
}

// The browser keeps the entries with this step of its history, and Back brings them again.
async function asItWasLeft(form) {
  const returned = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (!returned || !history.state?.entries) return form;
  const body = new FormData();
  for (const entry of history.state.entries) body.append(...entry);
  const page = await fetchPage(`${form.getAttribute("action")}/as-it-was`, { method: "POST", body }).catch(() => null);
  const filled = page?.querySelector("[data-process]");
  if (filled) form.replaceWith(filled);
  return filled ?? form;
}

function remember(form) {
  history.replaceState({ entries: [...new FormData(form)] }, "");
}

function differsFromServed(select) {
  return select.value !== (select.querySelector("[selected]") ?? select.options[0]).value;
}

export async function setUpForm(served) {
  const form = await asItWasLeft(served);
  const run = form.querySelector("[data-run]");
  const forbidden = run.disabled;
  setUpLists(form);
  let pending = 0;
  async function withRunHeld(work) {
    run.disabled = Boolean(++pending);
    await work;
    remember(form);
    run.disabled = Boolean(--pending) || forbidden;
  }

  // The name that an earlier job handed on may be untrue of other files.
  const name = form.querySelector("#job-name");
  const handedOn = location.pathname.endsWith("/again") ? name.defaultValue : null;

  function takeChoice(control) {
    const isOtherFile = control.matches("[data-file]") || control.files?.length;
    if (isOtherFile && name.value === handedOn) name.value = "";
    if (control.matches("[data-file]")) {
      say(control.closest(".field"), "");
      withRunHeld(follow(form, control));
    } else if (control.files?.length) withRunHeld(uploadInPlace(form, control));
  }

  form.addEventListener("change", ({ target }) => takeChoice(target));
  form.addEventListener("click", ({ target }) => target.matches("[data-sheet]") && withRunHeld(takeSheet(form, target)));
  // On a slow line, a file can be chosen before this script has arrived.
  all("[data-file]", form).filter(differsFromServed).forEach(takeChoice);
  all("[type=file]", form).forEach(takeChoice);
  // A double click must not start two jobs.
  form.addEventListener("submit", () => (run.disabled = true));
  for (const type of ["change", "click", "submit"]) form.addEventListener(type, () => remember(form));
  addEventListener("pageshow", () => (run.disabled = forbidden));
}
