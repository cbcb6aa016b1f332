import { api } from "./api.js";
import { link } from "./router.js";

export const documentPath = (id, action = "") => api.path`v1/documents/${id}` + (action && `/${action}`);
export const documentLink = (id, params) => link(`documents/${encodeURIComponent(id)}`, params);

/** To the page that holds a passage, with the passage marked. `place` is a memory's `document`. */
export const passageLink = ({ document_id, page, position }, at) =>
  documentLink(document_id, { ...at, page, position });

export const pageOrPosition = ({ page, position }) => (page ? `p. ${page}` : `passage ${position + 1}`);
