/** Case is ignored and `*` stands for anything. No regular expression is built, so no pattern can be slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.toLowerCase().split("*");
  const lower = text.toLowerCase();
  const last = rest.pop();
  if (last === undefined) return lower === first;
  let from = first.length;
  const inOrder = rest.every((part) => {
    const at = lower.indexOf(part, from);
    from = at + part.length;
    return at >= 0;
  });
  return inOrder && lower.startsWith(first) && lower.endsWith(last) && from <= lower.length - last.length;
}
