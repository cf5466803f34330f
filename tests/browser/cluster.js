// The real hub on loopback, and stand-ins for what lies around it: the API server, and the network on the way.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect, createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { BINARY, directory, eventually, serverAt, start } from "./harness.js";
import { toText } from "./recordings.js";

/** Listens on a free port until the test ends. `drop` ends every connection. */
async function listen(test, server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  const drop = () => sockets.forEach((socket) => socket.destroy());
  test.after(() => (server.close(), drop()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, drop };
}

/**
 * Passes TCP on to `target()`, as `kubectl port-forward` does. Once dropped, it hangs up on everyone. Once stalled, it
 * takes connections and says nothing, and those stay dead after `mend`.
 */
export async function forwarder(test, target, scheme) {
  const flows = new Set();
  const pass = (near) => {
    const far = connect(target(), "127.0.0.1").on("error", () => near.destroy());
    near.on("close", () => far.destroy());
    near.pipe(far).pipe(near);
    flows.add(() => (near.unpipe(), far.unpipe()));
  };
  let accept = pass;
  const { port, drop } = await listen(
    test,
    createTcpServer((socket) => accept(socket)),
  );
  return {
    ...serverAt(port, scheme),
    drop: () => ((accept = (socket) => socket.destroy()), drop()),
    stall: () => ((accept = () => {}), flows.forEach((halt) => halt())),
    mend: () => (accept = pass),
  };
}

/** An API server with no objects but `nodes` and podvitals' own pods. It lets the holders of `tokens` see everything. */
export async function apiServer(test) {
  const tunnels = new Set();
  const cluster = {
    nodes: [],
    tokens: [],
    /** Each is `{ name, component, port }`, where a port-forward to it leads to that port. */
    pods: [],
    /** The port-forwards that are open now pass nothing more, and are never closed. */
    stallTunnels: () => tunnels.forEach((halt) => halt()),
  };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    response.setHeader("Content-Type", "application/json");
    if (searchParams.has("watch")) return response.flushHeaders();
    const body = request.method === "POST" ? await json(request) : undefined;
    const answer = answerOf(cluster, pathname, searchParams, body);
    response.statusCode = answer ? 200 : 404;
    response.end(JSON.stringify(answer ?? { kind: "Status", status: "Failure", reason: "NotFound", code: 404 }));
  });
  server.on("upgrade", (request, socket) => {
    const pod = cluster.pods.find(({ name }) => request.url.includes(`/pods/${name}/portforward`));
    if (pod) tunnels.add(tunnel(request, socket, pod.port));
    else socket.end("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
  });
  const { port } = await listen(test, server);
  const kubeconfig = join(directory(), "kubeconfig");
  const config = {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test" } }],
    clusters: [{ name: "test", cluster: { server: `http://127.0.0.1:${port}`, "insecure-skip-tls-verify": true } }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return Object.assign(cluster, { env: { KUBECONFIG: kubeconfig } });
}

function answerOf({ nodes, tokens, pods }, path, query, body) {
  const list = (items) => ({ metadata: { resourceVersion: "1" }, items });
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  if (path.endsWith("/tokenreviews")) {
    const { token, audiences } = body.spec;
    return { ...body, status: { authenticated: tokens.includes(token), audiences, user: { username: token } } };
  }
  if (path.endsWith("/subjectaccessreviews")) return { ...body, status: { allowed: true } };
  if (path === "/api/v1/nodes") return list(nodes.map((name) => ({ metadata: { name, uid: name }, spec: {}, status })));
  if (path === "/api/v1/namespaces/podvitals/pods") {
    const [, wanted] = /component=(\w+)/.exec(query.get("labelSelector")) ?? [];
    const spec = { nodeName: "node1", containers: [] };
    const chosen = pods.filter(({ component }) => !wanted || component === wanted);
    return list(chosen.map(({ name }) => ({ metadata: { name, namespace: "podvitals" }, spec, status })));
  }
  return /^\/api\/v1\/\w+$|\/leases$/.test(path) ? list([]) : undefined;
}

/** Kubernetes' port-forward: a WebSocket whose messages begin with a channel. Returns a function that stalls it. */
function tunnel({ headers }, near, port) {
  const WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const [BINARY_FRAME, DATA, ERRORS, MOST_BYTES] = [0x82, 0, 1, 124];
  const accept = createHash("sha1").update(`${headers["sec-websocket-key"]}${WEBSOCKET_GUID}`).digest("base64");
  near.write(
    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
      `Sec-WebSocket-Accept: ${accept}\r\nSec-WebSocket-Protocol: v4.channel.k8s.io\r\n\r\n`,
  );
  let [unread, isStalled] = [Buffer.alloc(0), false];
  const send = (channel, bytes) => {
    const frames = [];
    for (let at = 0; at < bytes.length; at += MOST_BYTES) {
      const part = bytes.subarray(at, at + MOST_BYTES);
      frames.push(Buffer.of(BINARY_FRAME, part.length + 1, channel), part);
    }
    if (!isStalled) near.write(Buffer.concat(frames));
  };
  // Each channel first names the pod's port.
  for (const channel of [DATA, ERRORS]) send(channel, Buffer.of(9441 & 0xff, 9441 >> 8));
  const far = connect(port, "127.0.0.1").on("error", () => {});
  far.on("data", (bytes) => send(DATA, bytes)).on("close", () => isStalled || near.destroy());
  near.on("close", () => far.destroy());
  near.on("data", (bytes) => {
    for (unread = Buffer.concat([unread, bytes]); unread.length >= 6;) {
      const short = unread[1] & 0x7f;
      const [length, maskAt] = short === 126 ? [unread.readUInt16BE(2), 4] : [short, 2];
      const end = maskAt + 4 + length;
      if (unread.length < end) return;
      const message = unread.subarray(maskAt + 4, end).map((byte, at) => byte ^ unread[maskAt + (at % 4)]);
      if (unread[0] === BINARY_FRAME) far.write(message.subarray(1));
      unread = unread.subarray(end);
    }
  });
  return () => (isStalled = true);
}

/** A hub that keeps its store when it is started again. It has new ports each time, as a new pod has a new address. */
export async function startHub(test, cluster) {
  const files = directory();
  const certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt";
  const names = "-subj /CN=hub -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
  execFileSync("openssl", `${certificate} ${names}`.split(" "), { cwd: files, stdio: "pipe" });
  const words = [
    ..."hub --state-dir=. --tls-cert=tls.crt --tls-key=tls.key".split(" "),
    // The recordings grow older.
    "--retention=20000d",
    ...["tls", "metrics", "api"].map((listener) => `--${listener}-address=127.0.0.1:0`),
  ];
  const hub = {
    certificate: join(files, "tls.crt"),
    async start() {
      const patterns = ["tls", "api"].map((listener) => new RegExp(`"${listener}":"127.0.0.1:(\\d+)"`));
      const { found, stop } = start(words, patterns, { cwd: files, env: cluster.env });
      const [[, tlsPort], [, port]] = await found;
      Object.assign(hub, serverAt(port), { tlsPort: Number(tlsPort), stop });
    },
    /** Returns once the hub lists their pods. */
    async import(recordings) {
      const input = recordings.map(toText).join("");
      execFileSync(BINARY, ["import", "--state-dir=."], { cwd: files, input });
      await eventually(async () => {
        const known = (await hub.api("pods")).items.map(({ pod }) => pod.uid);
        if (!recordings.every(({ uid }) => known.includes(uid))) throw new Error(`the hub lists only ${known}`);
      });
    },
  };
  await hub.start();
  test.after(() => hub.stop());
  return hub;
}
