// One object's page. Its data are a script, loaded when it is opened.
"use strict";

const current = { row: null };

const hasPage = (row) => catalog.drawn.has(row) || textAt("status", row) === "failed";
const notice = (...children) => element("p", { className: "notice" }, ...children);

// The next row in the table's order that has something to show.
function neighbour(direction) {
  for (let i = table.rows.indexOf(current.row) + direction; i >= 0 && i < table.rows.length; i += direction) {
    if (hasPage(table.rows[i])) return table.rows[i];
  }
  return undefined;
}

function step(direction) {
  const row = neighbour(direction);
  if (row === undefined) return;
  history.replaceState(null, "", `#object/${row}`); // Back then returns to the table, not through every object
  showObject(row);
}

function showFacts(row, facts) {
  const model = textAt("model", row);
  const all = [statusCell(row), ...facts, model && `model: ${model}`, textAt("file", row) && `file: ${textAt("file", row)}`];
  byId("object-facts").replaceChildren(...all.filter(Boolean).map((fact) => element("span", {}, fact)));
}

function showHeading(row) {
  byId("object-id").textContent = catalog.id[row];
  const place = table.rows.indexOf(row);
  byId("object-place").textContent = place < 0 ? "not in the filtered table" : `${counted(place + 1)} of ${counted(table.rows.length)} in the table`;
  byId("previous").disabled = neighbour(-1) === undefined;
  byId("next").disabled = neighbour(1) === undefined;
  const flags = flagNames(textAt("flags", row)).map((name) => {
    return element("div", {}, element("b", {}, name), " ", catalog.flags[name]?.meaning ?? "");
  });
  const message = textAt("message", row);
  byId("object-notices").replaceChildren(...(message ? [notice(message)] : []), ...(flags.length ? [notice(...flags)] : []));
}

const card = (title, header, rows) => element("section", {}, element("h2", {}, title), textTable(header, rows));

function showWithoutSpectrum(row, ...why) {
  showHeading(row);
  showFacts(row, []);
  if (why.length) byId("object-notices").append(notice(...why));
  const known = catalog.numbers.filter(({ values }) => Number.isFinite(values[row]));
  const rows = known.map(({ name, decimals, values }) => [name, formatted(values[row], decimals), ...catalog.columns[name]]);
  byId("spectrum-card").hidden = true;
  byId("object-tables").replaceChildren(...(rows.length ? [card("Main values", ["Column", "Value", "Unit", "Meaning"], rows)] : []));
  byId("object-more").replaceChildren();
}

function showObject(row) {
  current.row = row;
  if (!hasPage(row)) {
    const command = element("code", {}, "quasarfit report RUN --id ID");
    return showWithoutSpectrum(row, "This spectrum is not among those drawn. To add it, run ", command, ".");
  }
  if (!catalog.drawn.has(row)) return showWithoutSpectrum(row);
  const script = element("script", { src: `objects/${row}.js`, onload: () => script.remove() });
  script.onerror = () => current.row === row && showWithoutSpectrum(row, `objects/${row}.js is missing: copy the whole report folder.`);
  document.head.append(script);
}

// Called by objects/ROW.js.
function objectLoaded(row, page) {
  if (row !== current.row) return;
  showHeading(row);
  showFacts(row, page.headline.split("    "));
  byId("spectrum-card").hidden = false;
  drawSpectrum(page.spectrum);
  byId("object-tables").replaceChildren(...page.tables.map(({ title, header, rows }) => card(title, header, rows)));
  const values = Object.entries(page.values).map(([name, value]) => [name, value, ...(catalog.columns[name] ?? ["", ""])]);
  const opened = [...byId("object-more").children].map((details) => details.open);
  const folded = [
    ["Line components", page.components.header, page.components.rows],
    ["Every catalogue value", ["Column", "Value", "Unit", "Meaning"], values],
  ].map(([title, header, rows], i) => element("details", { open: opened[i] }, element("summary", {}, title), textTable(header, rows)));
  byId("object-more").replaceChildren(...folded);
}
