// The report's table: a page of rows at a time, sorted by any column.

const PAGE_ROWS = 100;

class Table {
  constructor(columns, onChoice) {
    Object.assign(this, { onChoice, rows: [], first: 0, sorting: null });
    this.kinds = columns.map((_, at) => (DATA.rows.some((cells) => typeof cells[at] === "number") ? ".number" : ""));
    this.headings = columns.map((name, at) => {
      const button = element("button", name);
      button.onclick = () => this.sortBy(at);
      return element(`th${this.kinds[at]}`, button);
    });
    $("head").append(element("tr", ...this.headings));
    $("previous").onclick = () => this.turnTo(this.first - PAGE_ROWS);
    $("next").onclick = () => this.turnTo(this.first + PAGE_ROWS);
  }

  show(rows) {
    const { at, sign } = this.sorting ?? {};
    const order = ({ cells: { [at]: a } }, { cells: { [at]: b } }) => (a === null) - (b === null) || sign * ((a > b) - (a < b));
    this.rows = sign ? rows.toSorted(order) : rows;
    this.turnTo(0);
  }

  sortBy(at) {
    this.sorting = { at, sign: this.sorting?.at === at ? -this.sorting.sign : 1 };
    const way = this.sorting.sign > 0 ? "ascending" : "descending";
    this.headings.forEach((heading, place) => (heading.ariaSort = place === at ? way : null));
    this.show(this.rows);
  }

  turnTo(first) {
    const page = this.rows.slice(first, first + PAGE_ROWS), total = this.rows.length;
    this.first = first;
    $("rows").replaceChildren(...page.map((row) => {
      const line = element("tr", ...row.cells.map((value, at) => element(`td${this.kinds[at]}`, valueText(value))));
      line.onclick = () => this.onChoice(row);
      return line;
    }));
    $("range").textContent = total ? `${count(first + 1)}–${count(first + page.length)} of ${count(total)}` : "No rows";
    $("previous").disabled = !first;
    $("next").disabled = first + PAGE_ROWS >= total;
  }
}
