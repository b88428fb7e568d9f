export { type MeterConfig, startMeter } from "./meter.ts";
