export { type ControllerConfig, startController } from "./controller.ts";
