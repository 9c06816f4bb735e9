export function total(items, percentOff) {
  const sum = items.reduce((sofar, { price, count }) => sofar + price * count, 0);
  return sum - percentOff;
}
