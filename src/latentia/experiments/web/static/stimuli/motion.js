// Random dots. The level is the coherence: at each update, each dot moves sideways with that
// probability, and otherwise as far in a random direction. So no single dot gives the answer away.

const DOTS = 150;
const RADIUS = 2; // px
const SPEED = 150; // px a second

export const description = "dots that drift together to one side";
export const question = "Do the dots drift to the left or to the right?";
export const size = 280;

export function create({ canvas, answer }) {
  const context = canvas.getContext("2d");
  const dots = Array.from({ length: DOTS }, () => ({ x: size * Math.random(), y: size * Math.random() }));
  let before = null;
  context.arc(size / 2, size / 2, size / 2, 0, 2 * Math.PI);
  context.clip();
  return {
    draw(level, seconds) {
      const step = SPEED * Math.min(0.2, seconds - (before ?? seconds));
      before = seconds;
      context.clearRect(0, 0, size, size);
      dots.forEach((dot, index) => {
        const direction = Math.random() < level ? (answer ? 0 : Math.PI) : 2 * Math.PI * Math.random();
        dot.x = (dot.x + step * Math.cos(direction) + size) % size;
        dot.y = (dot.y + step * Math.sin(direction) + size) % size;
        context.fillStyle = index % 2 ? "#000" : "#fff";
        context.beginPath();
        context.arc(dot.x, dot.y, RADIUS, 0, 2 * Math.PI);
        context.fill();
      });
    },
  };
}
