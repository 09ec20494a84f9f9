// The cost of a read across the fleet: a histogram for each source and verdict, on one logarithmic axis.

const PLOT = { width: 1100, left: 250, right: 36, row: 46, axis: 26, binsPerDecade: 24 };

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// `select(label, test)` is called with the hosts of a bar.
function drawPlot(select) {
  const timed = hosts.filter((host) => host.read > 0).sort((a, b) => a.read - b.read);
  if (timed.length === 0) return;

  const median = (row) => (row[(row.length - 1) >> 1].read + row[row.length >> 1].read) / 2;
  const rows = [...groupBy(timed, (host) => `${host.source} ${host.state}`).values()];
  rows.sort((a, b) => median(a) - median(b));

  const firstDecade = Math.min(1, Math.floor(Math.log10(timed[0].read)));
  const lastDecade = Math.max(3, Math.floor(Math.log10(timed.at(-1).read)) + 1);
  const span = PLOT.width - PLOT.left - PLOT.right;
  const x = (exponent) => PLOT.left + (span * (exponent - firstDecade)) / (lastDecade - firstDecade);
  const bottom = rows.length * PLOT.row + 4;

  const axis = [];
  for (let decade = firstDecade; decade <= lastDecade; decade++) {
    for (const step of decade < lastDecade ? [1, 3] : [1]) {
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
    const base = (index + 1) * PLOT.row;
    const { source, state } = row[0];
    return [
      svg("line", { x1: 8, x2: PLOT.width - PLOT.right, y1: base, y2: base }),
      svg("text", { x: 8, y: base - 24 }, `${source ?? "unknown source"}, ${state}`),
      svg("text", { class: "quiet", x: 8, y: base - 8 }, `${hostCount(row.length)}, median ${nanoseconds(median(row))}`),
      barsOf(row, base, x, select),
    ];
  });

  const viewBox = `0 0 ${PLOT.width} ${bottom + PLOT.axis}`;
  const picture = svg("svg", { viewBox, role: "img", "aria-label": "Cost of a read, by source" }, axis, histograms);
  document.getElementById("plot").append(picture);
  document.getElementById("cost").hidden = false;
}

function barsOf(row, base, x, select) {
  const bins = groupBy(row, (host) => Math.floor(Math.log10(host.read) * PLOT.binsPerDecade));
  const tallest = Math.max(...[...bins.values()].map((members) => members.length));
  const room = PLOT.row - 10;

  return [...bins].map(([bin, members]) => {
    const left = x(bin / PLOT.binsPerDecade);
    const width = x((bin + 1) / PLOT.binsPerDecade) - left - 1;
    const height = Math.max(4, (room * members.length) / tallest); // a lone outlier must stay visible
    const range = [...new Set([members[0].read, members.at(-1).read].map(nanoseconds))].join(" to ");
    const bar = svg(
      "g",
      { class: members[0].state },
      svg("title", {}, `${members.length === 1 ? members[0].name : hostCount(members.length)}: ${range}`),
      svg("rect", { class: "reach", x: left, y: base - room, width, height: room }),
      svg("rect", { x: left, y: base - height, width, height, rx: 1.5 }),
    );
    const chosen = new Set(members);
    bar.addEventListener("click", () => select(`${members[0].source}, ${range}`, (host) => chosen.has(host)));
    return bar;
  });
}
