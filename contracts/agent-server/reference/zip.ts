import { crc32, deflateRawSync } from "node:zlib";
import { Zip, type ZipInputFile } from "fflate";

const DEFLATED = 8;

/**
 * fflate writes the archive, and Node compresses. fflate's own compressor would take seconds for the fault `zip-bomb`.
 */
export function zip(files: Readonly<Record<string, Buffer>>): Buffer {
  const chunks: Uint8Array[] = [];
  const archive = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(chunk);
  });
  for (const [filename, bytes] of Object.entries(files)) {
    const file: ZipInputFile = { filename, size: bytes.length, crc: crc32(bytes), compression: DEFLATED };
    archive.add(file);
    file.ondata?.(null, deflateRawSync(bytes), true);
  }
  archive.end();
  return Buffer.concat(chunks);
}
