import type { Directory } from "@kilnbox/directory";
import { gauge } from "@kilnbox/telemetry";

export function watchFleet(directory: Directory): void {
  const byState = async (): Promise<[{ state: string }, number][]> => {
    const nodes = [...(await directory.nodes.silences()).values()];
    const silent = nodes.filter(Boolean).length;
    return [
      [{ state: "ready" }, nodes.length - silent],
      [{ state: "silent" }, silent],
    ];
  };
  gauge("nodes", "Nodes in the directory", byState, ["state"]);
}
