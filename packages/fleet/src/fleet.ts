import { type Database, openDatabase, Sealer } from "@kilnbox/database";
import { Directory } from "@kilnbox/directory";
import { hasCode } from "@kilnbox/errors";
import { type Ledger, ledgerIn } from "@kilnbox/ledger";
import type { Logger } from "@kilnbox/telemetry";
import { Bus, NodeClients } from "@kilnbox/transport";
import { Blobs } from "./blobs.ts";
import { BuildJobs } from "./build-jobs.ts";
import { BuildTable } from "./build-table.ts";
import { Catalogue } from "./catalogue.ts";
import { Erasures } from "./erasures.ts";
import { ImageTable } from "./image-table.ts";
import { natsAccess } from "./nats-access.ts";
import { NodeRegistry } from "./node-registry.ts";
import { StoreKeys } from "./store-keys.ts";
import { Trust } from "./trust.ts";
import { VolumeTable } from "./volume-table.ts";

export interface FleetConfig {
  databaseUrl: string;
  /** One for each primary, with spaces between. */
  redisUrl: string;
  natsUrls: string[];
  /** What SQL's secrets are sealed with, and what NATS's keys, join tokens and webhooks' secrets come from. */
  secretKey: string;
  /** If given, these seal in its place. The first seals, and any opens. */
  sealingKeys?: string[] | undefined;
}

/** What gateways, workers, controllers and meters all work with. */
export interface Fleet {
  db: Database;
  ledger: Ledger;
  directory: Directory;
  catalogue: Catalogue;
  blobs: Blobs;
  nodeRegistry: NodeRegistry;
  images: ImageTable;
  builds: BuildTable;
  buildJobs: BuildJobs;
  volumes: VolumeTable;
  trust: Trust;
  sealer: Sealer;
  storeKeys: StoreKeys;
  erasures: Erasures;
  nodes: NodeClients;
  log: Logger;
  /** Waits until NATS is there. */
  connectBus(): Promise<Bus>;
  close(): Promise<void>;
}

export async function openFleet(
  { databaseUrl, redisUrl, natsUrls, secretKey, sealingKeys = [] }: FleetConfig,
  log: Logger,
): Promise<Fleet> {
  const db = await openDatabase(databaseUrl);
  const sealer = new Sealer(sealingKeys[0] ?? secretKey, ...sealingKeys.slice(1));
  const nodeRegistry = new NodeRegistry(db);
  const isRefused = (nodeId: string): Promise<boolean> => nodeRegistry.isRevoked(nodeId);
  const trust = await Trust.open(db, sealer);
  const [directory, nodes] = [new Directory(redisUrl, log), new NodeClients(await trust.forService())];
  // A service may start while Redis is away. A controller checks again before it leads.
  await directory.requireSameShards().catch((error: unknown) => {
    if (!hasCode(error, "unavailable")) throw error;
  });
  return {
    db,
    ledger: ledgerIn(db),
    directory,
    catalogue: new Catalogue(db, sealer),
    blobs: new Blobs(db),
    nodeRegistry,
    images: new ImageTable(db),
    builds: new BuildTable(db, sealer),
    buildJobs: new BuildJobs(db, sealer),
    volumes: new VolumeTable(db),
    trust,
    sealer,
    storeKeys: new StoreKeys(db, sealer),
    erasures: new Erasures(db),
    nodes,
    log,
    connectBus: async () => Bus.connect({ urls: natsUrls, ...(await natsAccess(secretKey)), isRefused }, log),
    close() {
      nodes.close();
      directory.close();
      return db.destroy();
    },
  };
}
