import { enlargeOnPress } from "./figures.js";
import { all, fetchPage } from "./pages.js";

const RETRY_MS = 3000;

// Gives the job once it has finished. Until then, `show` gets each of its changes.
export function watchJob(address, show) {
  return new Promise((resolve) => {
    let events;
    // A browser has six connections to a host, so tabs that nobody sees must not hold one.
    function listen() {
      events?.close();
      if (document.hidden) return;
      events = new EventSource(address);
      events.onmessage = ({ data }) => {
        const job = JSON.parse(data);
        if (!job.finished) return show(job);
        events.close();
        document.removeEventListener("visibilitychange", listen);
        resolve(job);
      };
      events.onerror = () => {
        show({ message: "Out of touch with Cropline. Trying again; reload if this lasts." });
        if (events.readyState === EventSource.CLOSED) setTimeout(listen, RETRY_MS);
      };
    }
    document.addEventListener("visibilitychange", listen);
    listen();
  });
}

// Shows a job's progress in `place`. Gives its address, or throws what it failed with.
export async function finishJob(id, place) {
  const address = `${document.body.dataset.console}/jobs/${id}`;
  const bar = Object.assign(place.querySelector("progress"), { hidden: false, value: 0 });
  const job = await watchJob(`${address}/events`, (job) => showProgress(place, job));
  bar.hidden = true;
  if (job.status === "successful") return address;
  throw Object.assign(new Error(job.message), { question: job.problem?.question });
}

function showProgress(place, { progress, message }) {
  if (progress !== undefined) place.querySelector("progress").value = progress;
  place.querySelector("p").textContent = message.replace(/job [0-9a-f, ]{26,}/, "an earlier job");
}

export async function followJob(panel) {
  await watchJob(panel.dataset.events, (job) => {
    showProgress(panel, job);
    if (job.status !== "running") return;
    const badge = document.querySelector(".status");
    Object.assign(badge, { className: "status running", textContent: "Running" });
    document.title = document.title.replace(/^[^:]*/, `${job.progress}%`);
  });
  location.reload();
}

export async function followList() {
  while (document.querySelector("[data-live]")) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    const page = document.hidden ? null : await fetchPage(location.href).catch(() => null);
    for (const row of page ? all("[data-live]") : []) {
      const fresh = page.getElementById(row.id);
      const hadFocus = row.contains(document.activeElement);
      // Not while it is live, since a press that has begun would be lost.
      if (hadFocus && fresh?.hasAttribute("data-live")) row.children[1].replaceWith(fresh.children[1]);
      else row.replaceWith(fresh ?? "");
      // The focus goes to the link, as Delete now stands where Cancel stood.
      if (hadFocus && fresh?.isConnected && !row.isConnected) fresh.querySelector("a").focus();
    }
  }
}

// The report becomes part of the page: as tall as it needs, and without a second title.
export function fitReport(frame) {
  function fit() {
    const report = frame.contentDocument;
    if (!report?.querySelector("h1:not([hidden])")) return;
    for (const title of all(".brand, h1, .inputs", report)) title.hidden = true;
    for (const figure of all(".figure", report)) {
      enlargeOnPress(figure, `${frame.dataset.results}/${figure.dataset.output}?f=svg`);
    }
    Object.assign(report.body.style, { margin: 0, padding: 0, display: "flow-root" });
    new ResizeObserver(() => {
      frame.style.height = `${report.body.offsetHeight + 2}px`;
    }).observe(report.body);
  }
  frame.addEventListener("load", fit);
  if (frame.contentDocument?.readyState === "complete") fit();
}
