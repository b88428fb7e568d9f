// Tests list the tiers to run on, and pass one to a create. To know what to expect of a tier, they ask for its capabilities here.
import { BOUNDARIES, Isolation, runtimeOf, TIERS } from "@kilnbox/model";
import { test } from "vitest";
import { capabilitiesOf as runtimeCapabilities } from "../../node-agent/src/runtimes/registry.ts";
import { NESTED, RUNTIME_UNDER_TEST } from "./host.ts";
import { scaled, THOROUGH } from "./scale.ts";

export const ALL_TIERS = Isolation.options;

/** One tier for each runtime. `hardened` differs from `dedicated` only in its network. */
export const RUNTIME_TIERS = RUNTIME_UNDER_TEST ? ["dedicated"] : ["shared", "dedicated"];

/** For a test that doesn't depend on the runtime: the tier that starts quickest, or the one that has the runtime under test. */
export const [QUICK_TIER] = RUNTIME_TIERS;

/** On the nested host everything is slow, and what is being tested is KVM. */
export const CONTRACT_TIERS = NESTED ? ["dedicated"] : scaled(RUNTIME_TIERS, [...RUNTIME_TIERS, "hardened"]);

/**
 * The capabilities of the runtime that serves a tier by default, and three more. `network` says that the tier has one, and
 * `boundary` is what its authority reports. `nativeSpeed` says that its programs run directly on the test machine's CPU; a guest kernel may be emulated, and ten times slower.
 */
export function capabilitiesOf(isolation) {
  const runtime = runtimeOf({ runtime: RUNTIME_UNDER_TEST, shape: { isolation } });
  const capabilities = runtimeCapabilities(runtime);
  const facts = { network: TIERS[isolation].network, boundary: BOUNDARIES[runtime] };
  return { ...capabilities, ...facts, nativeSpeed: !capabilities.bootsLinux };
}

/** Stands for `test` in a case that needs a capability of the default tier's runtime. */
export const testWith = (capability) =>
  capabilitiesOf("dedicated")[capability] ? test : (title, run) => test.skip(`${title} (needs ${capability})`, run);

/** Stands for `test` in a case that is slow under emulation, and that doesn't depend on the runtime. */
export function testAtNativeSpeed(isolation) {
  if (THOROUGH || capabilitiesOf(isolation).nativeSpeed) return test;
  return (title, run) => test.skip(`${title} (needs nativeSpeed, or FULL_SCALE=1)`, run);
}

/** Stands for `RUNTIME_TIERS` in a suite that guards no data, and is slow under emulation. */
export const NATIVE_SPEED_TIERS = RUNTIME_TIERS.filter((tier) => THOROUGH || capabilitiesOf(tier).nativeSpeed);
