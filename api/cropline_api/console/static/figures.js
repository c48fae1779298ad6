// Figures at full size, over the page.
import { element } from "./pages.js";

export function enlarge(address, title) {
  const close = element("button", { textContent: "Close" });
  const image = element("img", { src: address, alt: title });
  const dialog = element("dialog", { className: "enlarged", ariaLabel: title });
  dialog.append(close, image);
  for (const part of [close, image]) part.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

export function enlargeOnPress(link, address = link.href) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    enlarge(address, link.querySelector("img").alt);
  });
}
