// The figures of a summary, as columns that any table of runs, agents or instruments can use.
import { number, signed } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Return } from "../../parts/marks.js";

const TWO_DECIMALS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

const asReturn = (value) => html`<${Return} value=${value} />`;
const unsigned = (value) => signed(Math.abs(value)).replace("+", "");
const ratio = (value) => signed(value, TWO_DECIMALS).replace("+", "");
const column = (heading, name, show) => [
  heading,
  (row) => (row[name] === null ? "–" : show(row[name])),
  "figure",
];

export const FIGURES = [
  column("Decisions", "decisions", number),
  column("Settled", "outcomes", number),
  column("Won", "hit_rate", (share) => `${number(100 * share)}%`),
  column("Sum of outcomes", "total", asReturn),
  column("Mean", "mean", asReturn),
  column("Volatility", "volatility", unsigned),
  column("Sharpe", "sharpe", ratio),
  column("Yearly Sharpe", "annualised_sharpe", ratio),
  column("Max drawdown", "max_drawdown", unsigned),
];
