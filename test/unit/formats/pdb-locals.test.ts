import fc from "fast-check";
import { expect, test } from "vitest";
import { nameableLocals } from "../../../src/engines/dbgeng/inspect/values/rust-locals.ts";
import { stackVariablesAt } from "../../../src/formats/pdb/locals.ts";

const SECTIONS = [{ rva: 0x1000 }];
const SEEDED = { seed: 1, numRuns: 300 };

const words = (...values) => Buffer.from(Uint16Array.from(values).buffer);
const record = (kind, body) => Buffer.concat([words(body.length + 2, kind), body]);
/** S_LOCAL, and S_DEFRANGE_FRAMEPOINTER_REL up to 100, with a gap of 5 at 90. */
const local = ({ offset, start }) =>
  Buffer.concat([
    record(0x113e, Buffer.from("\0\0\0\0\0\0x\0")),
    record(0x1142, words(offset, offset >> 16, start, 0, 1, 100 - start, 90 - start, 5)),
  ]);

test("of namesakes in any order, the one whose scope began last is kept", async () => {
  const distinct = (max) => fc.uniqueArray(fc.nat(max), { minLength: 4, maxLength: 4 });
  const holds = async (slots, starts, at) => {
    const all = slots.map((slot, index) => ({ offset: 8 * slot - 64, start: starts[index] }));
    const live = at >= 90 && at < 95 ? [] : all.filter(({ start }) => start <= at);
    const listed = all.map((one) => ({
      name: "x",
      address: live.includes(one) ? BigInt(512 + one.offset) : undefined,
    }));
    const declared = async () => stackVariablesAt(Buffer.concat(all.map(local)), SECTIONS, 0x1000 + at);
    const latest = live.toSorted((a, b) => b.start - a.start).slice(0, 1);
    expect((await nameableLocals(listed, declared)).map(({ address }) => Number(address) - 512)).toEqual(
      latest.map(({ offset }) => offset),
    );
    expect(await declared()).toHaveLength(live.length);
  };
  await fc.assert(fc.asyncProperty(distinct(16), distinct(80), fc.nat(99), holds), SEEDED);
});

test("records of any length and content are read without an error", () => {
  const one = fc.tuple(
    fc.constantFrom(0x113e, 0x1142, 0x1145, 0x114d, 0x114e),
    fc.uint8Array({ maxLength: 24, size: "max" }),
  );
  const holds = (records) =>
    stackVariablesAt(Buffer.concat(records.map((parts) => record(...parts))), SECTIONS, 0x1000).length <=
    records.length;
  fc.assert(fc.property(fc.array(one), holds), SEEDED);
});
