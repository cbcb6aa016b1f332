import { html } from "../../lib/ui.js";
import { Card, Facts, Json } from "../../parts/layout.js";
import { Badge, Time } from "../../parts/marks.js";

/** What sets a run apart, as badges. */
export const RunMarks = ({ run }) =>
  [
    run.fork_from && "fork",
    run.blind && "blind",
    run.no_lessons && "no lessons",
    run.hide.length > Number(run.no_lessons) && "hides memories", // `no_lessons` adds a filter of its own.
  ].map((mark) => mark && html`<${Badge} tone="outline">${mark}<//>`);

export const RunState = ({ run }) =>
  run.finished_at ? html`<${Badge} tone="good">finished<//>` : html`<${Badge} tone="warn">unfinished<//>`;

/** Without the members that the service sends as null. */
export const stated = (value) =>
  JSON.parse(JSON.stringify(value, (_, member) => member ?? undefined) ?? "null");

export function Setup({ summary: { run } }) {
  const time = (of) => of && html`<${Time} of=${of} />`;
  const facts = {
    Experiment: run.experiment,
    Params: run.params !== null && html`<${Json} value=${run.params} />`,
    Hides: run.hide.length > 0 && html`<${Json} value=${stated(run.hide)} />`,
    Lessons: run.no_lessons && "All hidden",
    Blind: run.blind && "Its agents see aliases for companies, and no dates",
    Created: time(run.created_at),
    Finished: time(run.finished_at),
    Id: html`<code>${run.run_id}</code>`,
  };
  return html`<${Card} title="Set-up"><${Facts} of=${facts} /><//>`;
}
