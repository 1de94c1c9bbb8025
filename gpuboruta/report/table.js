"use strict";
// The table of features. Its state is in the address, so that Back, a reload and a link restore it.

const byId = id => document.getElementById(id);
const thousands = number => number.toLocaleString("en");
const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;
const BLANK = -1;
const MORE_ROWS = 4;  // Each "Show more" shows this many times the rows.
const MAX_PRINTED = 1000;  // Confirmed rows: some fifteen pages.

const body = byId("features");
const firstRows = body.rows.length;
const headings = Array.from(body.parentElement.tHead.rows[0].cells);
const fields = Array.from(byId("controls").querySelectorAll("input, select"));
const filters = fields.filter(field => field.matches("select"));
// Each has its distinct `texts`, and for each row the place of its text among them in `codes`.
const columns = JSON.parse(byId("rows").textContent);
for (const column of columns) column.codes ??= column.texts.map((_, row) => row);
const named = Object.create(null);  // with no inherited names for an address to ask for
for (const column of columns) named[column.name] = column;
const allRows = named.feature.codes.map((_, row) => row);

function eachRow(column, read) {
  const values = column.texts.map(read);
  return column.codes.map(code => values[code]);
}

const names = eachRow(named.feature, text => text.toLowerCase());
const isConfirmed = eachRow(named.decision, text => text === "confirmed");
const chromosomes = named.chromosome && eachRow(named.chromosome, bareChromosome);
const positions = named.position && eachRow(named.position, text => Number(text.replaceAll(",", "")));

// For each row, its place in the column's order.
function ranksOf(column) {
  if (column.isOrdered) return column.codes;
  if (!column.ranks) {
    const rankOf = new Map([...column.texts].sort(compareNames).map((text, rank) => [text, rank]));
    column.ranks = eachRow(column, text => rankOf.get(text)).map(rank => rank ?? BLANK);
  }
  return column.ranks;
}

// Blanks come last either way. A position means something only within its chromosome.
function sortByColumn(rows, column, isDescending) {
  const isPlace = column === named.chromosome || column === named.position;
  const keys = isPlace ? [named.position, named.chromosome].filter(Boolean) : [column];
  const sign = isDescending ? -1 : 1;
  for (const ranks of keys.map(ranksOf)) {
    rows.sort((a, b) => (ranks[a] === BLANK) - (ranks[b] === BLANK) || sign * (ranks[a] - ranks[b]));
  }
}

function regionOf(text) {
  const region = chromosomes ? parseRegion(text) : null;
  const isKnown = region && (!region.chromosome || chromosomes.includes(region.chromosome));
  return isKnown ? region : null;
}

function findRows(state, text, region) {
  let rows = [...allRows];
  for (const { name, value } of filters.filter(filter => filter.value)) {
    const { texts, codes } = named[name];
    rows = rows.filter(row => texts[codes[row]] === value);
  }
  const column = named[state.get("sort")];
  if (column) sortByColumn(rows, column, state.has("descending"));
  if (!text) return rows;
  const matches = allRows.map(row => Math.min(
    matchName(names[row], text),
    region ? matchPlace(chromosomes[row], positions?.[row], region) : NO_MATCH,
  ));
  // Under a sorted column, only the exact matches go before the others.
  const tier = row => (column ? Math.min(matches[row], START) : matches[row]);
  return rows.filter(row => matches[row] !== NO_MATCH).sort((a, b) => tier(a) - tier(b));
}

function rowElement(row) {
  const element = document.createElement("tr");
  columns.forEach(({ name, texts, codes }, k) => {
    const cell = element.insertCell();
    const content = cell.appendChild(document.createElement("span"));
    cell.className = headings[k].className;
    content.textContent = texts[codes[row]] ?? "";
    if (name === "decision") content.className = content.textContent;
  });
  return element;
}

// It names the search and the filters too, as a printed page has no controls.
function describe(nShown, nFound, nConfirmedLeft, region) {
  const terms = filters.filter(filter => filter.value)
    .map(filter => `${filter.dataset.heading}: ${filter.value}`);
  const text = byId("search").value.trim();
  if (region && region.from < region.to && region.to < Infinity) {
    terms.unshift(`“${text}”, from ${thousands(region.from)} to ${thousands(region.to)}`);
  } else if (text) {
    terms.unshift(`“${text}”`);
  }
  const count = nFound
    ? `Showing ${thousands(nShown)} of ${thousands(nFound)}`
    : "No feature on this page matches";
  if (nConfirmedLeft) terms.push(`${thousands(nConfirmedLeft)} confirmed are not shown`);
  return [count, ...terms].join(" · ");
}

let state;

// Paper has no "Show more", so it gets the further confirmed rows too.
function show(isForPrint = false) {
  const text = byId("search").value.trim().toLowerCase();
  const region = regionOf(text);
  const found = findRows(state, text, region);
  const shown = found.slice(0, Math.max(Number(state.get("rows")) || 0, firstRows));
  const confirmedLeft = found.slice(shown.length).filter(row => isConfirmed[row]);
  if (isForPrint) shown.push(...confirmedLeft.splice(0, MAX_PRINTED));
  const elements = document.createDocumentFragment();
  for (const row of shown) elements.append(rowElement(row));
  body.replaceChildren(elements);
  headings.forEach((heading, k) => {
    const direction = state.has("descending") ? "descending" : "ascending";
    if (columns[k].name === state.get("sort")) heading.setAttribute("aria-sort", direction);
    else heading.removeAttribute("aria-sort");
  });
  byId("count").textContent = describe(shown.length, found.length, confirmedLeft.length, region);
  byId("more").hidden = shown.length === found.length;
  byId("reset").disabled = !String(state);
}

function restore() {
  state = new URLSearchParams(location.hash.slice(1));
  for (const field of fields) field.value = state.get(field.name) ?? "";
  for (const filter of filters) filter.selectedIndex = Math.max(filter.selectedIndex, 0);
  body.closest(".wide").scrollTop = 0;
  show();
}

// An empty value takes its key out. Any change but that of `rows` goes back to the first rows.
function change(values) {
  for (const [key, value] of Object.entries({ rows: "", ...values })) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  show();
  if (!values.rows) body.closest(".wide").scrollTop = 0;
  history.replaceState(null, "", `#${state}`);
}

// Clicks go from the useful direction to the other, and then back to the page's own order.
function sortBy({ name, largestFirst }) {
  if (state.get("sort") !== name) change({ sort: name, descending: largestFirst });
  else if (state.has("descending") === largestFirst) change({ descending: !largestFirst });
  else change({ sort: "", descending: "" });
}

headings.forEach((heading, k) => {
  const button = document.createElement("button");
  button.textContent = heading.textContent;
  heading.dataset.heading = heading.textContent;  // Print shows this in place of the button.
  button.addEventListener("click", () => sortBy(columns[k]));
  heading.replaceChildren(button);
});
for (const filter of filters) {
  const { texts, isOrdered } = named[filter.name];
  const choices = isOrdered ? texts : [...texts].sort(compareNames);
  for (const text of choices) filter.add(new Option(text, text));
}
for (const field of fields) {
  field.addEventListener("input", () => change({ [field.name]: field.value }));
}
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => setTimeout(() => byId("controls").scrollIntoView()));
}
byId("more").addEventListener("click", () => change({ rows: MORE_ROWS * body.rows.length }));
byId("reset").addEventListener("click", () => {
  history.replaceState(null, "", "#");
  restore();
});
byId("controls").hidden = false;
addEventListener("hashchange", restore);
addEventListener("beforeprint", () => show(true));
addEventListener("afterprint", () => show());
restore();
