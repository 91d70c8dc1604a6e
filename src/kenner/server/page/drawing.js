// A graph drawn by Cytoscape, in the page's colours.

import { h } from "./dom.js";
import { button } from "./parts.js";
import { state } from "./state.js";
import cytoscape from "./vendor/cytoscape.js";

const FONT = "system-ui, sans-serif";
const LABEL_PLACES = [0.42, 0.58, 0.34, 0.66, 0.26, 0.74]; // shares of an edge, after its middle
const APART = 72; // pixels between the bends of edges that join the same two nodes
const SPREADS = [1, 1.25, 1.6, 2, 2.6];
const ruler = document.createElement("canvas").getContext("2d");

export function textWidth(text) {
  ruler.font = `13px ${FONT}`;
  return ruler.measureText(text).width;
}

function colour(name) {
  const probe = document.body.appendChild(h("span"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function styles() {
  const [text, muted, surface, soft, line] = ["text", "muted", "surface", "soft", "edge"].map(
    colour,
  );
  const [accent, guess, pale] = ["accent", "guess", "guess-soft"].map(colour);
  const lines = (shade) => ({
    "line-color": shade,
    "target-arrow-color": shade,
    "source-arrow-color": shade,
  });
  return Object.entries({
    "node, edge": {
      label: "data(label)",
      "font-family": FONT,
      "font-size": 13,
      "overlay-opacity": 0,
    },
    node: {
      shape: "round-rectangle",
      width: "data(width)",
      height: "data(height)",
      color: text,
      "text-valign": "center",
      "text-wrap": "wrap",
      "background-color": soft,
      "border-width": 1,
      "border-color": line,
    },
    "node.main": { "background-color": accent, "border-color": accent, color: surface },
    "node.note": {
      "background-color": surface,
      "border-width": 0,
      color: muted,
      "font-style": "italic",
    },
    "node.predicted": { "background-color": pale, "border-color": guess, "border-style": "dashed" },
    edge: {
      width: 1.4,
      ...lines(line),
      color: muted,
      "font-size": 12,
      "text-wrap": "wrap",
      "text-background-color": surface,
      "text-background-opacity": 1,
      "text-background-padding": 2,
      "text-margin-x": "data(right)",
      "text-margin-y": "data(down)",
      "curve-style": "bezier",
      "control-point-step-size": "data(apart)",
      "target-arrow-shape": "triangle",
    },
    "edge.plain": { "target-arrow-shape": "none" },
    "edge.branch": {
      "curve-style": "round-taxi",
      "taxi-direction": "horizontal",
      "taxi-turn": "data(turn)",
    },
    "edge.incoming": { "target-arrow-shape": "none", "source-arrow-shape": "triangle" },
    "edge.arched": {
      "curve-style": "unbundled-bezier",
      "edge-distances": "node-position",
      "control-point-weights": "data(along)",
      "control-point-distances": "data(aside)",
    },
    "edge:loop": { "loop-direction": "0deg", "control-point-step-size": 70 },
    "edge.predicted": { ...lines(guess), color: guess, width: 1.8, "line-style": "dashed" },
    "edge.lit": { ...lines(accent), color: accent, width: 2.2, "z-index": 2 },
    ".faded": { opacity: 0.22 },
  }).map(([selector, style]) => ({ selector, style }));
}

/** The point of an edge at `share` of its way. */
function pointOn(edge, share) {
  const [from, to] = [edge.sourceEndpoint(), edge.targetEndpoint()];
  const control = edge.controlPoints()?.[0] ?? edge.midpoint();
  const [a, b, c] = [(1 - share) ** 2, 2 * share * (1 - share), share ** 2];
  return { x: a * from.x + b * control.x + c * to.x, y: a * from.y + b * control.y + c * to.y };
}

const boxAround = ({ x, y }, { w, h: height }) => ({ x, y, w, h: height });
const overlap = (a, b) =>
  Math.abs(a.x - b.x) < (a.w + b.w) / 2 && Math.abs(a.y - b.y) < (a.h + b.h) / 2;

/** Slide each label along its edge to where it covers nothing. Gives whether all found room. */
function placeLabels(graph) {
  const taken = graph
    .nodes()
    .map((one) => boxAround(one.position(), { w: one.outerWidth(), h: one.outerHeight() }));
  const labelled = graph.edges().filter((edge) => edge.data("label"));
  const placed = labelled.map((edge) => {
    const lines = edge.data("label").split("\n");
    const size = { w: (Math.max(...lines.map(textWidth)) * 12) / 13 + 7, h: 12 * lines.length + 7 };
    const middle = edge.midpoint();
    const others = edge.isLoop() ? [] : LABEL_PLACES.map((share) => pointOn(edge, share));
    const boxes = [middle, ...others].map((point) => boxAround(point, size));
    const free = boxes.find((box) => !taken.some((other) => overlap(box, other)));
    const { x, y } = free ?? middle;
    edge.data({ right: x - middle.x, down: y - middle.y });
    taken.push(free ?? boxes[0]);
    return Boolean(free);
  });
  return placed.every(Boolean);
}

/** `arrange(width, spread)` gives the placed elements for a canvas so wide, `spread` times apart. */
export function drawing(description, arrange, ontap) {
  const canvas = h("div.canvas", { role: "img", "aria-label": description });
  let graph = null;
  let width = 0;

  function fit() {
    graph.resize().fit(undefined, 12);
    if (graph.zoom() > 1.1) graph.zoom(1.1).center();
  }

  function zoom(factor) {
    const renderedPosition = { x: graph.width() / 2, y: graph.height() / 2 };
    graph.zoom({ level: graph.zoom() * factor, renderedPosition });
  }

  function draw() {
    width = canvas.clientWidth;
    graph?.destroy();
    // The wheel and a swipe are left to scroll the page.
    const isFixed = matchMedia("(pointer: coarse)").matches;
    graph = cytoscape({
      container: canvas,
      style: styles(),
      layout: { name: "preset", fit: false },
      userZoomingEnabled: false,
      userPanningEnabled: !isFixed,
      boxSelectionEnabled: false,
      autounselectify: true,
    });
    for (const spread of SPREADS) {
      graph.elements().remove();
      graph.add(arrange(width, spread));
      graph.edges().data("apart", APART * spread);
      if (placeLabels(graph)) break;
    }
    const box = graph.elements().boundingBox();
    canvas.style.height = `${Math.max(170, box.h * Math.min(1.1, (width - 24) / box.w) + 28)}px`;
    fit();
    graph.on("tap", "node", ({ target }) => ontap(target.data()));
    graph.on("mouseover mouseout", ({ type, target }) => {
      canvas.title = (type === "mouseover" && target.data("title")) || "";
      canvas.style.cursor = canvas.title && target.isNode() ? "pointer" : "";
    });
  }

  const restyle = () => graph?.style(styles());
  const watcher = new ResizeObserver(() => {
    if (!canvas.isConnected && graph) {
      watcher.disconnect();
      state.events.removeEventListener("theme", restyle);
      graph.destroy();
    } else if (canvas.clientWidth && canvas.clientWidth !== width) {
      if (!graph) state.events.addEventListener("theme", restyle);
      requestAnimationFrame(() => canvas.clientWidth && draw());
    }
  });
  watcher.observe(canvas);

  const tool = (sign, title, action) =>
    Object.assign(button(".quiet", sign, action), { title, ariaLabel: title });
  const tools = [
    tool("+", "Zoom in", () => zoom(1.3)),
    tool("−", "Zoom out", () => zoom(1 / 1.3)),
    tool("Fit", "Fit the drawing", fit),
  ];
  const legend = [h("span.key", "stored"), h("span.key.predicted", "predicted")];
  const figure = h("figure.drawing", canvas, h("figcaption", legend, h("span.tools", tools)));

  /** Bring out the edges whose data pass `test`; without one, all are alike again. */
  figure.light = (test) => {
    graph?.elements().removeClass("lit faded");
    if (!test || !graph) return;
    const lit = graph.edges().filter((edge) => test(edge.data()));
    if (lit.empty()) return;
    graph
      .elements()
      .not(lit.addClass("lit"))
      .not(lit.connectedNodes())
      .not(".main, .predicted")
      .addClass("faded");
  };
  return figure;
}

/** A node that is as large as its label, which may have several lines. */
export function node(id, label, position, classes, data = {}) {
  const lines = label.split("\n");
  const size = { width: Math.max(...lines.map(textWidth)) + 16, height: 8 + 15 * lines.length };
  return { data: { id, label, ...size, ...data }, position, classes };
}

export const edge = (source, target, classes, data = {}) => ({
  data: { source, target, label: "", right: 0, down: 0, apart: APART, ...data },
  classes,
});

/** A name on at most three lines of about `length` letters. */
export function wrapped(name, length) {
  const lines = name.match(new RegExp(`\\S.{0,${length - 1}}(?=\\s|$)|\\S{${length}}`, "gu")) ?? [
    name,
  ];
  return lines.slice(0, 3).join("\n") + (lines.length > 3 ? "…" : "");
}
