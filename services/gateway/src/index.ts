export { type GatewayConfig, startGateway } from "./gateway.ts";
