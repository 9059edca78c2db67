// A stimulus of one's own: in a condition, write stimulus = "ring.js" and options = {radius = 30}.

export const description = "a faint ring";

export function create({ canvas, options }) {
  const context = canvas.getContext("2d");
  return {
    draw(level) {
      context.clearRect(0, 0, canvas.width, canvas.height);
      context.strokeStyle = `rgb(255 255 255 / ${level})`;
      context.lineWidth = 6;
      context.beginPath();
      context.arc(canvas.width / 2, canvas.height / 2, options.radius ?? 40, 0, 2 * Math.PI);
      context.stroke();
    },
  };
}
