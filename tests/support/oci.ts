import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { inject } from "vitest";
import { run, SCRATCH } from "./host.ts";
import { inServersRoot, startServer } from "./servers.ts";
import { tarOf } from "./tar.ts";
import { PUBLIC_ADDRESS } from "./world.ts";

const sha256 = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
export const program = (name) => readFileSync(`${process.env.KILNBOX_TEST_SERVERS}/usr/bin/${name}`);
export const folder = (path, more) => ({ path, type: "Directory", mode: 0o755, ...more });

const APPLETS =
  "base64 cat chmod chown cp date dd dirname echo env find grep head hostname httpd id ln ls mkdir mktemp mv rm sh sleep sort stat stty sync touch tr wc wget whoami";

/** A small system in the manner of Alpine's: busybox, and no bash. */
export const busybox = () => [
  ...["bin", "etc", "root", "home"].map((path) => folder(path)),
  folder("tmp", { mode: 0o1777 }),
  folder("home/app", { uid: 1234, gid: 1234 }),
  { path: "bin/busybox", mode: 0o755, content: program("busybox") },
  ...APPLETS.split(" ").map((name) => ({ path: `bin/${name}`, type: "SymbolicLink", linkpath: "busybox" })),
  { path: "etc/passwd", content: "root:x:0:0::/root:/bin/sh\napp:x:1234:1234::/home/app:/bin/sh\n" },
  { path: "etc/group", content: "root:x:0:\napp:x:1234:\n" },
];

export const bash = () => [{ path: "bin/bash", mode: 0o755, content: program("bash-static") }];

/** An OCI layout in a tar archive. A layer is a list of entries, or a tar archive. */
export function ociArchive(layers, config = {}, architecture = "amd64") {
  const blobs = [];
  const put = (kind, content) => {
    const digest = sha256(content);
    blobs.push({ path: `blobs/${digest.replace(":", "/")}`, content });
    return { mediaType: `application/vnd.oci.image.${kind}`, digest, size: Buffer.byteLength(content) };
  };
  const tars = layers.map((layer) => (Array.isArray(layer) ? tarOf(layer) : layer));
  const rootfs = { type: "layers", diff_ids: tars.map(sha256) };
  const history = tars.map(() => ({ created: "2026-01-01T00:00:00Z" }));
  const manifest = {
    schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    config: put("config.v1+json", JSON.stringify({ architecture, os: "linux", config, rootfs, history })),
    layers: tars.map((tar) => put("layer.v1.tar+gzip", gzipSync(tar, { level: 1 }))),
  };
  const manifests = [put("manifest.v1+json", JSON.stringify(manifest))];
  return tarOf([
    { path: "oci-layout", content: '{"imageLayoutVersion":"1.0.0"}' },
    { path: "index.json", content: JSON.stringify({ schemaVersion: 2, manifests }) },
    ...blobs,
  ]);
}

/** Runs skopeo with the archive unpacked as `in`, and gives the file `out` that it wrote. */
export async function skopeo(archive, words) {
  const dir = mkdtempSync(`${SCRATCH}/kilnbox-skopeo-`);
  try {
    await run(["tar", "--extract", "--one-top-level=in"], { cwd: dir, input: archive });
    const { code, stderr } = await run(inServersRoot(`skopeo --insecure-policy --tmpdir /tmp ${words}`, dir));
    if (code !== 0) throw new Error(stderr);
    return readFileSync(`${dir}/out`);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

/** Docker's registry, in the mock world, with a password. */
export async function startRegistry(port = 5000) {
  const dir = mkdtempSync(`${SCRATCH}/kilnbox-registry-`);
  const access = { host: `${PUBLIC_ADDRESS}:${port}`, username: "robot", password: "s3 $cr:et", insecure: true };
  const settings = {
    version: "0.1",
    storage: { filesystem: { rootdirectory: "/tmp/data" } },
    http: { addr: access.host },
    auth: { htpasswd: { realm: "test", path: "/tmp/users" } },
  };
  writeFileSync(`${dir}/registry.yml`, JSON.stringify(settings));
  const script = `htpasswd -Bbc users robot '${access.password}'; exec docker-registry serve registry.yml`;
  const server = await startServer(
    ["nsenter", `--net=/proc/${inject("worldPid")}/ns/net`, ...inServersRoot(script, dir)],
    () => fetch(`http://${access.host}/v2/`),
  );
  return {
    access,
    /** Gives its digest. */
    push: async (name, archive, options = "") =>
      String(
        await skopeo(
          archive,
          `copy ${options} --dest-tls-verify=false --dest-creds 'robot:${access.password}' --digestfile out oci:in docker://${access.host}/${name}`,
        ),
      ),
    async stop() {
      await server[Symbol.asyncDispose]();
      rmSync(dir, { recursive: true });
    },
  };
}
