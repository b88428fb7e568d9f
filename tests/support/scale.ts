/** Sizes and waits are scaled down, unless `loadtest/full-cases.sh` asks for the real ones. */
export const FULL = process.env.FULL_SCALE === "1";

export const scaled = (quick, full) => (FULL ? full : quick);

/** The two drivers. Suites that aren't about the network needn't run `hardened` as well. */
export const DRIVERS = ["shared", "dedicated"];
