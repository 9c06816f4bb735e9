// Prices an order, one of whose items is misspelt.
const catalogue = [
  { code: "pen", price: 150 },
  { code: "pad", price: 425 },
];

function sell(item) {
  const product = catalogue.find(({ code }) => code === item.code);
  return product.price * item.quantity;
}

let sum = 0;
for (const item of [
  { code: "pad", quantity: 1 },
  { code: "Pen", quantity: 5 },
]) {
  sum += sell(item);
}
console.log(`Due: ${sum}`);
