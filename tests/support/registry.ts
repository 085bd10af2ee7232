/** Makes OCI images of folders, and serves them as a registry does. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { sha256 } from "../../dist/evidence-schema/digest.js";

const TYPE = "application/vnd.oci.image";

export async function startRegistry() {
  const blobs = new Map();
  const add = (mediaType, content) => {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    blobs.set(`sha256:${sha256(bytes)}`, bytes);
    return { mediaType: `${TYPE}.${mediaType}`, digest: `sha256:${sha256(bytes)}`, size: bytes.length };
  };
  const server = createServer(({ url }, response) => {
    const bytes = url === "/v2/" ? "{}" : blobs.get(url.split("/").at(-1));
    response.writeHead(bytes ? 200 : 404, { "content-type": `${TYPE}.manifest.v1+json` }).end(bytes);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    blobs,
    close: () => server.close().closeAllConnections(),
    /** Gives its REF@DIGEST. */
    push(root, config) {
      const layer = add("layer.v1.tar", execFileSync("tar", ["-c", "-C", root, "."], { maxBuffer: 2 ** 30 }));
      const platform = { os: "linux", architecture: { x64: "amd64" }[process.arch] ?? process.arch };
      const described = add("config.v1+json", {
        ...platform,
        config,
        rootfs: { type: "layers", diff_ids: [layer.digest] },
      });
      const manifest = { schemaVersion: 2, mediaType: `${TYPE}.manifest.v1+json`, config: described, layers: [layer] };
      return `127.0.0.1:${server.address().port}/server:latest@${add("manifest.v1+json", manifest).digest}`;
    },
  };
}
