// Connects the page's controls to the filter, the table and the URL.

const view = { ...readAddress(), matching: [], limit: PAGE, isTyping: false };

// Applies changes to the view. Continuous typing makes only one entry in the browser's history.
function update(changes, isTyping = false) {
  const replaces = isTyping && view.isTyping;
  Object.assign(view, changes, { isTyping });
  refresh();
  writeAddress(view, replaces);
}

function followAddress() {
  Object.assign(view, readAddress(), { isTyping: false });
  byId("search").value = view.text;
  refresh();
}

function scrollToView() {
  const target = document.querySelector("tr.host:has([aria-expanded=true])") ?? byId("hosts");
  if (view.text || view.chip || view.sort || view.open.size > 0) target.scrollIntoView();
}

// Selects a chip and clears the typed text, so that the table has as many hosts as the chip says.
function selectChip(chip) {
  byId("search").value = "";
  update({ chip, text: "" });
  byId("hosts").scrollIntoView();
  byId("hosts-title").focus({ preventScroll: true });
}

function listSections() {
  const sections = [...document.querySelectorAll("[data-section]:not([hidden])")];
  byId("contents").append(...sections.map((section) => html("a", { href: `#${section.id}` }, section.dataset.section)));
}

// Scrolls to a section without changing the URL, which holds the filter.
function goToSection(event, link) {
  event.preventDefault();
  const section = byId(link.hash.slice(1));
  section.tabIndex = -1;
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

// Copies a command. A page served over plain HTTP cannot use the clipboard, so the command is then left selected.
async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const sectionLink = target.closest("a[href^='#']");
  if (sectionLink) goToSection(event, sectionLink);
  const [chip, copyButton] = [target.closest("[data-filter]"), target.closest(".copy")];
  if (chip) selectChip(chip.dataset.filter);
  if (copyButton) copy(copyButton);
});
for (const diff of document.querySelectorAll(".diff")) diff.replaceWith(diffOf(diff.textContent));
byId("search").addEventListener("input", () => update({ text: byId("search").value }, true));
byId("more").addEventListener("click", showMore);
byId("clear").addEventListener("click", () => {
  update({ chip: "" });
  byId("search").focus();
});
byId("filtered-out").querySelector("button").addEventListener("click", () => {
  selectChip("");
  scrollToView();
});
addEventListener("hashchange", () => {
  followAddress();
  if (history.state === null) scrollToView(); // a pasted link; for Back, the browser restores the position
});
addEventListener("beforeprint", preparePrint);
addEventListener("afterprint", endPrint);
addEventListener("resize", drawPlot);

byId("table").tHead.append(html("tr", {}, columns.map(headerOf)));
drawPlot();
listSections();
followAddress();
scrollToView();
if (hosts.length === 1 && !location.hash) {
  view.open.add(hosts[0].name);
  refresh();
}
