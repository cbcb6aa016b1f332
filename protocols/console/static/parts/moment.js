// A field for a time in UTC. It is text, because a browser's own control gives no value for a date alone.
import { iso, parseTime, second } from "../lib/format.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Input } from "./fields.js";

const TYPED = /^(\d{4}-\d\d-\d\d)(?:[T ]\s*(\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?))?\s*(?:Z|UTC)?$/i;
const START = "00:00:00";
const END = "23:59:59.999999";

export const HOW_TO_TYPE = "Type it as 2024-03-08 or 2024-03-08 14:30.";

/** RFC 3339 for the start of the day, minute or second that `text` names or, if `late`, for its end. Or null. */
export function readTime(text, late) {
  const [, day, given] = TYPED.exec(text.trim()) ?? [];
  const clock = given?.replace(/^\d:/, "0$&") ?? "";
  const time = `${day}T${clock}${(late ? END : START).slice(clock.length)}Z`;
  // Date.parse would take 30 February for a day in March.
  return Number.isNaN(Date.parse(time)) || !iso(time).startsWith(day) ? null : time;
}

function write(time, late) {
  const at = parseTime(time);
  if (Number.isNaN(at)) return time ?? "";
  const isEnd = late && iso(at).endsWith(".999Z");
  return second(at).replace(isEnd ? /( 23:59)?:59$/ : /:00$/, "");
}

/** `onTime` gets RFC 3339 as soon as the text is a time, or "" once the field is cleared. */
export function Moment({ time, late, onTime, ...rest }) {
  const [text, setText] = useState(() => write(time, late));
  const [isWrong, setWrong] = useState(false);
  const reported = useRef(time);
  useLayoutEffect(() => {
    if (time === reported.current) return;
    reported.current = time;
    setText(write(time, late));
    setWrong(false);
  }, [time]);

  const timeIn = ({ value }) => value.trim() && readTime(value, late);

  function type({ target }) {
    setText(target.value);
    setWrong(false);
    if (timeIn(target) !== null) onTime((reported.current = timeIn(target)));
  }

  return html`<${Input}
    class="moment"
    placeholder="YYYY-MM-DD hh:mm"
    value=${text}
    onInput=${type}
    onChange=${({ target }) => setWrong(timeIn(target) === null)}
    aria-invalid=${isWrong}
    hint=${isWrong && html`<span role="alert">Not applied. ${HOW_TO_TYPE}</span>`}
    ...${rest}
  />`;
}
