// A finished job's plots on their flight's mosaic, coloured by a trait.
import { MosaicMap, prepareMosaic } from "./mosaic.js";
import { describe, all, element, fetchJson } from "./pages.js";

// Viridis, as in the reports.
const COLOURS = [[68, 1, 84], [65, 68, 135], [42, 120, 142], [34, 168, 132], [122, 209, 81], [253, 231, 37]];
const BLANK = { width: 2000, height: 2000, max_zoom: 2 };

function colourAt(share) {
  const place = Math.min(Math.max(share, 0), 1) * (COLOURS.length - 1);
  const [from, to] = [COLOURS[Math.floor(place)], COLOURS[Math.ceil(place)]];
  return `rgb(${from.map((part, n) => Math.round(part + (to[n] - part) * (place % 1)))})`;
}

const shown = (value) => (typeof value !== "number" || Number.isInteger(value) ? value : +value.toPrecision(4));

class TraitMap {
  constructor(section, flights) {
    Object.assign(this, { section, flights, polygons: new Map(), values: new Map() });
    [this.trait, this.flight, this.fill] = ["trait", "flight", "fill"].map((id) => section.querySelector(`#map-${id}`));
  }

  ask(what, query) {
    const { flight } = this.flights[this.flight.selectedIndex];
    return fetchJson(`${this.section.dataset.traits}/${what}?${new URLSearchParams({ flight, ...query })}`);
  }

  async showFlight() {
    const flight = this.flights[this.flight.selectedIndex];
    const viewport = this.section.querySelector(".viewport");
    const mosaic = flight.image && (await prepareMosaic(viewport, flight));
    const outlines = await this.ask("outlines", { tiles_job: mosaic?.job ?? "" });
    if (!flight.image) viewport.querySelector(".waiting p").textContent = "The image has been deleted.";
    viewport.querySelector(".waiting").hidden = Boolean(mosaic);
    const sight = this.view && this.sight();
    this.view?.map.remove();
    this.view = new MosaicMap(viewport, mosaic || BLANK);
    this.polygons.clear();
    for (const [plot, rings] of Object.entries(outlines)) {
      const polygon = L.polygon(rings.map((ring) => ring.map((point) => this.view.place(point))));
      this.polygons.set(plot, polygon.on("click", () => this.choose(plot)));
    }
    this.trial = L.featureGroup([...this.polygons.values()]).getBounds();
    this.look(sight);
    await this.showTrait();
    for (const polygon of this.polygons.values()) polygon.addTo(this.view.map);
  }

  // Each flight has its own pixels, so the view is kept as shares of the trial.
  sight() {
    const [start, end] = [this.trial.getSouthWest(), this.trial.getNorthEast()];
    const { lat, lng } = this.view.map.getCenter();
    const width = (end.lng - start.lng) * 2 ** this.view.map.getZoom();
    return { up: (lat - start.lat) / (end.lat - start.lat), right: (lng - start.lng) / (end.lng - start.lng), width };
  }

  look(sight) {
    if (!sight) return this.view.map.fitBounds(this.trial.pad(0.05), { animate: false });
    const [start, end] = [this.trial.getSouthWest(), this.trial.getNorthEast()];
    const centre = [start.lat + sight.up * (end.lat - start.lat), start.lng + sight.right * (end.lng - start.lng)];
    this.view.map.setView(centre, Math.log2(sight.width / (end.lng - start.lng)), { animate: false });
  }

  async showTrait() {
    const values = Object.entries(await this.ask("values", { trait: this.trait.value }));
    this.values = new Map(values.filter(([, value]) => Number.isFinite(value)));
    // One wild plot must not leave all the others one colour.
    const sorted = Float64Array.from(this.values.values()).sort();
    const spare = Math.floor(sorted.length * 0.02);
    this.range = [sorted[spare], sorted.at(-1 - spare)];
    for (const [n, end] of all(".legend span", this.section).entries()) {
      end.textContent = sorted.length ? `${spare ? "≤≥"[n] : ""} ${shown(this.range[n])}` : "no values";
    }
    await this.choose(this.chosen);
  }

  paint() {
    const [low, high] = this.range;
    for (const [plot, polygon] of this.polygons) {
      const known = this.values.has(plot);
      const colour = known ? colourAt(high > low ? (this.values.get(plot) - low) / (high - low) : 0.5) : "#999";
      polygon.setStyle({
        color: plot === this.chosen ? "#ff3d00" : colour,
        weight: plot === this.chosen ? 4 : 1.5,
        fillColor: colour,
        fillOpacity: known && this.fill.checked ? 0.85 : 0,
      });
    }
  }

  async choose(plot) {
    this.chosen = plot;
    this.paint();
    if (plot === undefined) return;
    const row = await this.ask("plot", { plot });
    const first = row.filter(([name]) => name === "plot" || name === this.trait.value);
    this.section.querySelector("[data-hint]").textContent = "";
    const pairs = [...new Set([...first, ...row])].map(([name, value]) => [name === "cover" ? "cover (green)" : name, shown(value)]);
    if (plot === this.chosen) describe(this.section.querySelector("dl"), pairs);
  }
}

export async function showTraits(section) {
  let work = Promise.resolve();
  // One at a time, so that a slow answer never paints over a later one.
  function queue(step) {
    work = work.then(step).catch((error) => (section.querySelector("[data-hint]").textContent = error.message));
  }
  queue(async () => {
    const flights = await fetchJson(`${section.dataset.traits}/flights`);
    const traits = new TraitMap(section, flights);
    const dates = new Set(flights.map(({ date }) => date));
    for (const { flight, date } of flights) {
      const text = !date ? flight : dates.size < flights.length ? `${date} (${flight})` : date;
      traits.flight.append(element("option", { textContent: text }));
    }
    // The address holds the choice, so that a reload or a link shows the same map.
    const choice = new URLSearchParams(location.hash.slice(1));
    for (const list of [traits.trait, traits.flight]) {
      if ([...list.options].some(({ value }) => value === choice.get(list.id))) list.value = choice.get(list.id);
      list.addEventListener("change", () => {
        choice.set(list.id, list.value);
        history.replaceState(null, "", `#${choice}`);
      });
    }
    traits.flight.addEventListener("change", () => queue(() => traits.showFlight()));
    traits.trait.addEventListener("change", () => queue(() => traits.showTrait()));
    traits.fill.addEventListener("change", () => queue(() => traits.paint()));
    await traits.showFlight();
  });
}
