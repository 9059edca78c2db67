// A small SVG plot of the series that the server sends.

const [WIDTH, HEIGHT, LEFT, RIGHT, ABOVE, BELOW] = [520, 220, 44, 14, 26, 34];
const COLOURS = { line: ["#222222", "#0072B2"], marks: ["#0072B2", "#8C8C8C", "#D55E00"] };

const circle = ([x, y]) => `M${x - 2.5} ${y}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0`;
const cross = ([x, y]) => `M${x - 2.5} ${y - 2.5}l5 5m0-5l-5 5`;
const PATHS = {
  line: (points) => `M${points.join("L")}`,
  dots: (points) => points.map(circle).join(""),
  rings: (points) => points.map(circle).join(""),
  crosses: (points) => points.map(cross).join(""),
};

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function ticks(low, high, finest = 0) {
  const rough = Math.max((high - low) / 5, finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(6));
}

export function plot({ x, y, bottom = 0, top, series }) {
  const points = series.flatMap(([, , points]) => points);
  const xs = points.length ? points.map((point) => point[0]) : [1];
  const [first, last] = [Math.min(...xs) - 1, Math.max(...xs) + 1];
  const highest = top ?? 1.05 * Math.max(0.1, ...points.map((point) => point[1]));
  const across = (value) => LEFT + ((value - first) / (last - first)) * (WIDTH - LEFT - RIGHT);
  const up = (value) => HEIGHT - BELOW - ((value - bottom) / (highest - bottom)) * (HEIGHT - ABOVE - BELOW);
  const label = (text, x, y, anchor, more) => shape("text", { x, y, "text-anchor": anchor, ...more }, text);

  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${y} by ${x}` });
  for (const value of ticks(bottom, highest)) {
    svg.append(
      shape("path", { d: `M${LEFT} ${up(value)}H${WIDTH - RIGHT}`, stroke: "#e4e8ec" }),
      label(value, LEFT - 6, up(value) + 4, "end"),
    );
  }
  for (const value of ticks(first, last, 1)) svg.append(label(value, across(value), HEIGHT - BELOW + 15, "middle"));
  svg.append(
    label(x, (LEFT + WIDTH - RIGHT) / 2, HEIGHT - 3, "middle"),
    label(y, -HEIGHT / 2, 11, "middle", { transform: "rotate(-90)" }),
  );
  series.forEach(([name, mark, points], index) => {
    const stroke = (COLOURS[mark] ?? COLOURS.marks)[index];
    const draw = (places) => shape("path", { d: PATHS[mark](places), stroke, "stroke-width": 1.3, fill: mark === "dots" ? stroke : "none" });
    const key = LEFT + 8 + 155 * index;
    svg.append(draw(mark === "line" ? [[key - 7, 10], [key + 7, 10]] : [[key, 10]]), label(name, key + 12, 14, "start"));
    if (points.length) svg.append(draw(points.map(([a, b]) => [across(a), up(b)])));
  });
  return svg;
}
