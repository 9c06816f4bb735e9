// Books deliveries and sales. The stock should end at 12, and ends as something else.
const movements = [10, -3, 8, "-2", -1];

let stock = 0;
for (const amount of movements) {
  stock += amount;
  console.log(`booked ${amount}`);
}
console.log(`stock: ${stock}`);
