import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { onHost } from "../../../../tests/support/host.ts";
import { Launcher } from "../../host/launcher.ts";
import { ImageMounts } from "./image-mounts.ts";

test("a new agent unmounts the images that have left the cache, and no others", async () => {
  const dir = mkdtempSync(join(tmpdir(), "kilnbox-mounts-"));
  const launcher = new Launcher(join(process.env.KILNBOX_TEST_ASSETS.split("\n")[4], "kilnbox-jail"));
  const [first, next] = [new ImageMounts(dir, launcher), new ImageMounts(dir, launcher)];
  onTestFinished(async () => {
    await next.unmountAll();
    launcher.close();
    rmSync(dir, { recursive: true });
  });
  await onHost(`cd ${dir}; for image in base-image/kept image/gone; do mkdir -p cache/$image; mkfs.ext4 -q cache/$image/disk 1M; done
    ln cache/base-image/kept/disk link`);
  // The loop device then names a file that has been deleted, though the cache has the image.
  const kept = await first.mount({ name: "base-image/kept", file: join(dir, "link") });
  await first.mount({ name: "image/gone", file: join(dir, "cache/image/gone/disk") });
  await onHost(`rm -r ${dir}/link ${dir}/cache/image/gone`);
  await next.unmountRemoved(join(dir, "cache"));
  expect([readdirSync(join(dir, "images")), existsSync(join(kept, "lost+found"))]).toEqual([["kept"], true]);
});
