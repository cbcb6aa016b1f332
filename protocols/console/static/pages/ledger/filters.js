// Choosing which of the ledger's events to list.
import { api } from "../../lib/api.js";
import { parseTime, who } from "../../lib/format.js";
import { usePaged } from "../../lib/loading.js";
import { adjust, link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Input, Select, following } from "../../parts/fields.js";
import { Moment } from "../../parts/moment.js";

const PAGE = 50;
const SCANNED = 1000;
const SCANS_PER_PAGE = 10;

const typed = (subject, changes) => changes.split(" ").map((change) => `${subject}.${change}`);
const GROUPS = [
  ["", "Memories and access", {}],
  ["stored", "Memories stored", { type: typed("memory", "stored shared linked settled") }],
  [
    "trust",
    "Verdicts and changes",
    {
      type: [
        ...typed("memory", "held verified disputed corrected retracted rejected expired"),
        ...typed("tombstone", "left lifted"),
      ],
    },
  ],
  ["forgotten", "Erasures", { type: "content.forgotten" }],
  [
    "access",
    "Keys, grants and policies",
    { type: [...typed("key", "created revoked"), ...typed("grant", "created revoked"), "policy.set"] },
  ],
  ["runs", "Runs", { type: typed("run", "created deleted") }],
  ["entries", "Sessions, traces and files", { ledger: "entries" }],
];

const groupIn = (params) => GROUPS.find(([name]) => name === params.show) ?? GROUPS[0];

/** The service filters by type and subject, and cuts by time or seq. The person and the start are matched here. */
export function useEvents(params) {
  const { subject, by, since, until, seq, run_id } = params;
  const query = { ...groupIn(params)[2], subject, run_id, order: "newest", limit: by ? SCANNED : PAGE };
  // A run's ledger is listed whole, so there the end is matched here too.
  const cut = run_id ? { run_seq: seq } : { recorded_as_of: until, as_of_seq: query.ledger ? null : seq };
  const isTooOld = (event) => parseTime(event.recorded_at) < parseTime(since);
  const isTooNew = (event) => parseTime(event.recorded_at) > parseTime(until) || event.seq > Number(seq);
  const isBy = ({ actor }) =>
    !by ||
    [who(actor), actor.pool_id, actor.agent_id].some((name) => name.toLowerCase() === by.toLowerCase());

  async function fetchPage(cursor, signal) {
    const events = [];
    for (let scans = 0; scans === 0 || (cursor && events.length < PAGE && scans < SCANS_PER_PAGE); scans++) {
      const page = await api.get("v1/ledger", { ...query, ...cut, cursor }, signal);
      events.push(...page.events.filter((event) => isBy(event) && !isTooOld(event) && !isTooNew(event)));
      cursor = page.events.some(isTooOld) ? null : page.next_cursor;
    }
    return { events, next_cursor: cursor };
  }

  return usePaged(fetchPage, "events", [query, by, since, until, seq]);
}

export function EventFilters({ params }) {
  const field = (name) => ({
    control: following(params[name]),
    onChange: ({ target }) => adjust({ [name]: target.value.trim() }),
  });
  const moment = (name) => ({
    time: params[name] ?? "",
    onTime: (time) => adjust({ [name]: time }, { replace: true }),
  });
  const isFiltered = ["show", "subject", "by", "since", "until", "seq", "run_id"].some(
    (name) => params[name],
  );
  return html`<div class="narrowing inset roomy">
    <${Select} label="Show" options=${GROUPS} ...${field("show")} />
    <${Input} label="Memory or other id" placeholder="Any" ...${field("subject")} />
    <${Input} label="By" placeholder="pool/agent" ...${field("by")} />
    <${Moment} label="From (UTC)" ...${moment("since")} />
    <${Moment} label="To (UTC)" late ...${moment("until")} />
    ${isFiltered && html`<a href=${link("ledger")}>Clear</a>`}
  </div>`;
}
