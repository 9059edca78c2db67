// Stripes in noise. Each cell is light or dark, afresh on every frame, and evidence only tilts the
// odds. So brightness and contrast never change, and the stripes' end is no event on the screen.

import { byId } from "./dom.js";

const DARK = 64;
const LIGHT = 176; // the two average, in light, to the page's grey
const WAVELENGTH = 12; // cells
const SPREAD = 14; // cells

const canvas = byId("patch");
const context = canvas.getContext("2d", { alpha: false });
const image = context.createImageData(canvas.width, canvas.height);
image.data.fill(255);

/** Return the function that draws one frame, with evidence from 0 to 1. */
export function patch(orientation) {
  const angle = (orientation * Math.PI) / 180;
  const stripes = Float32Array.from({ length: canvas.width * canvas.height }, (_, cell) => {
    const x = (cell % canvas.width) - (canvas.width - 1) / 2;
    const y = Math.floor(cell / canvas.width) - (canvas.height - 1) / 2;
    const across = x * Math.cos(angle) + y * Math.sin(angle);
    return Math.sin((2 * Math.PI * across) / WAVELENGTH) * Math.exp(-(x * x + y * y) / (2 * SPREAD ** 2));
  });
  return (evidence) => {
    const pixels = image.data;
    for (let cell = 0; cell < stripes.length; cell++) {
      const grey = 2 * Math.random() < 1 + evidence * stripes[cell] ? LIGHT : DARK;
      pixels[4 * cell] = pixels[4 * cell + 1] = pixels[4 * cell + 2] = grey;
    }
    context.putImageData(image, 0, 0);
  };
}
