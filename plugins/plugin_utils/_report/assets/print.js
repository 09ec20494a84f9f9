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

// A table, since a browser repeats its head on each page that it runs over.
// `firstWith` has the host on whose sheet each shared text stands.
function sheetOf(host, firstWith) {
  const once = (title, text, nodes) => {
    const key = JSON.stringify([title, text]);
    if (firstWith.has(key)) return html("p", {}, `${title}: as for ${firstWith.get(key)}.`);
    firstWith.set(key, host.name);
    return nodes;
  };
  const batch = host.batch && html("span", { class: "quiet" }, ` batch ${host.batch}`);
  const title = html("h3", {}, host.name, " ", badge(host.outcome), host.code && html("code", {}, host.code), batch);
  const body = [html("p", {}, "Time: ", timeOf(host)), host.reason && html("p", {}, host.reason), host.result && resultOf(host, once)];
  return html(
    "table",
    { class: "sheet" },
    html("thead", {}, html("tr", {}, html("th", {}, title))),
    html("tbody", {}, html("tr", {}, html("td", {}, body))),
  );
}
