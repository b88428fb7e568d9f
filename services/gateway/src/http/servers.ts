import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer as createHttp1Server, type Server as Http1Server, type RequestListener } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import type { Socket } from "node:net";
import { createSecureContext, createServer as createTlsServer } from "node:tls";
import { messageOf } from "@kilnbox/errors";
import { routeUpgrades } from "@kilnbox/http";
import type { Logger } from "@kilnbox/telemetry";

/** Longer than proxies and clients keep an idle connection, so that it is never we who close one that they are reusing. */
const KEEP_ALIVE_MS = 125_000;
const RELOAD_EVERY_MS = 2000;
const MAX_STREAMS = 256;
/** It finds peers that have vanished. */
export const TCP = { keepAlive: true, keepAliveInitialDelay: 30_000, noDelay: true };

export interface TlsFiles {
  certFile: string;
  keyFile: string;
}

type Listen = { host: string; port: number };

function http1Server(listener: RequestListener): Http1Server {
  // An upload may take as long as it needs. Headers may not.
  const server = createHttp1Server(
    { ...TCP, requestTimeout: 0, headersTimeout: 60_000, keepAliveTimeout: KEEP_ALIVE_MS, maxHeaderSize: 65_536 },
    listener,
  );
  routeUpgrades(server);
  return server;
}

export async function serveHttp({ host, port }: Listen, listener: RequestListener): Promise<{ close(): void }> {
  const server = http1Server(listener);
  await once(server.listen(port, host), "listening");
  return { close: () => server.close().closeAllConnections() };
}

async function readCredentials({ certFile, keyFile }: TlsFiles): Promise<{ cert: string; key: string }> {
  try {
    const credentials = { cert: await readFile(certFile, "utf8"), key: await readFile(keyFile, "utf8") };
    if (!credentials.cert || !credentials.key) throw new Error("one of them is empty");
    createSecureContext(credentials);
    return credentials;
  } catch (cause) {
    throw new Error(
      `${certFile} and ${keyFile} must be a certificate chain and its unencrypted key, in PEM: ${messageOf(cause)}`,
    );
  }
}

/** HTTP/2 and 1.1. A renewed certificate is taken up within seconds, once both of its files are in place. */
export async function serveHttps(
  { host, port }: Listen,
  files: TlsFiles,
  listener: RequestListener,
  log: Logger,
): Promise<{ close(): void }> {
  let current = await readCredentials(files);
  const http1 = http1Server(listener);
  // Its timeouts begin with this event.
  http1.emit("listening");
  const http2 = createHttp2Server({
    settings: { maxConcurrentStreams: MAX_STREAMS },
    maxSessionMemory: 64,
    maxHeaderListPairs: 1000,
  });
  // Node's HTTP/1-style API for HTTP/2, whose differences are in connection.ts.
  http2
    .on("request", listener as never)
    .on("session", (session) => session.setTimeout(KEEP_ALIVE_MS, () => session.close()));
  const sockets = new Set<Socket>();
  const server = createTlsServer({ ...TCP, ...current, ALPNProtocols: ["h2", "http/1.1"] }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    (socket.alpnProtocol === "h2" ? http2 : http1).emit("connection", socket);
  });
  await once(server.listen(port, host), "listening");

  let warned = false;
  const reload = async (): Promise<void> => {
    const next = await readCredentials(files);
    warned = false;
    if (next.cert === current.cert && next.key === current.key) return;
    server.setSecureContext(next);
    current = next;
    log.info("certificate reloaded");
  };
  const timer = setInterval(() => {
    reload().catch((error: unknown) => {
      if (!warned) log.warn({ reason: messageOf(error) }, "keeping the old certificate");
      warned = true;
    });
  }, RELOAD_EVERY_MS);
  return {
    close() {
      clearInterval(timer);
      server.close();
      http1.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
