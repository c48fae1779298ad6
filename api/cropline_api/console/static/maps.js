// The pages that have a map.
import { startDrawing } from "./drawing.js";
import { keptDrawing } from "./kept_drawings.js";
import { MosaicMap, prepareMosaic } from "./mosaic.js";
import { all, describe } from "./pages.js";
import { showTraits } from "./traits.js";

async function showMosaic(section) {
  const viewport = section.querySelector(".viewport");
  const mosaic = await prepareMosaic(viewport, section.dataset);
  if (!mosaic) return;
  const view = new MosaicMap(viewport, mosaic);
  const about = section.querySelector("[data-about]");
  const digits = mosaic.pixel_size_m && Math.abs(mosaic.transform[0]) < 1e-4 ? 6 : 1;
  const [left, bottom, right, top] = mosaic.extent.map((edge) => +edge.toFixed(digits));
  const metres = (pixels) => +(pixels * mosaic.pixel_size_m).toPrecision(3);
  describe(about.querySelector("dl"), [
    ["Size", `${mosaic.width.toLocaleString()} by ${mosaic.height.toLocaleString()} pixels`],
    ["Bands", mosaic.bands.join(", ") || `${mosaic.n_bands}, not named; the first is shown`],
    ...(mosaic.pixel_size_m
      ? [
          ["Pixel size", `${metres(100)} cm`],
          ["CRS", mosaic.crs],
          ["Extent", `${metres(mosaic.width)} by ${metres(mosaic.height)} m`],
          ["x", `${left} to ${right}`],
          ["y", `${bottom} to ${top}`],
        ]
      : [["CRS", "None, so lengths are in pixels"]]),
  ]);
  const button = about.querySelector("[data-draw]");
  if (!button) return;
  const kept = keptDrawing(section.dataset.images, view);
  if (kept) button.textContent = "Go on with your plots";
  section.querySelector("[data-bands]").hidden = mosaic.bands.length > 0 || mosaic.n_bands < 3;
  button.disabled = false;
  button.addEventListener("click", () => {
    about.hidden = true;
    startDrawing(section, view, kept);
  });
}

all("[data-mosaic]").forEach(showMosaic);
all("[data-traits]").forEach(showTraits);
