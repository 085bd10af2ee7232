import { crc32, deflateRawSync } from "node:zlib";

/** Numbers, each with its size in bytes, least significant byte first. */
function fields(...pairs: [value: number, size: number][]): Buffer {
  return Buffer.from(
    pairs.flatMap(([value, size]) =>
      Array.from({ length: size }, (_, index) => (index < 4 ? (value >>> (8 * index)) & 255 : 0)),
    ),
  );
}

export function zip(files: Readonly<Record<string, string>>): Buffer {
  const [bodies, directory]: [Buffer[], Buffer[]] = [[], []];
  for (const [name, text] of Object.entries(files)) {
    const packed = deflateRawSync(text);
    const header = fields(
      [20, 2],
      [0, 2],
      [8, 2],
      [0x210000, 4],
      [crc32(text), 4],
      [packed.length, 4],
      [Buffer.byteLength(text), 4],
      [name.length, 2],
      [0, 2],
    );
    directory.push(
      fields([0x02014b50, 4], [20, 2]),
      header,
      fields([0, 10], [Buffer.concat(bodies).length, 4]),
      Buffer.from(name),
    );
    bodies.push(fields([0x04034b50, 4]), header, Buffer.from(name), packed);
  }
  const [body, list, count] = [Buffer.concat(bodies), Buffer.concat(directory), Object.keys(files).length];
  return Buffer.concat([
    body,
    list,
    fields([0x06054b50, 4], [0, 4], [count, 2], [count, 2], [list.length, 4], [body.length, 4], [0, 2]),
  ]);
}
