// On paper a rollout has a sheet for every host, whatever the filter. An audit has every row that the filter matches.

let closedOnScreen = [];

function preparePrint() {
  closedOnScreen = [...document.querySelectorAll("details:not([open])")];
  for (const details of closedOnScreen) details.open = true;
  if (data.rollout) byId("sheets").replaceChildren(html("h2", {}, `All ${hostCount(hosts.length)}`), sheets());
  else drawRows(Infinity);
}

function endPrint() {
  for (const details of closedOnScreen) details.open = false;
  byId("sheets").replaceChildren();
  if (!data.rollout) drawRows(view.limit);
}

function sheets() {
  const all = document.createDocumentFragment();
  const firstWith = new Map();
  for (const host of hosts) all.append(sheetOf(host, firstWith));
  return all;
}

// Returns a host's printed sheet. It is a table, since a browser repeats a table's head on each printed page.
function sheetOf(host, firstWith) {
  const batch = host.batch && html("span", { class: "quiet" }, ` batch ${host.batch}`);
  const title = html("h3", {}, host.name, " ", badge(host.outcome), host.code && html("code", {}, host.code), batch);
  const body = [html("p", {}, "Time: ", timeOf(host)), host.reason && html("p", {}, host.reason), host.result && ownResultOf(host, firstWith)];
  return html(
    "table",
    { class: "sheet" },
    html("thead", {}, html("tr", {}, html("th", {}, title))),
    html("tbody", {}, html("tr", {}, html("td", {}, body))),
  );
}

// Draws a host's result for its sheet. A text that hosts share is printed only for the first of them.
// `firstWith` has that first host's name for each text.
function ownResultOf(host, firstWith) {
  const elsewhere = new Map();
  const result = resultOf(host, (title, text) => {
    const key = JSON.stringify([title, text]);
    if (!firstWith.has(key)) firstWith.set(key, host.name);
    const first = firstWith.get(key);
    if (first !== host.name) elsewhere.set(first, [...(elsewhere.get(first) ?? []), title]);
    return first === host.name;
  });
  const references = [...elsewhere].map(([name, titles]) => html("p", {}, `As for ${name}: ${titles.join(", ")}.`));
  return [result, references.length > 0 && part("On an earlier sheet", references)];
}
