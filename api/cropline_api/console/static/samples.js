// The map of a biplot, on which a point tells which sample it is.
import { describe, fetchJson } from "./pages.js";

// Those of the report's figures.
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000"];
const COORDINATES = ["x", "y", "pc1", "pc2"];
const NAMES = { input_row: "Row of the table", cluster: "Cluster" };
const MARGIN = 12;
const REACH = 24; // pixels from the pointer to a point

export async function showSamples(section) {
  const { rows } = await fetchJson(section.dataset.samples);
  const canvas = section.querySelector("canvas");
  const search = section.querySelector("[type=search]");
  const hint = section.querySelector("[data-hint]");
  const columns = Object.keys(rows[0]).filter((name) => !COORDINATES.includes(name));
  let points = [];
  let found = [];
  let chosen;

  function spread(name, pixels) {
    const values = rows.map((row) => row[name]);
    const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
    return { middle: (low + high) / 2, scale: (pixels - 2 * MARGIN) / (high - low || 1) };
  }

  function layOut() {
    const { clientWidth: width, clientHeight: height } = canvas;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const [x, y] = [spread("x", width), spread("y", height)];
    const scale = Math.min(x.scale, y.scale);
    points = rows.map((row) => [width / 2 + (row.x - x.middle) * scale, height / 2 - (row.y - y.middle) * scale]);
    draw();
  }

  function draw() {
    const pen = canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    const circle = (index, radius) => {
      pen.beginPath();
      pen.arc(...points[index], radius, 0, 2 * Math.PI);
    };
    const radius = rows.length > 2000 ? 2 : 4;
    rows.forEach((row, index) => {
      pen.fillStyle = COLOURS[(row.cluster - 1) % COLOURS.length];
      circle(index, radius);
      pen.fill();
    });
    for (const index of chosen === undefined ? found : [...found, chosen]) {
      pen.lineWidth = index === chosen ? 3 : 1.5;
      circle(index, radius + 3);
      pen.stroke();
    }
  }

  function choose(index) {
    chosen = index;
    const shown = (value) => (typeof value === "number" ? +value.toPrecision(7) : (value ?? ""));
    const pairs = index === undefined ? [] : columns.map((name) => [NAMES[name] ?? name, shown(rows[index][name])]);
    describe(section.querySelector("dl"), pairs);
    draw();
  }

  function point({ offsetX, offsetY }) {
    const distances = points.map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    const nearest = distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0);
    if (distances[nearest] < REACH && nearest !== chosen) choose(nearest);
  }

  // An exact match wins, so that plot 12 does not bring plot 112.
  function find() {
    const text = search.value.trim().toLowerCase();
    const ids = columns.filter((name) => !(name in NAMES));
    const matching = (test) =>
      rows.flatMap((row, index) => (ids.some((name) => test(String(row[name]).toLowerCase())) ? [index] : []));
    found = text ? matching((cell) => cell === text) : [];
    if (text && !found.length) found = matching((cell) => cell.includes(text));
    hint.textContent = text ? `Samples found: ${found.length}` : "";
    choose(found[0]);
  }

  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("pointerdown", point);
  search.addEventListener("input", find);
  new ResizeObserver(layOut).observe(canvas);
}
