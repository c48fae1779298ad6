// A mosaic that pans and zooms. Points are [x, y] in its pixels, from the top left.
import { finishJob } from "./jobs.js";
import "./leaflet/leaflet.js";
import { fetchJson } from "./pages.js";

const CONSOLE = document.body.dataset.console;
const BEYOND_PIXELS = 3; // zooms

// Gives the mosaic's description once its tiles are made, or null after saying why not.
export async function prepareMosaic(viewport, { images, image }) {
  const waiting = viewport.querySelector(".waiting");
  try {
    waiting.hidden = false;
    waiting.querySelector("p").textContent = "Opening the map…";
    const query = new URLSearchParams({ images, image });
    const { job, ready } = await fetchJson(`${CONSOLE}/maps?${query}`, { method: viewport.dataset.method });
    if (!ready) await finishJob(job, waiting);
    const mosaic = await fetchJson(`${CONSOLE}/jobs/${job}/tiles`);
    waiting.hidden = true;
    return { ...mosaic, job };
  } catch (error) {
    waiting.querySelector("p").textContent = `The image cannot be shown. ${error.message}`;
    return null;
  }
}

export class MosaicMap {
  // A `mosaic` with no `job` is a blank of that size.
  constructor(viewport, mosaic) {
    this.mosaic = mosaic;
    const metres = 2 ** mosaic.max_zoom * mosaic.pixel_size_m; // in one of Leaflet's units
    const crs = { ...L.CRS.Simple, distance: (a, b) => L.CRS.Simple.distance(a, b) * metres };
    this.map = L.map(viewport.querySelector(".canvas"), {
      crs,
      minZoom: -1,
      maxZoom: mosaic.max_zoom + BEYOND_PIXELS,
      zoomSnap: 0.25,
      attributionControl: false,
      doubleClickZoom: false,
      preferCanvas: true,
    });
    const bounds = L.latLngBounds(this.place([0, 0]), this.place([mosaic.width, mosaic.height]));
    this.map.fitBounds(bounds).setMaxBounds(bounds.pad(1));
    if (metres) L.control.scale({ imperial: false }).addTo(this.map);
    if (!mosaic.job) return;
    L.tileLayer(`${CONSOLE}/jobs/${mosaic.job}/results/tiles/{z}/{x}/{y}`, {
      bounds,
      tileSize: mosaic.tile_size,
      minZoom: -1,
      maxZoom: this.map.getMaxZoom(),
      minNativeZoom: 0,
      maxNativeZoom: mosaic.max_zoom,
    }).addTo(this.map);
  }

  place(point) {
    return this.map.unproject(point, this.mosaic.max_zoom);
  }

  point(place) {
    const { x, y } = this.map.project(place, this.mosaic.max_zoom);
    return [x, y];
  }

  toCoordinates([x, y]) {
    const [a, b, c, d, e, f] = this.mosaic.transform;
    return [a * x + b * y + c, d * x + e * y + f];
  }

  fromCoordinates([east, north]) {
    const [a, b, c, d, e, f] = this.mosaic.transform;
    const [x, y, area] = [east - c, north - f, a * e - b * d];
    return [(e * x - b * y) / area, (a * y - d * x) / area];
  }
}
