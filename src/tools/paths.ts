import { resolve } from "node:path";
import type { Effect } from "../debugger/effects.ts";

const URL_START = /^[a-z][a-z\d+.-]+:[\\/]{2}/i;
const DRIVE = /^[a-z]:[\\/]/i;
const LONG_DRIVE = /^\\\\\?\\[a-z]:\\/i;
/** Shares, devices, and NT's own `\??\` spelling of both. */
const SHARE_OR_DEVICE = /^[\\/]([\\/]|\?\?[\\/])/;

export function isRemote(given: string): boolean {
  const path = given.replace(/^[\s"]+/, "");
  return URL_START.test(path) || (SHARE_OR_DEVICE.test(path) && !LONG_DRIVE.test(path));
}

/** A path with a drive stays as it is on every system: under Wine it means something too. */
export function absolute(path: string): string {
  return isRemote(path) || DRIVE.test(path) || LONG_DRIVE.test(path) ? path : resolve(path);
}

export function pathEffects(...paths: (string | undefined)[]): Effect[] {
  return paths.some((path) => path !== undefined && isRemote(path)) ? ["host"] : [];
}

/** Only local folders and `srv*FOLDER` are harmless: the other forms fill a cache, load a DLL or imply a server. */
export function symbolPathEffects(symbols: string | undefined): Effect[] {
  const harmless = (element: string) => {
    const folder = element.replace(/^\s*srv\*(?=\s*[^\s"])/i, "");
    return !folder.includes("*") && !isRemote(folder);
  };
  return symbols === undefined || symbols.split(";").every(harmless) ? [] : ["host"];
}
