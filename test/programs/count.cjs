let sum = 0;
for (let turn = 0; turn < 20_000; turn++) {
  sum += turn;
}
console.log(sum);
