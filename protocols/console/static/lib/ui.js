// Preact, with templates that need no build step. A value placed in a template is always text.
import htm from "../vendor/htm/htm.js";
import { h } from "../vendor/preact/preact.js";

export { createContext, render } from "../vendor/preact/preact.js";
export {
  useContext,
  useEffect,
  useErrorBoundary,
  useId,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "../vendor/preact/hooks.js";

export const html = htm.bind(h);
