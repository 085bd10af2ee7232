import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { ASSAY, approve, CHECKOUT, codes, folder, launch } from "../support/cli.ts";

// All of it happens inside namespaces of the test's own, which end with the script.
const SCRIPT = `
  mount -t tmpfs none /run
  ip netns add verifier
  ip link add near type veth peer name far netns verifier
  ip address add 192.0.2.1/24 dev near && ip link set near up && ip link set lo up
  ip -n verifier address add 192.0.2.2/24 dev far && ip -n verifier link set far up
  openssl req -x509 -newkey ed25519 -nodes -keyout tls.key -out tls.crt -subj /CN=proxy -addext subjectAltName=IP:192.0.2.1

  "$NODE" "$PROXY" 192.0.2.1 8900 &
  "$NODE" "$ASSAY" prepare "$@" --only "WS-RE*" --listen 127.0.0.1:8900 --public-url https://192.0.2.1/assay --json >prepared.json &
  controller=$!
  until [ -e ticket.json ] && [ -e proxy.ready ]; do kill -0 $controller; sleep 0.1; done
  cp ticket.json carried.json

  verify() {
    ASSAY_HOME=$PWD/verifier-home NODE_EXTRA_CA_CERTS=$2 ip netns exec verifier \\
      "$NODE" "$ASSAY" verify carried.json --trust keys/owner.pub.pem --out $1 --json >$1.json || true
  }
  verify distrusting ""
  verify verified tls.crt
  wait $controller
  verify afterwards tls.crt
`;

test("prepare and verify work in two network namespaces, through an HTTPS proxy", async () => {
  const cwd = folder();
  const flags = await approve(cwd, "--repository", "acme/server");
  const env = {
    NODE: process.execPath,
    ASSAY,
    PROXY: join(CHECKOUT, "tests/support/https-proxy.mjs"),
    PATH: `${process.env.PATH}:/usr/sbin`,
  };
  const namespaces = [
    "unshare",
    "--user",
    "--map-root-user",
    "--net",
    "--mount",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
  ];
  const { status, stderr } = await launch([...namespaces, "sh", "-ec", SCRIPT, "sh", ...flags], { cwd, env }).done;
  expect(status, stderr).toBe(0);

  const [prepared, distrusting, verified, afterwards] = ["prepared", "distrusting", "verified", "afterwards"].map(
    (name) => JSON.parse(readFileSync(join(cwd, `${name}.json`), "utf8")),
  );
  expect(verified).toMatchObject({ result: "pass", selfApproved: false, sandboxed: true, seal: prepared.seal });
  expect(distrusting.blockers[0].reason).toContain("self-signed certificate");
  expect([codes(afterwards), afterwards.blockers[0].reason]).toEqual([
    ["verifier-lost"],
    expect.stringContaining("502"),
  ]);
});

test("the verifier's WebSocket passes an outbound proxy, and checks the gateway's certificate inside the tunnel", async () => {
  const cwd = folder();
  const selfSign = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=gateway.test";
  await launch(selfSign.split(" "), { cwd }).done;
  const gateway = createTlsServer({ key: readFileSync(join(cwd, "key")), cert: readFileSync(join(cwd, "cert")) });
  new WebSocketServer({ server: gateway }).on("connection", (socket, { headers }) =>
    socket.send(headers.authorization),
  );
  const proxy = createServer().on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    gateway.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close());

  const script = `import { connectWithKey } from "${join(CHECKOUT, "dist/platform/websocket.js")}";
    const socket = connectWithKey(process.argv[1], "key").on("error", (error) => console.log(error.code));
    socket.on("message", (data) => { console.log(String(data)); socket.close(); });`;
  const env = { https_proxy: `127.0.0.1:${proxy.address().port}`, no_proxy: "", NODE_EXTRA_CA_CERTS: "cert" };
  const heardFrom = async (url) =>
    (await launch([process.execPath, "--input-type=module", "-e", script, url], { cwd, env }).done).stdout.trim();
  expect(await heardFrom("https://gateway.test/")).toBe("Bearer key");
  expect(await heardFrom("https://other.test/")).toBe("ERR_TLS_CERT_ALTNAME_INVALID");
});
