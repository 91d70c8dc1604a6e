// The reliability plot and the timeline, as SVG in the page's colours.

import { h, svg } from "./dom.js";
import { percent } from "./format.js";
import { statement } from "./parts.js";

export function reliabilityPlot(bins) {
  const x = (share) => 52 + 280 * share;
  const y = (share) => 292 - 280 * Math.min(1, Math.max(0, share));
  const line = (kind, x1, y1, x2, y2) => svg(`line.${kind}`, { x1, y1, x2, y2 });
  const grid = [0, 0.25, 0.5, 0.75, 1].map((at) => [
    line("grid", x(at), y(0), x(at), y(1)),
    line("grid", x(0), y(at), x(1), y(at)),
    svg("text", { x: x(at), y: 308, "text-anchor": "middle" }, percent(at)),
    svg("text", { x: 46, y: y(at) + 4, "text-anchor": "end" }, percent(at)),
  ]);
  const marks = bins.map(({ probability, share_true: share, count }) => {
    const error = 2 * Math.sqrt((share * (1 - share)) / count);
    const title = svg(
      "title",
      `Given a chance of ${percent(probability)}, right ${percent(share)} of ${count} times`,
    );
    return [
      line("spread", x(probability), y(share - error), x(probability), y(share + error)),
      svg("circle", { cx: x(probability), cy: y(share), r: 4 }, title),
    ];
  });
  return svg(
    "svg.chart",
    { viewBox: "0 0 350 332", role: "img", "aria-label": "Reliability plot" },
    grid,
    line("ideal", x(0), y(0), x(1), y(1)),
    svg("polyline", {
      points: bins.map((bin) => [x(bin.probability), y(bin.share_true)]).join(" "),
    }),
    marks,
    svg("text", { x: x(0.5), y: 327, "text-anchor": "middle" }, "Chance given to the first answer"),
    svg(
      "text",
      { transform: "translate(10 152) rotate(-90)", "text-anchor": "middle" },
      "How often it was right",
    ),
  );
}

const moment = (time) =>
  /^-?\d+$/.test(time) ? Number(time) : Date.parse(time.replace(/T.*/, "$&Z"));

/** A row a fact, with a dot at each time that it is cited for, up to the time asked about. */
export function timeline(events, asked, labelled) {
  const rows = new Map();
  for (const event of events) {
    const fact = JSON.stringify([event.head, event.relation, event.tail]);
    rows.set(fact, new Map(rows.get(fact)).set(event.time, event));
  }
  const first = events.reduce((a, b) => (moment(b.time) < moment(a.time) ? b : a)).time;
  const span = moment(asked.time) - moment(first) || 1;
  const dot = ({ time }) =>
    svg(
      "circle",
      { cx: `${2 + (96 * (moment(time) - moment(first))) / span}%`, cy: 10, r: 5 },
      svg("title", time),
    );
  const row = (selector, own) => {
    const track = svg("line", { x1: 0, x2: "100%", y1: 10, y2: 10 });
    const about = { role: "img", "aria-label": own.map(({ time }) => time).join(", ") };
    return h(
      selector,
      statement({ ...labelled(own[0]), time: null }),
      svg("svg", about, track, own.map(dot)),
    );
  };
  return h(
    "div.timeline",
    [...rows.values()].map((own) => row("div", [...own.values()])),
    row("div.predicted", [asked]),
    h("div", h("span"), h("span.axis", h("span", first), h("span", asked.time))),
  );
}
