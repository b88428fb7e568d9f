import { hasCode } from "@kilnbox/errors";
import { type ConnectionOptions, Sandbox } from "@kilnbox/sdk";

/** By id, or else by name. */
export async function findSandbox(idOrName: string, options: ConnectionOptions): Promise<Sandbox> {
  try {
    return await Sandbox.connect(idOrName, options);
  } catch (error) {
    if (!hasCode(error, "sandbox_not_found")) throw error;
    const [named] = await Sandbox.list({ ...options, name: idOrName }).catch(() => []);
    if (!named) throw error;
    return Sandbox.connect(named.id, options);
  }
}
