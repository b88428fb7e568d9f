// The runtime contract, under real KVM. It drives a runtime directly, so vitest itself must run on the nested host.
import { expect, test } from "vitest";
import { CACHE, CHECKOUT, KILNBOX, nestedPathOf, onHost, quote, tryOnHost, VMM_PROGRAMS } from "../support/host.ts";

test.each(Object.keys(VMM_PROGRAMS))(
  "%s keeps the runtime contract",
  async (name) => {
    // This also sets up the Node that the host lacks.
    await onHost(`${KILNBOX} --version`);
    const [cache] = process.env.KILNBOX_TEST_ASSETS.split("\n");
    const { code, output } = await tryOnHost(`
      export PATH=$(echo ${CACHE}/node/*/bin):$PATH NO_COLOR=1 KILNBOX_TEST_RUNTIME=${name} KILNBOX_TEST_ON_NESTED_HOST=1
      export KILNBOX_TEST_ASSETS=${quote(process.env.KILNBOX_TEST_ASSETS.replaceAll(cache, CACHE))}
      export KILNBOX_TEST_${name.toUpperCase().replace("-", "_")}=${nestedPathOf(name)}
      cd ${CHECKOUT} && node node_modules/vitest/vitest.mjs run --project root --testTimeout 3600000 --hookTimeout 900000 contract`);
    expect([code, output]).toEqual([0, expect.stringMatching(/Tests +\d+ passed/)]);
  },
  90 * 60_000,
);
