// Which hosts a chip or typed text selects. Both match a host's tags, which have the form `field:value`.

const VERDICTS = ["wrong", "slow", "unreachable", "failed", "unknown", "skipped", "fast"];
const ROW_FIELDS = ["name", "source", "hypervisor", "kernel", "outcome", "code"];
// A word that is a value of one of these must match a whole value, so that `fast` finds no `faster_source_available`.
const KEYWORD_FIELDS = ["verdict", "source", "outcome", "is", "time"];
const KEYWORDS = { verdict: VERDICTS, ...data.keywords }; // these count even if no host has them
const CHIP_FIELDS = ["card", "bar", "diff"]; // their values are the page's own, so no plain word matches them

function has(host, tag) {
  return shared[host.tags].includes(tag) || rowTags(host).includes(tag);
}

function valuesOf(host, field) {
  return shared[host.tags].map(splitTag).filter(([own]) => own === field).map(([, value]) => value);
}

function rowTags(host) {
  const tags = ROW_FIELDS.filter((field) => host[field] != null).map((field) => `${field}:${host[field]}`);
  tags.push(...(host.callers?.processes ?? []).filter(({ name }) => name).map(({ name }) => `process:${name}`));
  return host.read > 0 ? [...tags, barTag(host)] : tags;
}

function splitTag(tag) {
  const colon = tag.indexOf(":");
  return [tag.slice(0, colon), tag.slice(colon + 1)];
}

// field -> value -> hosts, in lower case. Built at the first word that is typed.
let searchIndex = null;

function buildIndex() {
  const fields = new Map(
    Object.entries(KEYWORDS).map(([field, words]) => [field, new Map(words.map((word) => [word, []]))]),
  );
  for (const host of hosts) {
    for (const tag of [...shared[host.tags], ...rowTags(host)]) {
      const [field, value] = splitTag(tag.toLowerCase());
      if (!fields.has(field)) fields.set(field, new Map());
      const values = fields.get(field);
      if (!values.has(value)) values.set(value, []);
      values.get(value).push(host);
    }
  }
  return fields;
}

function hostsMatching(word) {
  searchIndex ??= buildIndex();
  const [field, value] = splitTag(word);
  if (word.includes(":") && searchIndex.has(field)) {
    return hostsWith([field], value, searchIndex.get(field).has(value));
  }
  const isKeyword = KEYWORD_FIELDS.some((each) => searchIndex.get(each)?.has(word));
  // The word `changed` means the outcome, and must not match change:changed. `unknown` must not match watched_by.
  const shadowed = [isKeyword && "change", word === "unknown" && "watched_by"];
  const fields = [...searchIndex.keys()].filter((each) => !CHIP_FIELDS.includes(each) && !shadowed.includes(each));
  return hostsWith(fields, word, isKeyword);
}

function hostsWith(fields, text, whole) {
  const found = new Set();
  for (const field of fields) {
    for (const [value, members] of searchIndex.get(field)) {
      if (whole ? value === text : value.includes(text)) members.forEach((host) => found.add(host));
    }
  }
  return found;
}

// A keyword of several words, such as `awaits a reboot`, is one word.
const PHRASES = Object.values(KEYWORDS).flat().filter((word) => word.includes(" "));
const WORD = new RegExp(`(?:\\w+:)?(?:${PHRASES.join("|")})(?!\\S)|(?:"[^"]*"?|[^\\s"])+`, "g");

function wordsOf(text) {
  return (text.toLowerCase().match(WORD) ?? []).map((word) => word.replaceAll('"', ""));
}

// Returns the one service that a chip or a typed `service:NAME` selects among these hosts, or null.
function selectedService(text, chip, matching) {
  const [field, value] = splitTag(chip);
  if (field === "service") return value;
  const typed = wordsOf(text).find((word) => word.startsWith("service:"))?.slice("service:".length);
  if (!typed) return null;
  const names = [...new Set(matching.flatMap((host) => Object.keys(host.services ?? {})))];
  const partly = names.filter((name) => name.toLowerCase().includes(typed));
  return names.find((name) => name.toLowerCase() === typed) ?? (partly.length === 1 ? partly[0] : null);
}

// Returns the hosts that match every typed word and the chip. A value in quotes may hold spaces.
function filterHosts(text, chip) {
  const matches = wordsOf(text).map(hostsMatching);
  return hosts.filter((host) => (!chip || has(host, chip)) && matches.every((found) => found.has(host)));
}
