type Rate = number;

const rate: Rate = 19;
console.log("rate", rate);
