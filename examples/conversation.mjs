// What the demos share.

export async function ask(server, tool, args) {
  console.log(`\n>>> ${tool} ${JSON.stringify(args)}`);
  const text = await server.call(tool, args);
  console.log(text);
  return text;
}

export function read(text, pattern) {
  const found = pattern.exec(text)?.[1];
  if (found === undefined) throw new Error(`The reply holds nothing like ${pattern}.`);
  return found;
}
