export { ERROR_CODES, type ErrorCode, isErrorCode } from "./codes.ts";
export { hasCode, messageOf, ServiceError } from "./service-error.ts";
