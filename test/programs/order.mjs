// Prices an order. With --ask, it reads the last item's code from standard input.
import { once } from "node:events";

const CATALOGUE = { pen: { price: 150 }, pad: { price: 425 }, ink: { price: 900 } };

class Item {
  constructor(code, quantity) {
    this.code = code;
    this.quantity = quantity;
  }

  label() {
    return this.code.toUpperCase();
  }
}

function sell(item) {
  const price = CATALOGUE[item.code].price;
  return price * item.quantity;
}

function total(items) {
  let due = 0;
  let cost = 0;
  for (let i = 0; i < items.length; i++) {
    cost = sell(items[i]);
    due += cost;
    console.log(`${items[i].code}: ${cost}`);
  }
  return due;
}

const order = [new Item("pen", 2), new Item("pad", 1), new Item("ink", 3), new Item("Pen", 5)];
if (process.argv.includes("--ask")) {
  console.log("Last item?");
  order[3].code = String(await once(process.stdin, "data")).trim();
  process.stdin.destroy();
}
console.log("Due:", total(order));
