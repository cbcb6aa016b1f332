// The navigation, and the page that the URL names.
import { number, who } from "../lib/format.js";
import { may, useMe } from "../lib/me.js";
import { scrolls, useScrollRestoration } from "../lib/place.js";
import { link, useRoute } from "../lib/router.js";
import { html, useErrorBoundary, useLayoutEffect, useRef } from "../lib/ui.js";
import { AccessPage } from "../pages/access/page.js";
import { ComparisonPage } from "../pages/comparison/page.js";
import { DocumentPage } from "../pages/document/page.js";
import { DocumentsPage } from "../pages/documents/page.js";
import { DossierPage } from "../pages/instruments/dossier.js";
import { InstrumentsPage } from "../pages/instruments/list.js";
import { LedgerPage } from "../pages/ledger/page.js";
import { MemoriesPage } from "../pages/memories/page.js";
import { MemoryPage } from "../pages/memory/page.js";
import { ReviewPage } from "../pages/review/page.js";
import { useWaiting } from "../pages/review/waiting.js";
import { RunsPage } from "../pages/runs/list.js";
import { RunPage } from "../pages/runs/page.js";
import { Icon } from "./icon.js";
import { Heading } from "./layout.js";
import { Notices } from "./notices.js";
import { Problem } from "./states.js";
import { Tenants } from "./tenants.js";

const SECTIONS = [
  { name: "memories", label: "Memories", all: MemoriesPage, one: MemoryPage, needs: ["read"] },
  { name: "documents", label: "Documents", all: DocumentsPage, one: DocumentPage, needs: ["read"] },
  { name: "instruments", label: "Instruments", all: InstrumentsPage, one: DossierPage, needs: ["read"] },
  { name: "review", label: "Review", all: ReviewPage, needs: ["judge"] },
  { name: "runs", label: "Runs", all: RunsPage, one: RunPage, needs: ["run", "audit"] },
  { name: "comparison", under: "runs", all: ComparisonPage, needs: ["run", "audit"] },
  { name: "access", label: "Access", all: AccessPage, needs: ["audit"] },
  { name: "ledger", label: "Ledger", all: LedgerPage, needs: ["audit"] },
];

export function Shell({ onSignOut, onSwitch }) {
  const me = useMe();
  const { hash, path, section: name, id, params } = useRoute();
  const waiting = useWaiting();
  const main = useRef();
  const sections = SECTIONS.filter(({ needs }) => needs.some((permission) => may(me, permission)));
  const current = sections.find((section) => section.name === name);
  const page = current?.[id ? "one" : "all"] ?? NoPage;
  const listed = sections.filter((section) => section.label);
  const listedName = current?.under ?? name;

  useScrollRestoration(path);
  useLayoutEffect(() => main.current.focus({ preventScroll: true }), [path]);

  function switchTo(tenantId) {
    location.hash = link(listedName); // The ids in a view mean nothing in another tenant.
    onSwitch(tenantId);
  }

  return html`<div class="shell">
    <header class="side">
      <a class="brand" href=${link("memories")}><img src="console/static/icon.svg" alt="" />finagent-memory</a>
      <nav aria-label="Pages">
        ${listed.map(
          (section) => html`<a
            href=${link(section.name)}
            aria-current=${section.name === listedName && "page"}
            onClick=${() => scrolls.delete(link(section.name))}
          >
            <${Icon} name=${section.name} />${section.label}
            ${
              section.name === "review" &&
              waiting.total > 0 &&
              html`<span class="tally">${number(waiting.total)}</span>`
            }
          </a>`,
        )}
      </nav>
      <div class="visitor">
        <p><strong>${who(me)}</strong><span>${me.role} in ${me.tenant_id}</span></p>
        <button type="button" onClick=${onSignOut}>Sign out</button>
      </div>
    </header>
    <main ref=${main} tabindex="-1" data-view=${hash}>
      <${Tenants} onSwitch=${switchTo} />
      <${Guarded} key=${path}><${page} id=${id} params=${params} waiting=${waiting} /><//>
    </main>
    <${Notices} />
  </div>`;
}

function Guarded({ children }) {
  const [error, retry] = useErrorBoundary((error) => reportError(error));
  if (!error) return children;
  return html`<${Problem}
    error=${new Error(`The console could not draw this page: ${error.message}`)}
    retry=${retry}
  />`;
}

const NoPage = () => html`<${Heading}
  title="No such page"
  about="Either the address is wrong, or the role ${useMe().role} may not use this page."
  back=${{ href: link("memories"), label: "Memories" }}
/>`;
