// The table of hosts. Rows are drawn a page at a time, so any fleet stays quick.

const PAGE = 100;
const collator = new Intl.Collator("en", { numeric: true });

// `value` sorts a column, and `show` draws it where that differs.
const HOST = { title: "Host", value: (host) => host.name, show: opener };
const VERDICT = { title: "Verdict", value: (host) => VERDICTS.indexOf(host.state), show: (host) => badge(host.state) };
const TIME = { title: "Time", value: (host) => data.keywords.time.indexOf(valuesOf(host, "time")[0]), show: timeOf };
const HYPERVISOR = { title: "Hypervisor", value: (host) => host.hypervisor };
const CORES = { title: "Cores", figure: true, costliestFirst: true, value: coresOf, show: (host) => cores(coresOf(host)) };
const AUDIT_COLUMNS = [
  HOST,
  VERDICT,
  TIME,
  { title: "Source", value: (host) => host.source, show: sourceOf },
  { title: "Read", figure: true, costliestFirst: true, value: (host) => host.read, show: (host) => nanoseconds(host.read) },
  CORES,
  { title: "Cause", value: (host) => valuesOf(host, "cause")[0], show: causesOf },
  HYPERVISOR,
  { title: "Kernel", value: (host) => host.kernel },
  { title: "Audited", value: (host) => host.audited, show: auditedOf },
];
const ROLLOUT_COLUMNS = [
  HOST,
  { title: "Batch", figure: true, value: (host) => host.batch },
  { title: "Outcome", value: (host) => host.outcome, show: (host) => badge(host.outcome) },
  { title: "Before", value: (host) => host.result?.before?.read_ns, show: (host) => moment(host.result?.before) },
  { title: "After", value: (host) => after(host)?.read_ns, show: (host) => moment(after(host)) },
  { title: "Code", value: (host) => host.code, show: (host) => breakable(host.code) },
  VERDICT,
  TIME,
  { title: "Watched by", value: watcherOf },
  HYPERVISOR,
];
let service = null; // while one is selected, the column of cores shows only its share
const columns = (data.rollout ? ROLLOUT_COLUMNS : AUDIT_COLUMNS).filter(
  (column) => column === HOST || hosts.some((host) => (column.show ?? column.value)(host) != null),
);

function keyOf(column) {
  return column.title.toLowerCase().replaceAll(" ", "_");
}

function titleOf(column) {
  return column === CORES && service !== null ? `Cores of ${printable(service)}` : column.title;
}

function coresOf(host) {
  return service === null ? host.cores : host.services?.[service];
}

function watcherOf(host) {
  return valuesOf(host, "watched_by")[0];
}

function sourceOf(host) {
  const watcher = watcherOf(host);
  return watcher ? [host.source, " ", html("span", { class: "quiet" }, `watched by ${watcher}`)] : host.source;
}

function timeOf(host) {
  const missing = valuesOf(host, "missing").join(", ");
  return [badge(valuesOf(host, "time")[0]), missing && [" ", html("span", { class: "quiet" }, missing)]];
}

// Returns the audit time only for facts from before this run, so that the column appears only if there are some.
function auditedOf(host) {
  return has(host, "is:audited earlier") ? html("time", {}, host.audited?.slice(0, 10) ?? "unknown") : null;
}

function causesOf(host) {
  const shown = (code) => html("span", { class: "cause" }, breakable(code), host.muted?.includes(code) && [" ", badge("muted")]);
  const codes = valuesOf(host, "cause");
  return codes.length > 0 ? codes.map((code, index) => [index > 0 && ", ", shown(code)]) : null;
}

function after(host) {
  return ["not started", "interrupted"].includes(host.outcome) ? null : host.result?.after;
}

function comparing(column, direction) {
  return (a, b) => {
    const [first, second] = [column.value(a), column.value(b)];
    if (first == null || second == null) return (first == null) - (second == null); // blanks last, either way
    return direction * (typeof first === "number" ? first - second : collator.compare(first, second));
  };
}

function refresh() {
  const sorted = columns.find((column) => keyOf(column) === view.sort);
  view.matching = filterHosts(view.text, view.chip);
  service = selectedService(view.text, view.chip, view.matching);
  if (service !== null) view.matching.sort(comparing(CORES, -1));
  if (sorted) view.matching.sort(comparing(sorted, view.descending ? -1 : 1));
  view.limit = PAGE;

  byId("table").tHead.querySelectorAll("th").forEach((header, index) => {
    header.firstChild.textContent = titleOf(columns[index]);
    if (columns[index] === sorted) header.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
    else header.removeAttribute("aria-sort");
  });
  const chip = [...document.querySelectorAll("[data-filter]")].find((each) => each.dataset.filter === view.chip);
  byId("clear").hidden = !view.chip;
  byId("clear").textContent = `Only ${printable(chip?.dataset.label ?? view.chip)} \u00d7`;
  byId("typed").textContent = view.text && `Filter: ${printable(view.text)}`;
  byId("matches").textContent = `${figure(view.matching.length)} of ${hostCount(hosts.length)}`;
  explainUnseenHosts();
  drawRows(view.limit);
}

// Explains why a host that the URL names is not shown: the report lacks it, or the URL's own filter hides it.
function explainUnseenHosts() {
  const isAmong = (some, name) => some.some((host) => host.name === name);
  const absent = [...view.open].filter((name) => !isAmong(hosts, name));
  byId("not-found").hidden = absent.length === 0;
  byId("not-found").textContent = printable(`This report has no host named ${absent.join(", ")}.`);
  const filteredOut = [...view.open].filter((name) => isAmong(hosts, name) && !isAmong(view.matching, name));
  byId("filtered-out").hidden = filteredOut.length === 0;
  byId("filtered-out").firstChild.textContent = printable(`The filter hides ${filteredOut.join(", ")}.`);
}

// Draws the rows up to `limit`. An open host is drawn even beyond the limit, so that a link to it works.
function drawRows(limit) {
  const drawn = view.matching.filter((host, index) => index < limit || view.open.has(host.name));
  const rows = document.createDocumentFragment();
  for (const host of drawn) rows.append(rowOf(host), ...(view.open.has(host.name) ? [evidenceRowOf(host)] : []));
  byId("table").tBodies[0].replaceChildren(rows);
  const left = view.matching.length - drawn.length;
  byId("more").hidden = left === 0;
  byId("more").textContent = `Show more (${figure(left)} left)`;
}

function showMore() {
  const firstNew = view.limit;
  view.limit += 5 * PAGE;
  drawRows(view.limit);
  document.querySelectorAll("tr.host button")[firstNew].focus();
}

function opener(host) {
  return html("button", { type: "button", "aria-expanded": view.open.has(host.name) }, host.name);
}

function evidenceRowOf(host) {
  return html("tr", { class: "evidence" }, html("td", { colspan: columns.length }, evidenceOf(host)));
}

function rowOf(host) {
  const cell = (column) =>
    html("td", { class: column.figure ? "figure" : "", "data-title": titleOf(column) }, (column.show ?? column.value)(host));
  const row = html("tr", { class: "host" }, columns.map(cell));
  row.addEventListener("click", () => {
    const opening = !view.open.delete(host.name);
    if (opening) {
      view.open.add(host.name);
      row.after(evidenceRowOf(host));
    } else {
      row.nextSibling.remove();
    }
    row.querySelector("button").setAttribute("aria-expanded", opening);
    view.isTyping = false;
    writeAddress(view, false);
  });
  return row;
}

function headerOf(column) {
  const header = html("th", column.figure ? { class: "figure" } : {}, html("button", { type: "button" }, column.title));
  header.addEventListener("click", () => {
    update({ sort: keyOf(column), descending: view.sort === keyOf(column) ? !view.descending : !!column.costliestFirst });
  });
  return header;
}
