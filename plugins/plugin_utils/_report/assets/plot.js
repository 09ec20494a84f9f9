// The cost of a read across the fleet: a histogram for each source and verdict, on one logarithmic axis.

const BINS_PER_DECADE = 24;
// Where there is no room beside a histogram, its label stands above it.
const WIDE_PLOT = { left: 250, right: 36, row: 46, steps: [1, 3] };
const NARROW_PLOT = { left: 22, right: 22, row: 84, steps: [1] };
const BAR_HEIGHT = 36;
const AXIS_HEIGHT = 26;

function binOf(host) {
  return Math.floor(Math.log10(host.read) * BINS_PER_DECADE);
}

function barTag(host) {
  return `bar:${host.source}-${host.state}-${binOf(host)}`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function drawPlot() {
  const timed = hosts.filter((host) => host.read > 0).sort((a, b) => a.read - b.read);
  byId("cost").hidden = timed.length === 0;
  const width = byId("plot").clientWidth;
  if (timed.length === 0 || byId("plot").firstChild?.viewBox.baseVal.width === width) return;
  const layout = width < 700 ? NARROW_PLOT : WIDE_PLOT;

  const median = (row) => (row[(row.length - 1) >> 1].read + row[row.length >> 1].read) / 2;
  const rows = [...groupBy(timed, (host) => `${host.source} ${host.state}`).values()];
  rows.sort((a, b) => median(a) - median(b));

  const firstDecade = Math.min(1, Math.floor(Math.log10(timed[0].read)));
  const lastDecade = Math.max(3, Math.floor(Math.log10(timed.at(-1).read)) + 1);
  const span = width - layout.left - layout.right;
  const x = (exponent) => layout.left + (span * (exponent - firstDecade)) / (lastDecade - firstDecade);
  const bottom = rows.length * layout.row + 4;

  const axis = [];
  for (let decade = firstDecade; decade <= lastDecade; decade++) {
    for (const step of decade < lastDecade ? layout.steps : [1]) {
      const at = x(decade + Math.log10(step));
      const value = step * 10 ** decade;
      const label = value < 1000 ? `${+value.toPrecision(1)} ns` : `${figure(value / 1000)} \u00b5s`;
      axis.push(
        svg("line", { x1: at, x2: at, y1: 0, y2: bottom }),
        svg("text", { class: "quiet", x: at, y: bottom + 16, "text-anchor": "middle" }, label),
      );
    }
  }

  const histograms = rows.map((row, index) => {
    const base = (index + 1) * layout.row;
    const top = base - layout.row + 22;
    const { source, state } = row[0];
    return [
      svg("line", { x1: 8, x2: width - layout.right, y1: base, y2: base }),
      svg("text", { x: 8, y: top }, `${source ?? "unknown clocksource"}, ${state}`),
      svg("text", { class: "quiet", x: 8, y: top + 16 }, `${hostCount(row.length)}, median ${nanoseconds(median(row))}`),
      barsOf(row, base, x),
    ];
  });

  const viewBox = `0 0 ${width} ${bottom + AXIS_HEIGHT}`;
  const picture = svg("svg", { viewBox, role: "group", "aria-label": "Cost of a read, by clocksource" }, axis, histograms);
  byId("plot").replaceChildren(picture);
}

// Draws one histogram's bars. Tab stops once in each histogram, and the arrow keys move along it.
function barsOf(row, base, x) {
  const bins = groupBy(row, binOf);
  const tallest = Math.max(...[...bins.values()].map((members) => members.length));

  const bars = [...bins].map(([bin, members], index) => {
    const [first] = members;
    const left = x(bin / BINS_PER_DECADE);
    const width = Math.max(1, x((bin + 1) / BINS_PER_DECADE) - left - 1);
    const height = Math.max(4, (BAR_HEIGHT * members.length) / tallest); // a lone outlier must stay visible
    const range = [...new Set([first.read, members.at(-1).read].map(nanoseconds))].join(" to ");
    const label = `${first.source}, ${range}`;
    return svg(
      "g",
      { class: first.state, role: "button", tabindex: index ? -1 : 0, "data-filter": barTag(first), "data-label": label },
      svg("title", {}, `${members.length === 1 ? first.name : hostCount(members.length)} on ${label}`),
      svg("rect", { class: "reach", x: left, y: base - BAR_HEIGHT, width, height: BAR_HEIGHT }),
      svg("rect", { x: left, y: base - height, width, height, rx: 1.5 }),
    );
  });
  bars.forEach((bar, index) => {
    bar.addEventListener("keydown", (event) => {
      const next = { ArrowLeft: bars[index - 1], ArrowRight: bars[index + 1], Home: bars[0], End: bars.at(-1) }[event.key];
      const selects = event.key === "Enter" || event.key === " ";
      if (event.altKey || !(next || selects)) return; // Alt and an arrow is Back or Forward
      event.preventDefault();
      if (selects) return selectChip(bar.dataset.filter);
      [bar.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    });
  });
  return bars;
}
