import { constants, type FileHandle, open } from "node:fs/promises";

/** A file or a mapped image is not what its format requires. The message holds none of its text. */
export class MalformedError extends Error {
  override readonly name = "MalformedError";
}

/** Random access to a regular file, never past its end. */
export class BinaryFile {
  readonly size: number;
  readonly #handle: FileHandle;

  private constructor(handle: FileHandle, size: number) {
    this.#handle = handle;
    this.size = size;
  }

  static async open(path: string): Promise<BinaryFile> {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
    const handle = await open(path, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0));
    try {
      const status = await handle.stat();
      if (!status.isFile()) throw new MalformedError("it is not a regular file");
      return new BinaryFile(handle, status.size);
    } catch (error) {
      await handle.close();
      throw error;
    }
  }

  async read(offset: number, size: number): Promise<Buffer> {
    if (offset + size > this.size) throw new MalformedError("it is cut short");
    const bytes = Buffer.allocUnsafe(size);
    for (let done = 0; done < size; ) {
      const { bytesRead } = await this.#handle.read(bytes, done, size - done, offset + done);
      if (bytesRead === 0) throw new MalformedError("it is cut short");
      done += bytesRead;
    }
    return bytes;
  }

  close(): Promise<void> {
    return this.#handle.close();
  }
}

/** The UTF-8 text at `offset`, up to a zero or the end of the bytes. */
export function textAt(bytes: Buffer, offset: number): string {
  const end = bytes.indexOf(0, offset);
  return bytes.toString("utf8", offset, end < 0 ? bytes.length : end);
}

export function alignTo4(offset: number): number {
  return Math.ceil(offset / 4) * 4;
}
