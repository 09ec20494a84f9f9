// The filter, the sort and the open hosts are kept in the URL, so that a link, a reload and Back work.

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const sort = given.get("sort") ?? "";
  return {
    text: given.get("q") ?? "",
    chip: given.get("only") ?? "",
    sort: sort.replace(/^-/, ""),
    descending: sort.startsWith("-"),
    open: new Set(given.getAll("open")),
  };
}

function writeAddress({ text, chip, sort, descending, open }, replaces) {
  const pairs = [["only", chip], ["q", text], ["sort", sort && (descending ? `-${sort}` : sort)]];
  pairs.push(...[...open].map((name) => ["open", name]));
  const hash = `#${new URLSearchParams(pairs.filter(([, value]) => value))}`.replaceAll("%3A", ":");
  if (hash === (location.hash || "#")) return;
  if (replaces) history.replaceState("own", "", hash);
  else history.pushState("own", "", hash);
}
