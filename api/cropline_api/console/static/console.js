// What every page shares. Pages come whole from the server; text is only ever set as text.
import { all, localTimes } from "./pages.js";
import { followJob, followList, fitReport } from "./jobs.js";
import { enlargeOnPress } from "./figures.js";
import { showSamples } from "./samples.js";
import { setUpForm } from "./form.js";
import { setUpUploadForm } from "./uploads.js";

localTimes(document);
all("[data-events]").forEach(followJob);
all("iframe").forEach(fitReport);
all("[data-process]").forEach(setUpForm);
all("form[data-upload]").forEach(setUpUploadForm);
all("[data-enlarge]").forEach((link) => enlargeOnPress(link));
all("[data-samples]").forEach(showSamples);
all("[data-filters] select").forEach((select) => select.addEventListener("change", () => select.form.submit()));
followList();

document.addEventListener("submit", (event) => {
  // An input called "dataset" hides the form's own property of that name.
  const question = event.target.getAttribute("data-confirm");
  if (question && !confirm(question)) event.preventDefault();
  if (!event.target.hasAttribute("data-once")) return;
  if (event.target.ariaBusy === "true") event.preventDefault();
  event.target.ariaBusy = "true";
});
addEventListener("pageshow", () => all("[data-once]").forEach((form) => (form.ariaBusy = null)));
