// Sends the URL's one-time ticket to the `console` command waiting on this machine, and gets a key back.
import { keep, kept, keysIn } from "./lib/credential.js";
import { takeView } from "./lib/wanted-view.js";

const given = new URLSearchParams(location.hash.slice(1));
history.replaceState(null, "", location.pathname);

async function redeem() {
  const port = Number.parseInt(given.get("port"));
  const ticket = given.get("ticket");
  // Check the format, or a crafted link could make this page post any body to a loopback port.
  if (!/^[\w-]{32}$/.test(ticket)) throw new Error("not a ticket");
  const response = await fetch(`http://127.0.0.1:${port}/`, { method: "POST", body: ticket });
  if (!response.ok) throw new Error("refused");
  return response.json();
}

try {
  keep({ ...(await redeem()), replaced: keysIn(kept()).filter((key) => key.temporary) });
  location.replace(`../console${takeView()}`);
} catch {
  document.querySelector("[role=status]").textContent =
    "This link did not sign you in. It works once, on the machine where `finagent-memory console` is waiting. " +
    "Run the command again.";
  document.querySelector("a").hidden = false;
}
