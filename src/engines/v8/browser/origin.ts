import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { isLoopbackHost } from "../../../base/endpoint.ts";
import { isInside } from "../../../base/paths.ts";
import { MAX_MAP_BYTES, MapTooLarge, type Origin } from "../source-map.ts";

const FETCH_MS = 5000;

/** The existing file under `root` that a URL's path names. Neither dots nor links lead out of the root. */
export function fileUnder(root: string, pathname: string): string | undefined {
  try {
    const file = join(root, decodeURIComponent(pathname).replace(/\/$/, "/index.html"));
    if (!isInside(root, file) || !statSync(file).isFile()) return undefined;
    return isInside(realpathSync(root), realpathSync(file)) ? file : undefined;
  } catch {
    return undefined;
  }
}

/** Relates a page's URLs to its web root. */
export class PageOrigin implements Origin {
  readonly served: boolean;
  readonly #first: string | undefined;
  #current: string | undefined;

  constructor(
    url: string,
    readonly root: string,
    readonly overrides: Record<string, string>,
    private readonly mayLeaveMachine: boolean,
    readonly skipFiles: string[] = [],
  ) {
    this.served = !/^file:/i.test(url);
    this.#first = webUrl(url)?.origin;
    this.#current = this.#first;
  }

  /** A page that wanders to another site must not take the server's requests along. */
  navigated(url: string): void {
    const to = webUrl(url);
    const staysLocal = to && isLoopbackHost(to.hostname) && isLoopbackHost(new URL(this.#first ?? url).hostname);
    this.#current = staysLocal || to?.origin === this.#first ? to?.origin : undefined;
  }

  fileOf(url: URL): string | undefined {
    return url.origin === this.#current ? fileUnder(this.root, url.pathname) : undefined;
  }

  async fetch(url: URL): Promise<string | undefined> {
    if (url.origin !== this.#current || !(this.mayLeaveMachine || isLoopbackHost(url.hostname))) return undefined;
    const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(FETCH_MS) });
    return mapText(response);
  }
}

async function mapText(response: Response): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_MAP_BYTES) throw new MapTooLarge();
    chunks.push(chunk);
  }
  return response.ok ? Buffer.concat(chunks).toString() : undefined;
}

function webUrl(text: string): URL | undefined {
  return /^https?:/i.test(text) && URL.canParse(text) ? new URL(text) : undefined;
}
