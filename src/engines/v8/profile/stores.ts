import type { Variable } from "../../../debugger/model.ts";
import { RingsideError } from "../../../errors.ts";
import type { Channel } from "../channel.ts";
import { GROUP, type Values } from "../values.ts";

const FIND_MS = 5000;
const PROTOTYPE = `typeof require !== "function" ? undefined : require("node:async_hooks").AsyncLocalStorage.prototype`;
/** Node has kept stores in two ways, and `getStore` knows both. A subclass's prototype is found too, and is no instance. */
const STORES = `function (prototype) {
  return this.filter((one) => !Object.hasOwn(one, "constructor")).map((one) => prototype.getStore.call(one));
}`;

/** What each AsyncLocalStorage holds for the code that is paused. */
export async function asyncStores(channel: Channel, values: Values): Promise<Variable[]> {
  const { objectId } = await values.evaluate({
    expression: PROTOTYPE,
    call: undefined,
    pure: false,
    timeoutMs: FIND_MS,
  });
  if (!objectId) return [];
  const { objects } = await channel.send("Runtime.queryObjects", { prototypeObjectId: objectId, objectGroup: GROUP });
  const { result, exceptionDetails } = await channel.send("Runtime.callFunctionOn", {
    objectId: objects.objectId,
    functionDeclaration: STORES,
    arguments: [{ objectId }],
    silent: true,
  });
  if (exceptionDetails || !result.objectId)
    throw new RingsideError("EVALUATION_FAILED", "The stores could not be read.", { detail: result.description });
  const listed = { objectId: result.objectId, ownProperties: true, generatePreview: true };
  return (await channel.send("Runtime.getProperties", listed)).result.flatMap(({ name, value }) =>
    value && /^\d+$/.test(name) ? [values.describe(`store ${Number(name) + 1}`, value)] : [],
  );
}
