import type { Directory } from "@kilnbox/directory";
import { gauge } from "@kilnbox/telemetry";

export function watchFleet(directory: Directory): void {
  const byState = async (): Promise<[{ state: string }, number][]> => {
    const nodes = await directory.nodes.list();
    const silent = nodes.filter((node) => node.silent).length;
    return [
      [{ state: "ready" }, nodes.length - silent],
      [{ state: "silent" }, silent],
    ];
  };
  gauge("nodes", "Nodes in the directory", byState, ["state"]);
}
