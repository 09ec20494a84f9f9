// The table of hosts, and the wiring of the page. Rows are drawn a page at a time, so any fleet stays quick.

const PAGE = 100;
const STATE_ORDER = ["wrong", "slow", "unreachable", "failed", "unknown", "skipped", "fast"];
const collator = new Intl.Collator("en", { numeric: true });
const byId = (id) => document.getElementById(id);

// `value` sorts a column, and `show` draws it where that differs.
const HOST = { title: "Host", value: (host) => host.name, show: opener };
const VERDICT = { title: "Verdict", value: (host) => STATE_ORDER.indexOf(host.state), show: (host) => badge(host.state) };
const HYPERVISOR = { title: "Hypervisor", value: (host) => host.hypervisor };
const AUDIT_COLUMNS = [
  HOST,
  VERDICT,
  { title: "Source", value: (host) => host.source },
  { title: "Read", figure: true, value: (host) => host.read, show: (host) => nanoseconds(host.read) },
  { title: "Cores", figure: true, value: (host) => host.cores, show: (host) => figure(host.cores, 3) },
  { title: "Cause", value: (host) => host.cause, show: (host) => [host.cause, " ", has(host, "muted") && badge("muted")] },
  HYPERVISOR,
  { title: "Kernel", value: (host) => host.kernel },
];
const ROLLOUT_COLUMNS = [
  HOST,
  { title: "Batch", figure: true, value: (host) => host.batch },
  { title: "Outcome", value: (host) => host.outcome, show: (host) => badge(host.outcome) },
  { title: "Before", value: (host) => host.result?.before?.read_ns, show: (host) => moment(host.result?.before) },
  { title: "After", value: (host) => after(host)?.read_ns, show: (host) => moment(after(host)) },
  { title: "Code", value: (host) => host.code },
  VERDICT,
  HYPERVISOR,
];
const columns = (data.rollout ? ROLLOUT_COLUMNS : AUDIT_COLUMNS).filter((column) =>
  hosts.some((host) => (column.show ?? column.value)(host) != null),
);

const view = { selection: null, sortedBy: null, direction: 1, matching: [], drawn: 0 };

function has(host, tag) {
  return shared[host.tags].includes(tag);
}

function after(host) {
  return ["not started", "interrupted"].includes(host.outcome) ? null : host.result?.after;
}

function searchText(host) {
  const { name, state, source, cause, hypervisor, kernel, outcome, code } = host;
  const findings = shared[host.own?.findings] ?? [];
  const words = [name, state, source, cause, hypervisor, kernel, outcome, code];
  return [...words, ...findings.map((finding) => finding.code)].join(" ").toLowerCase();
}

function compare(a, b) {
  const [first, second] = [view.sortedBy.value(a), view.sortedBy.value(b)];
  if (first == null || second == null) return (first == null) - (second == null); // blanks last, either way
  return view.direction * (typeof first === "number" ? first - second : collator.compare(first, second));
}

function refresh() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  view.matching = hosts.filter(
    (host) => (view.selection?.test(host) ?? true) && words.every((word) => host.searchText.includes(word)),
  );
  if (view.sortedBy) view.matching.sort(compare);

  byId("matches").textContent = `${figure(view.matching.length)} of ${hostCount(hosts.length)}`;
  byId("clear").hidden = !view.selection;
  byId("clear").textContent = `Only ${printable(view.selection?.label)} \u00d7`;
  byId("table").tBodies[0].replaceChildren();
  view.drawn = 0;
  drawMore(PAGE);
}

function drawMore(number) {
  const rows = view.matching.slice(view.drawn, view.drawn + number).map(rowOf);
  byId("table").tBodies[0].append(...rows);
  view.drawn += rows.length;
  const left = view.matching.length - view.drawn;
  byId("more").hidden = left === 0;
  byId("more").textContent = `Show more (${figure(left)} left)`;
}

function opener(host) {
  return html("button", { type: "button", "aria-expanded": false }, host.name);
}

function rowOf(host) {
  const cell = (column) => html("td", column.figure ? { class: "figure" } : {}, (column.show ?? column.value)(host));
  const row = html("tr", { class: "host" }, columns.map(cell));
  row.addEventListener("click", () => {
    const button = row.querySelector("button");
    const opening = button.getAttribute("aria-expanded") === "false";
    button.setAttribute("aria-expanded", opening);
    if (opening) row.after(html("tr", { class: "evidence" }, html("td", { colspan: columns.length }, evidenceOf(host))));
    else row.nextSibling.remove();
  });
  return row;
}

function headerOf(column) {
  const header = html("th", column.figure ? { class: "figure" } : {}, html("button", { type: "button" }, column.title));
  header.addEventListener("click", () => {
    view.direction = view.sortedBy === column ? -view.direction : 1;
    view.sortedBy = column;
    document.querySelector("th[aria-sort]")?.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    refresh();
  });
  return header;
}

function select(label, test) {
  view.selection = { label, test };
  byId("search").value = "";
  refresh();
  byId("hosts").scrollIntoView();
}

// The clipboard is closed to a page served over plain HTTP; the command is then left selected.
async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
}

for (const host of hosts) host.searchText = searchText(host);
for (const button of document.querySelectorAll("[data-filter]")) {
  button.addEventListener("click", () => select(button.dataset.label, (host) => has(host, button.dataset.filter)));
}
for (const diff of document.querySelectorAll(".diff")) diff.replaceWith(diffOf(diff.textContent));
for (const button of document.querySelectorAll(".copy")) button.addEventListener("click", () => copy(button));
byId("search").addEventListener("input", refresh);
byId("more").addEventListener("click", () => drawMore(5 * PAGE));
byId("clear").addEventListener("click", () => {
  view.selection = null;
  refresh();
});
byId("table").tHead.append(html("tr", {}, columns.map(headerOf)));
drawPlot(select);
refresh();
if (hosts.length === 1) document.querySelector("tr.host").click();
