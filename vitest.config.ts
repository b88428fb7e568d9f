import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { FilterCheck } from "./tests/support/filter-check.ts";

const MINUTE = 60_000;
const SDK = fileURLToPath(new URL("sdks/typescript/src", import.meta.url));
const resolve = { alias: [{ find: /^@kilnbox\/sdk(\/[\w-]+)?$/, replacement: `${SDK}$1` }] };

const SOURCES = "{apps/*,sdks/*,packages/*,services/*,node-agent,loadtest}/src/**";

/** The unit tests that use `onEachDatabase`. The `unit` project runs them on SQLite, and the `postgres` project on PostgreSQL. */
function databaseSuites() {
  const search = [
    "-rl",
    "--include=*.test.ts",
    "--exclude-dir=node_modules",
    "onEachDatabase(",
    "packages",
    "services",
  ];
  return execFileSync("grep", search, { cwd: import.meta.dirname, encoding: "utf8" })
    .trim()
    .split("\n");
}

/** Tests beside the source that share nothing with each other, and so run side by side. */
function inProcess(name: string, selection: object, database: string) {
  return {
    resolve,
    test: {
      name,
      ...selection,
      provide: { databases: [database] },
      isolate: false,
      setupFiles: "tests/support/unit-setup.ts",
      // More than one for each core, since some tests wait for a timeout.
      maxWorkers: Math.ceil(1.5 * availableParallelism()),
      testTimeout: MINUTE,
      hookTimeout: MINUTE,
    },
  };
}

/** The suites that every tier passes, on this host and under nested KVM. */
const CONTRACT = [
  "isolation",
  "commands",
  "files",
  "machine",
  "limits",
  "network",
  "recovery",
  "pause",
  "fork",
  "state-machine",
  "durability",
  "resize",
  "crashes",
];

/** With the contract, the suites that depend on the runtime. The other cluster suites are about the API and the services. */
const ON_EACH_RUNTIME = [
  "streams",
  "terminals",
  "file-tree",
  "file-search",
  "ssh",
  "tcp",
  "code",
  "cells",
  "git",
  "agents",
  "previews",
  "egress",
  "images",
  "pools",
  "billing",
  "e2b",
];

function onCluster(name: string, suites: string[], timeoutMs: number, setup = "global") {
  const include = suites.map((suite) => `tests/${suite}.test.ts`);
  const missing = include.filter((file) => !file.includes("*") && !existsSync(new URL(file, import.meta.url)));
  if (missing.length > 0) throw new Error(`The ${name} project lists files that don't exist: ${missing}`);
  const patience = {
    testTimeout: timeoutMs,
    hookTimeout: timeoutMs,
    expect: { poll: { timeout: timeoutMs / 3, interval: name.startsWith("kvm") ? 2000 : 200 } },
  };
  return {
    resolve,
    test: {
      name,
      include,
      globalSetup: `tests/support/${setup}-setup.ts`,
      // Suites count their cluster's sandboxes and reservations.
      fileParallelism: false,
      ...patience,
    },
  };
}

/** Suites that put their own hosts together, from network namespaces. */
function onTestbed(name: string) {
  return {
    resolve,
    test: {
      name,
      include: [`tests/${name}/*.test.ts`],
      fileParallelism: false,
      testTimeout: 6 * MINUTE,
      hookTimeout: 6 * MINUTE,
      expect: { poll: { timeout: MINUTE, interval: 200 } },
    },
  };
}

export default defineConfig({
  test: {
    reporters: ["default", new FilterCheck()],
    teardownTimeout: 5 * MINUTE,
    projects: [
      inProcess("unit", { include: [`${SOURCES}/*.test.ts`], exclude: ["**/*.root.test.ts"] }, "SQLite"),
      inProcess("postgres", { include: databaseSuites(), testNamePattern: "on PostgreSQL" }, "PostgreSQL"),
      // Tests beside the source that need root, or what only root can set up: the toolchain, the images, NATS and PostgreSQL.
      {
        resolve,
        test: {
          name: "root",
          include: [`${SOURCES}/*.root.test.ts`],
          provide: { databases: ["SQLite", "PostgreSQL"] },
          fileParallelism: false,
          testTimeout: 3 * MINUTE,
          hookTimeout: 3 * MINUTE,
        },
      },
      onCluster("cluster", ["*"], (process.env.FULL_SCALE ? 60 : 3) * MINUTE),
      onCluster("gvisor", [...CONTRACT, ...ON_EACH_RUNTIME, "gvisor/*"], (process.env.FULL_SCALE ? 60 : 3) * MINUTE),
      // Each of these starts the cluster that it needs, so they go without the shared one.
      onCluster("standalone", ["standalone/*"], (process.env.FULL_SCALE ? 60 : 5) * MINUTE, "world"),
      onCluster("desktop", ["desktop/*"], (process.env.FULL_SCALE ? 20 : 6) * MINUTE),
      onCluster("agents", ["agents/*"], 6 * MINUTE),
      onCluster("frameworks", ["frameworks/*"], 10 * MINUTE),
      onCluster("kvm", [...CONTRACT, "systemd"], 15 * MINUTE),
      // For each of the operator's VMMs, if the tests are given its program.
      onCluster("kvm-contract", ["nested-contract/*"], 15 * MINUTE, "contract"),
      onCluster("kvm-vmm", [...CONTRACT, "vmms/*"], 15 * MINUTE),
      onCluster("kvm-desktop", ["nested-desktop/*"], 40 * MINUTE, "desktop"),
      onCluster("kvm-short", ["microvm", "systemd"], 6 * MINUTE, "short"),
      // It reboots its emulated host, so it has one of its own.
      onCluster("kvm-fleet", ["nested/*"], 15 * MINUTE, "nested"),
      onTestbed("fleet"),
      onTestbed("upgrade"),
      { test: { name: "install", include: ["tests/install/*.test.ts"], testTimeout: 8 * MINUTE, hookTimeout: MINUTE } },
    ],
  },
});
