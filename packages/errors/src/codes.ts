const INVALID_ARGUMENT = 3;
const DEADLINE_EXCEEDED = 4;
const NOT_FOUND = 5;
const ALREADY_EXISTS = 6;
const PERMISSION_DENIED = 7;
const RESOURCE_EXHAUSTED = 8;
const FAILED_PRECONDITION = 9;
const INTERNAL = 13;
const UNAVAILABLE = 14;
const UNAUTHENTICATED = 16;

interface Mapping {
  http: number;
  grpc: number;
  /** Whether the same request, unchanged, may succeed in a moment. */
  retryable?: true;
}

/** Every code that Kilnbox can answer with. Those in capitals are what the sandbox's kernel said of a file. */
export const ERROR_CODES = {
  invalid_request: { http: 400, grpc: INVALID_ARGUMENT },
  unsupported: { http: 400, grpc: INVALID_ARGUMENT },
  unauthenticated: { http: 401, grpc: UNAUTHENTICATED },
  spend_limit_reached: { http: 402, grpc: RESOURCE_EXHAUSTED },
  credit_exhausted: { http: 402, grpc: RESOURCE_EXHAUSTED },
  organization_suspended: { http: 403, grpc: PERMISSION_DENIED },
  retention_refused: { http: 403, grpc: PERMISSION_DENIED },
  forbidden: { http: 403, grpc: PERMISSION_DENIED },
  not_found: { http: 404, grpc: NOT_FOUND },
  sandbox_not_found: { http: 404, grpc: NOT_FOUND },
  image_not_found: { http: 404, grpc: NOT_FOUND },
  process_not_found: { http: 404, grpc: NOT_FOUND },
  context_not_found: { http: 404, grpc: NOT_FOUND },
  snapshot_not_found: { http: 404, grpc: NOT_FOUND },
  secret_not_found: { http: 404, grpc: NOT_FOUND },
  volume_not_found: { http: 404, grpc: NOT_FOUND },
  volume_busy: { http: 409, grpc: FAILED_PRECONDITION },
  name_taken: { http: 409, grpc: ALREADY_EXISTS },
  not_ready: { http: 409, grpc: FAILED_PRECONDITION, retryable: true },
  not_running: { http: 409, grpc: FAILED_PRECONDITION },
  paused: { http: 409, grpc: FAILED_PRECONDITION },
  restart_required: { http: 409, grpc: FAILED_PRECONDITION },
  not_recoverable: { http: 409, grpc: FAILED_PRECONDITION },
  interrupted: { http: 409, grpc: FAILED_PRECONDITION },
  stdin_closed: { http: 409, grpc: FAILED_PRECONDITION },
  turn_in_progress: { http: 409, grpc: FAILED_PRECONDITION },
  recording_in_progress: { http: 409, grpc: FAILED_PRECONDITION },
  process_expired: { http: 410, grpc: NOT_FOUND },
  payload_too_large: { http: 413, grpc: RESOURCE_EXHAUSTED },
  range_not_satisfiable: { http: 416, grpc: INVALID_ARGUMENT },
  build_failed: { http: 422, grpc: FAILED_PRECONDITION },
  image_start_failed: { http: 422, grpc: FAILED_PRECONDITION },
  git_failed: { http: 422, grpc: FAILED_PRECONDITION },
  idempotency_mismatch: { http: 422, grpc: FAILED_PRECONDITION },
  placement_unmet: { http: 422, grpc: FAILED_PRECONDITION },
  snapshot_damaged: { http: 422, grpc: FAILED_PRECONDITION },
  snapshot_incompatible: { http: 422, grpc: FAILED_PRECONDITION },
  quota_exceeded: { http: 429, grpc: RESOURCE_EXHAUSTED },
  rate_limited: { http: 429, grpc: RESOURCE_EXHAUSTED, retryable: true },
  sandbox_busy: { http: 429, grpc: RESOURCE_EXHAUSTED, retryable: true },
  internal: { http: 500, grpc: INTERNAL },
  start_failed: { http: 500, grpc: INTERNAL },
  sandbox_failed: { http: 502, grpc: INTERNAL },
  desktop_failed: { http: 502, grpc: INTERNAL },
  agent_failed: { http: 502, grpc: INTERNAL },
  port_closed: { http: 502, grpc: FAILED_PRECONDITION },
  bad_gateway: { http: 502, grpc: INTERNAL },
  no_capacity: { http: 503, grpc: RESOURCE_EXHAUSTED, retryable: true },
  unavailable: { http: 503, grpc: UNAVAILABLE, retryable: true },
  sandbox_unresponsive: { http: 504, grpc: DEADLINE_EXCEEDED },
  host_disk_full: { http: 507, grpc: RESOURCE_EXHAUSTED },

  EINVAL: { http: 400, grpc: INVALID_ARGUMENT },
  EISDIR: { http: 400, grpc: INVALID_ARGUMENT },
  ELOOP: { http: 400, grpc: INVALID_ARGUMENT },
  ENAMETOOLONG: { http: 400, grpc: INVALID_ARGUMENT },
  ENOTDIR: { http: 400, grpc: INVALID_ARGUMENT },
  EXDEV: { http: 400, grpc: INVALID_ARGUMENT },
  EACCES: { http: 403, grpc: PERMISSION_DENIED },
  EPERM: { http: 403, grpc: PERMISSION_DENIED },
  EROFS: { http: 403, grpc: PERMISSION_DENIED },
  ENOENT: { http: 404, grpc: NOT_FOUND },
  EBUSY: { http: 409, grpc: FAILED_PRECONDITION },
  EEXIST: { http: 409, grpc: ALREADY_EXISTS },
  ENOTEMPTY: { http: 409, grpc: FAILED_PRECONDITION },
  EFBIG: { http: 413, grpc: RESOURCE_EXHAUSTED },
  EAGAIN: { http: 429, grpc: RESOURCE_EXHAUSTED, retryable: true },
  EMFILE: { http: 429, grpc: RESOURCE_EXHAUSTED, retryable: true },
  EIO: { http: 502, grpc: INTERNAL },
  ENOMEM: { http: 507, grpc: RESOURCE_EXHAUSTED },
  ENOSPC: { http: 507, grpc: RESOURCE_EXHAUSTED },
} as const satisfies Record<string, Mapping>;

export type ErrorCode = keyof typeof ERROR_CODES;

export function isErrorCode(value: unknown): value is ErrorCode {
  return typeof value === "string" && Object.hasOwn(ERROR_CODES, value);
}
