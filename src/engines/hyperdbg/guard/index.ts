export { commandEffects, guardCommand } from "./command.ts";
export { evaluateExpression, expressionEffects, guardExpression } from "./expression.ts";
export { hookCommand } from "./hook.ts";
