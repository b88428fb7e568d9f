import { bootNestedHost } from "./nested-host.ts";

/** A nested host that has the whole checkout, so that it can run tests itself. */
export function setup() {
  return bootNestedHost([], { wholeCheckout: true });
}
