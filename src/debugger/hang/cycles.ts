/** The cycles among threads that each wait for one other. A thread that only leads into a cycle is not part of it. */
export function cyclesOf(waitsFor: Map<number, number>): number[][] {
  const seen = new Set<number>();
  const cycles: number[][] = [];
  for (const start of waitsFor.keys()) {
    const path: number[] = [];
    let at: number | undefined = start;
    for (; at !== undefined && !seen.has(at); at = waitsFor.get(at)) {
      seen.add(at);
      path.push(at);
    }
    if (at !== undefined && path.includes(at)) cycles.push(path.slice(path.indexOf(at)));
  }
  return cycles;
}
