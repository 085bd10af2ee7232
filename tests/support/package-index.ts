/** A small index of Python packages. Each package has one module, which knows its version. */
import { once } from "node:events";
import { createServer } from "node:http";
import { strToU8, zipSync } from "fflate";
import { sha256 } from "../../dist/evidence-schema/digest.js";

export function wheel(name, version, code = "") {
  const module = name.replaceAll("-", "_");
  const info = `${module}-${version}.dist-info`;
  const files = {
    [`${module}.py`]: strToU8(`VERSION = "${version}"\n${code}`),
    [`${info}/METADATA`]: strToU8(`Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`),
    [`${info}/WHEEL`]: strToU8("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
    [`${info}/RECORD`]: strToU8(""),
  };
  return { name, filename: `${module}-${version}-py3-none-any.whl`, bytes: Buffer.from(zipSync(files)) };
}

/** It also answers as a proxy, for any host. A wheel with no `uploaded` has no upload time. */
export async function startIndex(wheels) {
  const asked = [];
  const listing = ({ filename, bytes, uploaded }) => ({
    filename,
    url: `/files/${filename}`,
    hashes: { sha256: sha256(bytes) },
    "upload-time": uploaded,
  });
  const server = createServer((request, response) => {
    asked.push({ url: request.url, password: request.headers["proxy-authorization"] });
    const [, kind, name] = new URL(request.url, "http://index.test").pathname.split("/");
    const found = wheels.filter((each) => name === (kind === "files" ? each.filename : each.name));
    if (found.length === 0) return response.writeHead(404).end();
    if (kind === "files")
      return response.writeHead(200, { "content-length": found[0].bytes.length }).end(found[0].bytes);
    const page = { meta: { "api-version": "1.1" }, name, files: found.map(listing) };
    return response.writeHead(200, { "content-type": "application/vnd.pypi.simple.v1+json" }).end(JSON.stringify(page));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `http://${host}/simple`, asked, close: () => server.close().closeAllConnections() };
}
