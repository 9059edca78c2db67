// Stripes in noise. Each cell is light or dark, afresh on every update, and the level only tilts the
// odds. So brightness and contrast never change, and the stripes' end is no event on the screen.

const CELLS = 72; // across
const DARK = 64;
const LIGHT = 176; // the two average, in light, to the page's grey
const WAVELENGTH = 12; // cells
const SPREAD = 14; // cells

export const description = "a pattern of stripes in the flickering square";
export const question = "Do the stripes lean to the left or to the right?";

export function create({ canvas, options, answer }) {
  canvas.width = canvas.height = CELLS;
  const context = canvas.getContext("2d", { alpha: false });
  const image = context.createImageData(CELLS, CELLS);
  const pixels = image.data.fill(255);
  const angle = ((answer ? 1 : -1) * (options.orientation ?? 45) * Math.PI) / 180;
  const stripes = Float32Array.from({ length: CELLS * CELLS }, (_, cell) => {
    const x = (cell % CELLS) - (CELLS - 1) / 2;
    const y = Math.floor(cell / CELLS) - (CELLS - 1) / 2;
    const across = x * Math.cos(angle) + y * Math.sin(angle);
    return Math.sin((2 * Math.PI * across) / WAVELENGTH) * Math.exp(-(x * x + y * y) / (2 * SPREAD ** 2));
  });
  return {
    draw(level) {
      for (let cell = 0; cell < stripes.length; cell++) {
        const grey = 2 * Math.random() < 1 + level * stripes[cell] ? LIGHT : DARK;
        pixels[4 * cell] = pixels[4 * cell + 1] = pixels[4 * cell + 2] = grey;
      }
      context.putImageData(image, 0, 0);
    },
  };
}
