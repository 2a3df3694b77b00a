// The map of turns: near points mean similar things. Drawing around points selects them.

import { fill, h } from "./dom.js";

const HEIGHT = 490;
const MARGIN = 24;
const REACH = 10;
const MAX_CAPTIONS = 30;
/** Where a caption may stand below the middle of its points, the best place first. */
const CAPTION_OFFSETS = [-30, 10, -54, 34];

function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
}

function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

function scale(numbers, length) {
  const low = Math.min(...numbers);
  const range = Math.max(...numbers) - low || 1;
  return numbers.map((number) => MARGIN + ((number - low) / range) * (length - 2 * MARGIN));
}

/** `points` are [turn, x, y, text, index into `groups`]. `initial` has the selected turns. */
export default function mount(root, { points, groups, initial }, notify) {
  const canvas = h("canvas", { role: "img" });
  const captions = h("div.ss-captions");
  const tip = h("div.ss-tip", { hidden: true });
  const swatches = groups.map(({ colour }) => h(`span.ss-swatch.ss-c${colour}`, { hidden: true }));
  fill(root, h("div.ss-plot", {}, canvas, captions, tip, swatches));
  const pen = canvas.getContext("2d");
  let [xs, ys] = [[], []];
  const circled = new Set(initial);
  let selected = new Set([...points.keys()].filter((index) => circled.has(points[index][0])));
  let lasso = null;

  function draw() {
    const colours = swatches.map((swatch) => getComputedStyle(swatch).color);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, canvas.width, canvas.height);
    points.forEach((point, index) => {
      pen.globalAlpha = selected.size && !selected.has(index) ? 0.15 : 0.8;
      pen.fillStyle = colours[point[4]];
      pen.beginPath();
      pen.arc(xs[index], ys[index], 3.5, 0, 2 * Math.PI);
      pen.fill();
    });
    pen.globalAlpha = 1;
    pen.strokeStyle = getComputedStyle(root).color;
    if (lasso) pen.stroke(lasso);
    canvas.ariaLabel = `Map of turns, ${selected.size} selected`;
  }

  function layOut() {
    const width = root.clientWidth;
    Object.assign(canvas, { width: width * devicePixelRatio, height: HEIGHT * devicePixelRatio });
    canvas.style.height = `${HEIGHT}px`;
    xs = scale(
      points.map((point) => point[1]),
      width,
    );
    ys = scale(
      points.map((point) => point[2]),
      HEIGHT,
    );
    fill(captions);
    const taken = [];
    const members = Map.groupBy(points.keys(), (index) => points[index][4]);
    const largest = [...members].sort((a, b) => b[1].length - a[1].length).slice(0, MAX_CAPTIONS);
    for (const [group, own] of largest) {
      const { name, colour } = groups[group];
      const caption = captions.appendChild(h(`bdi.ss-chip.ss-c${colour}`, {}, name));
      const left = median(own.map((index) => xs[index])) - caption.offsetWidth / 2;
      caption.style.left = `${Math.max(0, Math.min(left, width - caption.offsetWidth))}px`;
      const middle = median(own.map((index) => ys[index]));
      const fits = (offset) => {
        caption.style.top = `${Math.max(0, Math.min(middle + offset, HEIGHT - MARGIN))}px`;
        return !taken.some((other) => overlap(caption.getBoundingClientRect(), other));
      };
      if (CAPTION_OFFSETS.some(fits)) taken.push(caption.getBoundingClientRect());
      else caption.remove();
    }
    draw();
  }

  function nearest({ offsetX, offsetY }) {
    const distances = xs.map((x, index) => Math.hypot(x - offsetX, ys[index] - offsetY));
    const least = Math.min(...distances);
    return least < REACH ? distances.indexOf(least) : -1;
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    lasso = new Path2D();
    lasso.moveTo(event.offsetX, event.offsetY);
  };
  canvas.onpointermove = (event) => {
    const index = lasso ? -1 : nearest(event);
    tip.hidden = index < 0;
    if (lasso) {
      lasso.lineTo(event.offsetX, event.offsetY);
      draw();
    } else if (index >= 0) {
      fill(
        tip,
        h("bdi.ss-strong", {}, groups[points[index][4]].name),
        h("div", { dir: "auto" }, points[index][3]),
      );
      tip.style.left = `${Math.min(xs[index] + 12, root.clientWidth - tip.offsetWidth)}px`;
      tip.style.top = `${ys[index] + 12}px`;
    }
  };
  canvas.onpointerleave = () => (tip.hidden = true);
  canvas.onpointerup = (event) => {
    if (!lasso) return; // The press began beside the map.
    pen.resetTransform();
    const inside = [...points.keys()].filter((index) =>
      pen.isPointInPath(lasso, xs[index], ys[index]),
    );
    selected = new Set(inside.length ? inside : [nearest(event)].filter((index) => index >= 0));
    lasso = null;
    draw();
    notify({ turns: [...selected].map((index) => points[index][0]) });
  };
  new ResizeObserver(layOut).observe(root);
}
