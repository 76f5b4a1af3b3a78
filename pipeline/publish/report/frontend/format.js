// Numbers and timestamps as the screens show them.

export const formatNumber = (number) => number.toLocaleString("en-US");

export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatDollars = (amount) => amount.toLocaleString("en-US", { style: "currency", currency: "USD" });

export const formatTimestamp = (iso) => new Date(iso).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Format a fraction as a whole percentage, without rounding to 0% or 100%. */
export function formatPercent(fraction) {
  const percent = Math.round(fraction * 100);
  return `${fraction > 0 && fraction < 1 ? Math.min(99, Math.max(1, percent)) : percent}%`;
}

export function formatAnswer(question, answer) {
  return question.type === "list" ? answer.replaceAll("|", "; ") : answer;
}

/** Remove the subject's directory from the name of one of its documents. */
export const getRelativeName = (subject, document) => (document.startsWith(`${subject}/`) ? document.slice(subject.length + 1) : document);

/** The reader joins short lines of one passage with a pilcrow. */
export const restoreLineBreaks = (text) => text.replaceAll(" ¶ ", "\n");
