/** The one line that Windows gives a program, written so that the C runtime splits it into the same words. */
export function commandLineOf(program: string, args: readonly string[]): string {
  return [`"${program}"`, ...args.map(quoted)].join(" ");
}

/** Backslashes are themselves, except before a quote, where each must be doubled. */
function quoted(word: string): string {
  if (word !== "" && !/[\s"]/.test(word)) return word;
  const escaped = word.replace(/\\+"?|"/g, (run: string, at: number) => {
    if (run.endsWith('"')) return `${run.slice(0, -1).repeat(2)}\\"`;
    return at + run.length === word.length ? run.repeat(2) : run;
  });
  return `"${escaped}"`;
}
