// Draws the details that appear when a host's row in the table is opened.

function evidenceOf(host) {
  const facts = factsOf(host);
  const stale = facts && !["wrong", "fast", "slow", "unknown"].includes(host.state);
  return [
    host.reason && part(`Why it is ${host.state}`, html("p", {}, host.reason)),
    host.result && resultOf(host),
    facts && part(stale ? "Findings when it last answered" : "Findings", findingsOf(facts, host.muted ?? [])),
    facts?.correctness && correctnessOf(facts.correctness),
    Object.entries(host.errors ?? {}).map(([what, reason]) => part(`No ${what}`, html("p", {}, reason))),
    html(
      "div",
      { class: "columns" },
      facts && html("div", {}, part("Host", describeHost(facts, host)), callersOf(host.callers)),
      facts && html("div", {}, host.timings ? benchmarkOf(host) : pathsOf(facts.vdso)),
    ),
    facts && logOf(facts.kernel_log),
  ];
}

function factsOf(host) {
  if (host.facts == null) return null;
  const own = Object.entries(host.own).map(([key, number]) => [key, shared[number]]);
  return { ...shared[host.facts], ...Object.fromEntries(own) };
}

function part(title, ...content) {
  return [html("h4", {}, title), content];
}

// Returns a list of labelled values. A null value reads "unknown"; an undefined one is left out.
function terms(values) {
  const word = (value) => {
    if (Array.isArray(value)) return value.join(" ") || "none";
    if (typeof value === "boolean") return value ? "yes" : "no";
    return value ?? "unknown";
  };
  const known = Object.entries(values).filter(([, value]) => value !== undefined);
  return html("dl", {}, known.map(([term, value]) => [html("dt", {}, term), html("dd", {}, word(value))]));
}

// Returns a table. The columns from `firstFigure` on are figures.
function grid(header, rows, firstFigure) {
  const line = (tag, cells) =>
    html("tr", {}, cells.map((cell, index) => html(tag, index >= firstFigure ? { class: "figure" } : {}, cell ?? "-")));
  return html("table", {}, line("th", header), rows.map((row) => line("td", row)));
}

function findingsOf(facts, muted) {
  const findings = facts.findings.map(({ code, severity, message }) =>
    html("p", {}, badge(muted.includes(code) ? "muted" : severity), " ", html("code", {}, code), " ", message),
  );
  // A finding that gives the advice already holds the evidence and the next step.
  return [!facts.advice.code && html("p", {}, facts.evidence, " ", facts.advice.summary), findings];
}

function correctnessOf(found) {
  const error = found.rate_error_ppm == null ? "" : ` \u00b1 ${figure(found.rate_error_ppm)}`;
  return part(
    "Is the time right?",
    terms({
      "Verdict": `${found.verdict}. ${found.evidence ?? ""}`,
      "Parts": ["order", "rate", "offset"].map((part) => `${part} ${found[part] ?? "unknown"}`).join(", "),
      "Offset": found.offset_s == null ? null : `${figure(found.offset_s, 3)} s, by ${found.offset_source}`,
      "Rate": found.rate_ppm == null ? null : `${figure(found.rate_ppm, 1)}${error} ppm, by ${found.rate_source}`,
      "Synchronized": found.synchronized,
      "Steal time": found.steal_percent == null ? null : `${figure(found.steal_percent, 2)}%`,
    }),
  );
}

function describeHost(facts, host) {
  const { groups, variables } = shared[host.inventory];
  const { platform, tsc, vdso } = facts;
  return terms({
    "Clocksource": facts.current,
    "Available": facts.available,
    "Chosen at boot": facts.at_boot,
    "Boot arguments": facts.boot_args,
    "Also set by": facts.managed_by?.length ? facts.managed_by : undefined,
    "TSC": tsc?.state,
    "TSC invariant": tsc?.invariant,
    "TSC trusted": tsc?.trusted,
    "TSC watchdog": tsc?.watchdog,
    "TSC watched by": watcherOf(host),
    "Guard": valuesOf(host, "guard")[0],
    "TSC flags": tsc?.flags,
    "vDSO mapped": vdso?.mapped,
    "Paths found by": vdso?.method,
    "Kernel": platform?.kernel,
    "Architecture": platform?.architecture,
    "CPUs": platform?.cpus,
    "Hypervisor": platform?.hypervisor,
    "Container": platform?.container,
    "Groups": groups.length > 0 ? groups : undefined,
    ...Object.fromEntries(Object.entries(variables).map(([name, value]) => [`Variable ${name}`, value ?? "not set"])),
    "Cores before and now": spentOf(host),
    "Audited": host.audited,
  });
}

function spentOf(host) {
  if (!host.spent) return undefined;
  const [earlier, now, estimated] = host.spent;
  return `${cores(earlier) ?? "unknown"} and ${cores(now) ?? "unknown"}${estimated ? ", estimated while fast" : ""}`;
}

function benchmarkOf(host) {
  const rows = shared[host.calls].map((call, index) => {
    const [path, ...times] = host.timings[index];
    return [breakable(call), path, ...times.map((time) => figure(time, time < 100 ? 1 : 0))];
  });
  return part("Cost of each call, in ns", grid(["Call", "Path", "Median", "Min", "Max", "Syscall", "Step"], rows, 2));
}

function pathsOf(vdso) {
  const rows = Object.entries(vdso?.paths ?? {});
  return rows.length > 0 && part("Path of each call", grid(["Call", "Path"], rows, 2));
}

function callersOf(callers) {
  if (!callers) return null;
  const note = (text) => html("p", { class: "quiet" }, text);
  const rows = (callers.processes ?? []).map((process) => [
    process.name, process.pod ?? process.unit, process.pid, figure(process.calls_per_second), cores(process.cpu_cores),
  ]);
  rows.push(["Whole host", "", "", figure(callers.calls_per_second), cores(callers.cpu_cores)]);
  return part(
    "Who pays",
    grid(["Process", "Unit or pod", "PID", "Syscalls/s", "Cores"], rows, 2),
    callers.sampled_one_in > 1 && note(`The figures of processes are estimates, from one call in ${callers.sampled_one_in}.`),
    callers.lost_events > 0 && note(`${figure(callers.lost_events)} calls could not be traced to a process.`),
    callers.not_seen && note(callers.not_seen),
  );
}

function logOf(log) {
  if (!log?.events?.length) return null;
  return part("Kernel log", html("pre", {}, log.events.map((event) => event.line).join("\n")));
}

// Draws a host's rollout result. `isShown` gets the title and the content of each text that hosts may share, and
// decides whether to draw it, since a printout has such a text only once.
function resultOf(host, isShown = () => true) {
  const { result } = host;
  const [caption, reliable, actions] = [shared[host.caption], result.tsc_reliable, result.actions ?? []];
  const warnings = result.warnings ?? [];
  const showsActions = actions.length > 0 && isShown("the actions", [caption, actions]);
  const showsWarnings = warnings.length > 0 && isShown("the warnings", warnings);
  const diffs = host.diffs.map((number) => shared[number]).filter(([path, diff]) => isShown(path, diff));
  return [
    part(
      result.check_mode ? "Plan" : "Result",
      result.reason !== actions.join(" ") && html("p", {}, result.reason),
      showsActions && [
        caption && html("p", { class: "quiet caption" }, caption),
        html("ol", caption ? { class: "quiet" } : {}, actions.map((action) => html("li", {}, action))),
      ],
      showsWarnings && warnings.map((warning) => html("p", {}, badge("warning"), " ", warning)),
      terms({
        "Target": result.target ?? undefined,
        "Before": moment(result.before) ?? undefined,
        "After": moment(after(host)) ?? undefined,
        ...shared[host.review],
        "tsc=reliable": reliable ? `${reliable.written ? "yes" : "no"}. ${reliable.reason ?? ""}` : undefined,
      }),
      host.undo && commandOf("To undo", host.undo),
    ),
    warpTestPart(host),
    diffs.length > 0 && part("Planned edits of files", diffs.map(([, diff]) => diffOf(diff))),
  ];
}

// Draws the warp test. A result has its own test only for a switch to tsc. Any other change relies on
// the test of the running clock.
function warpTestPart(host) {
  if (host.result.warp_test) return part("Warp test of the TSC", warpTestOf(host.result.warp_test));
  const facts = factsOf(host);
  const test = facts?.correctness?.warp_test;
  return test && host.result.actions?.length > 0 ? part(`Warp test of the clock on ${facts.current}`, warpTestOf(test)) : null;
}

function commandOf(purpose, command) {
  const words = command.split(" ").map((word, index) => [index > 0 && " ", html("span", {}, word)]);
  return html(
    "p",
    { class: "command" },
    html("span", { class: "quiet" }, purpose),
    html("code", { class: "words" }, words),
    html("button", { type: "button", class: "copy" }, "Copy"),
  );
}

function warpTestOf(test) {
  const found = terms({
    "Verdict": [test.verdict, test.reason ?? test.msg].filter(Boolean).join(". "),
    "Backward steps": figure(test.warps),
    "Largest": test.warps ? nanoseconds(test.max_warp_ns) : undefined,
    "Offset at most": nanoseconds(test.offset_bound_ns) ?? undefined,
    "Handoffs": figure(test.handoffs),
    "CPUs tested": test.cpus_tested ?? undefined,
    "CPUs not tested": test.cpus_untested ?? undefined,
  });
  found.classList.add("brief");
  return found;
}

function diffOf(diff) {
  const tone = (line) => (/^(\+\+\+|---|@@) /.test(line) ? "info" : { "+": "added", "-": "removed" }[line[0]] ?? "");
  return html("pre", {}, diff.split("\n").map((line) => html("span", { class: tone(line) }, `${line}\n`)));
}
