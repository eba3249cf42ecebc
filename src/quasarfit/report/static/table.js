// The table. `table.rows` holds the rows that pass the filters, in order; one page of them is shown.
"use strict";

const PAGE = 100;
const FILTERS = ["search", "filter-status", "filter-flag", "filter-model", "filter-min", "filter-max", "filter-drawn"];
const table = { columns: [], rows: [], sort: null, descending: false, page: 0 };

// A column has `key(row)` to sort by, NaN for a missing value, and `cell(row)` to show.
function textColumn(label, valueAt, cell = valueAt) {
  let places;
  const key = (row) => {
    if (!places) {
      const values = [...new Set(catalog.id.map((_, i) => valueAt(i)))].filter(Boolean);
      values.sort(new Intl.Collator("en", { numeric: true }).compare);
      places = new Map(values.map((value, place) => [value, place]));
    }
    return places.get(valueAt(row)) ?? NaN;
  };
  return { label, key, cell, hint: valueAt };
}

function numberColumn({ name, label, decimals, values }) {
  const [unit, description] = catalog.columns[name];
  const title = `${name}: ${description}${unit ? ` (${unit})` : ""}`;
  return { label, title, number: true, largestFirst: true, key: (row) => values[row], cell: (row) => formatted(values[row], decimals) };
}

function statusCell(row) {
  const status = textAt("status", row);
  return element("span", { className: status }, status);
}

function setUpTable() {
  const rank = (row) => catalog.rank[row];
  table.columns = [
    { label: "Rank", title: "1 is the most suspicious", number: true, key: rank, cell: (row) => String(rank(row)) },
    textColumn("Id", (row) => catalog.id[row], (row) => element("a", { href: `#object/${row}` }, catalog.id[row])),
    textColumn("Status", (row) => textAt("status", row), statusCell),
    ...catalog.numbers.map(numberColumn),
    textColumn("Model", (row) => textAt("model", row)),
    textColumn("Flags or cause", (row) => textAt("message", row) || textAt("flags", row).replaceAll(",", ", ")),
  ];
  const option = ([value, rows]) => element("option", { value }, `${value} (${counted(rows)})`);
  byId("filter-flag").append(...tally("flags", flagNames).map(option));
  byId("filter-model").append(...tally("model").map(option));
  byId("filter-column").append(...catalog.numbers.map(({ name, label }) => element("option", { value: name }, label)));
  for (const id of [...FILTERS, "filter-column"]) byId(id).oninput = selectRows;
  byId("reset").onclick = () => setFilters({});
  byId("page-back").onclick = () => showPage(table.page - 1);
  byId("page-on").onclick = () => showPage(table.page + 1);
  byId("rows").tHead.append(element("tr", {}, ...table.columns.map(headerCell)));
  setFilters({});
}

function headerCell(column) {
  const onclick = () => {
    table.descending = table.sort === column ? !table.descending : Boolean(column.largestFirst);
    table.sort = column;
    selectRows();
  };
  const properties = { className: column.number ? "number" : "", title: column.title ?? "" };
  column.header = element("th", properties, element("button", { onclick }, column.label));
  return column.header;
}

function setFilters(values, sort = table.columns[0]) {
  for (const id of FILTERS) byId(id)[id === "filter-drawn" ? "checked" : "value"] = values[id] ?? "";
  Object.assign(table, { sort, descending: false });
  selectRows();
}

// A test on a text column, evaluated once for each distinct value.
function textTest(name, passes) {
  const { levels, codes } = catalog.text[name];
  const passing = levels.map(passes);
  return (row) => passing[codes[row]];
}

function activeTests() {
  const tests = [];
  const [search, status, flag, model, low, high] = FILTERS.map((id) => byId(id).value.trim());
  if (search) {
    const wanted = search.toLowerCase();
    const matches = (text) => text.toLowerCase().includes(wanted);
    const [inFile, inMessage] = ["file", "message"].map((name) => textTest(name, matches));
    tests.push((row) => inFile(row) || inMessage(row) || matches(catalog.id[row]));
  }
  if (status) tests.push(textTest("status", (value) => value === status));
  if (flag) tests.push(textTest("flags", (value) => flagNames(value).includes(flag)));
  if (model) tests.push(textTest("model", (value) => value === model));
  const values = numbersOf(byId("filter-column").value);
  if (values && low) tests.push((row) => values[row] >= Math.fround(low));
  if (values && high) tests.push((row) => values[row] <= Math.fround(high));
  if (byId("filter-drawn").checked) tests.push((row) => catalog.drawn.has(row));
  return tests;
}

function selectRows() {
  const tests = activeTests();
  const rows = Array.from(catalog.order).filter((row) => tests.every((passes) => passes(row)));
  const keys = new Float64Array(catalog.order.length);
  for (const row of rows) {
    const key = table.sort.key(row);
    keys[row] = Number.isNaN(key) ? Number.MAX_VALUE : table.descending ? -key : key; // missing values last
  }
  table.rows = rows.sort((a, b) => keys[a] - keys[b]);
  for (const { header } of table.columns) header.removeAttribute("aria-sort");
  table.sort.header?.setAttribute("aria-sort", table.descending ? "descending" : "ascending");
  showPage(0);
}

function tableRow(row) {
  const cells = table.columns.map((column) => {
    return element("td", { className: column.number ? "number" : "", title: column.hint?.(row) ?? "" }, column.cell(row));
  });
  const onclick = (event) => event.target.closest("a") || openObject(row);
  return element("tr", { className: hasPage(row) ? "" : "undrawn", onclick }, ...cells);
}

function showPage(page) {
  table.page = page;
  const [first, total] = [page * PAGE, table.rows.length];
  const shown = table.rows.slice(first, first + PAGE);
  byId("rows").tBodies[0].replaceChildren(...shown.map(tableRow));
  const range = `${counted(first + 1)}–${counted(first + shown.length)} of ${counted(total)}`;
  byId("row-count").textContent = total ? range : "No row matches";
  byId("page-back").disabled = page === 0;
  byId("page-on").disabled = first + PAGE >= total;
}
