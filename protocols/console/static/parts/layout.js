// The layout components that pages are built from.
import { link } from "../lib/router.js";
import { html, useEffect, useId } from "../lib/ui.js";
import { Icon } from "./icon.js";

export function Heading({ title, about, back, children }) {
  useEffect(() => {
    document.title = `${title} · finagent-memory`;
  }, [title]);
  return html`<header class="heading">
    <div>
      ${back && html`<a class="back" href=${back.href}><${Icon} name="back" />${back.label}</a>`}
      <h1>${title}</h1>
      ${about && html`<p>${about}</p>`}
    </div>
    <div class="actions">${children}</div>
  </header>`;
}

export function Card({ title, about, actions, children }) {
  const id = useId();
  return html`<section class="card" aria-labelledby=${id}>
    <header>
      <div><h2 id=${id}>${title}</h2>${about && html`<p>${about}</p>`}</div>
      ${actions && html`<div class="actions">${actions}</div>`}
    </header>
    ${children}
  </section>`;
}

/** `tabs` maps the URL's `tab` to a label. `keep` holds the parameters that every tab shares. */
export const Tabs = ({ path, tabs, current, keep }) => html`<nav class="tabs" aria-label="Sections">
  ${Object.entries(tabs).map(
    ([tab, label]) =>
      html`<a href=${link(path, { ...keep, tab })} aria-current=${tab === current && "page"}>${label}</a>`,
  )}
</nav>`;

/** Names and values, without those that have no value. */
export const Facts = ({ of }) => html`<dl class="facts">
  ${Object.entries(of)
    .filter(([, value]) => value || value === 0)
    .map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
</dl>`;

export const Figures = ({ of }) => html`<dl class="figures">
  ${Object.entries(of).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
</dl>`;

export const Json = ({ value }) => html`<pre>${JSON.stringify(value, null, 2)}</pre>`;
