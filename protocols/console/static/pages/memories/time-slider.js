// A slider for `as_of`, laid over a histogram of when memories became known.
import { SECOND, count, iso, parseTime, second } from "../../lib/format.js";
import { useGet } from "../../lib/loading.js";
import { EVERY_STATE } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { timeScale } from "../../lib/scales.js";
import { html, useEffect, useState } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Moment } from "../../parts/moment.js";
import { Loaded } from "../../parts/states.js";

const BUCKETS = 80;
const SETTLE_MS = 120;
const ZOOM = 4;
const NARROWEST = 4 * SECOND;

export function TimeSlider({ params, filters }) {
  const { from, to, run_id } = params;
  // Include withdrawn memories: they were served in the past, so the slider's range must cover them.
  const query = { ...EVERY_STATE, ...filters, run_id, known_after: from, known_before: to, buckets: BUCKETS };
  const timeline = useGet("v1/timeline", query);
  const [asOf, setAsOf] = useSettled(params.as_of ?? "", (as_of) => adjust({ as_of }, { replace: true }));
  const buckets = timeline.data?.buckets ?? [];
  const scale = buckets.length
    ? timeScale(Date.parse(buckets[0].start), Date.parse(buckets.at(-1).end))
    : null;
  const isZoomed = Boolean(from || to);
  if (timeline.data && !scale && !isZoomed && !asOf) return null;

  function zoom() {
    const centre = scale.clamp(parseTime(asOf) || scale.end);
    const reach = (scale.end - scale.start) / ZOOM / 2;
    adjust({ from: iso(centre - reach), to: iso(centre + reach) });
  }

  const mayZoom = buckets.length > 1 && scale.end - scale.start > NARROWEST;
  const actions = html`
    <${Moment} label="As of (UTC)" time=${asOf} onTime=${setAsOf} />
    <button type="button" disabled=${!asOf} onClick=${() => setAsOf("")}>${run_id ? "Clock" : "Now"}</button>
    <button type="button" disabled=${!mayZoom} onClick=${zoom}>Zoom in</button>
    ${isZoomed && html`<button type="button" onClick=${() => adjust({ from: "", to: "" })}>Show all</button>`}
  `;
  return html`<${Card}
    title="What was known"
    about="Drag to see what an agent could have known then."
    actions=${actions}
  >
    <${Loaded} from=${timeline}>
      ${({ basis }) =>
        scale
          ? html`<${Track}
            ...${{ buckets, scale, asOf, setAsOf }}
            latest=${Date.parse(basis.as_of)}
            endsNow=${!to}
          />`
          : html`<p class="inset quiet">Nothing that matches became known in this period.</p>`}
    <//>
  <//>`;
}

function Track({ buckets, scale, asOf, setAsOf, latest, endsNow }) {
  const chosen = parseTime(asOf);
  const at = Number.isNaN(chosen) ? scale.end : scale.clamp(chosen);
  const tallest = Math.max(...buckets.map((bucket) => bucket.count));
  const percent = (time) => `${100 * scale.place(time)}%`;

  function slide({ target }) {
    const time = scale.start + target.valueAsNumber * scale.step;
    setAsOf(time >= latest || (endsNow && time === scale.end) ? "" : iso(time));
  }

  function press(event) {
    if (event.key !== "End") return;
    event.preventDefault(); // Zoomed in, the track's own end is in the past.
    setAsOf("");
  }

  const bar = (bucket) => {
    const [start, end] = [Date.parse(bucket.start), Date.parse(bucket.end)];
    const style = {
      "--known": `${(100 * (at - start)) / (end - start || 1)}%`,
      left: percent(start),
      width: percent(scale.start + end - start),
      height: `${(100 * bucket.count) / tallest}%`,
    };
    return html`<i style=${style} />`;
  };
  return html`<div class="slider">
    <div
      class="bars"
      role="img"
      aria-label="When memories became known: at most ${count(tallest, "memory", "memories")} in a bar"
    >
      ${buckets.filter((bucket) => bucket.count).map(bar)}
      <b style=${{ left: percent(at) }} />
    </div>
    <input
      type="range"
      aria-label="Time"
      aria-valuetext=${Number.isNaN(chosen) ? "now" : `${second(chosen)} UTC`}
      max=${(scale.end - scale.start) / scale.step}
      value=${Math.round((at - scale.start) / scale.step)}
      onInput=${slide}
      onKeyDown=${press}
    />
    <div class="axis" aria-hidden="true">
      ${scale.ticks(5).map((time) => html`<span>${scale.label(time)}</span>`)}
    </div>
  </div>`;
}

/** A debounced value: shown at once while dragging, and reported when the dragging pauses. */
function useSettled(settled, report) {
  const [moving, setMoving] = useState(null);
  useEffect(() => {
    if (moving === null) return;
    const timer = setTimeout(report, SETTLE_MS, moving);
    return () => clearTimeout(timer);
  }, [moving]);
  useEffect(() => setMoving((value) => (value === settled ? null : value)), [settled, moving]);
  return [moving ?? settled, setMoving];
}
