// Deciding about a finding, and taking its regression job.

import { el, fill } from "../dom.js";
import { copyable } from "../findings.js";
import { apiJson } from "./api.js";
import { form } from "./controls.js";

/** The status that each button sets. */
const DECISIONS = { accepted: "Accept", dismissed: "Dismiss", fixed: "Mark fixed", open: "Reopen" };

/**
 * @param {import("../shapes.js").Finding} finding
 * @param {(finding: import("../shapes.js").Finding) => void} decided
 * @returns {import("../views.js").View<import("../shapes.js").Finding>}
 */
export function triageView({ id }, decided) {
  const path = `journal/${encodeURIComponent(id)}`;
  const note = el("input", { "aria-label": "Note", placeholder: "A note for the team", maxlength: "2000" });
  const buttons = Object.entries(DECISIONS).map(([value, label]) => el("button", { value }, label));
  // Enter would press the first button, which is not a decision that anyone made.
  note.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  const decide = form([note, ...buttons], async (status) => {
    if (buttons.some((one) => one.value === status && one.ariaPressed === "true") && !note.value.trim()) return;
    decided(await apiJson(`${path}/decision`, { status, note: note.value.trim() || null }));
    note.value = "";
  });
  decide.classList.add("triage");
  const job = el("div");
  const regression = form([el("button", "", "Show its regression job")], async () => {
    fill(job, copyable("A job for the project file", (await apiJson(`${path}/regression`)).toml.trim()));
  });
  return {
    element: el("div", "", decide, regression, job),
    show({ status }) {
      for (const one of buttons) one.ariaPressed = String(one.value === status && status !== "open");
    },
  };
}
