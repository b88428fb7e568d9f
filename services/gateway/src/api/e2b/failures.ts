import { Code, ConnectError } from "@connectrpc/connect";
import { errorToJson } from "@connectrpc/connect/protocol-connect";
import { ERROR_CODES, hasCode, isErrorCode } from "@kilnbox/errors";
import type { z } from "zod";
import type { Problem } from "../../http/problem.ts";
import type { CompatibilityApi } from "../../http/route.ts";
import { CONTROL, putInStatusLine } from "./control.ts";

// How the routes into a sandbox tell E2B's clients of a failure.

const GONE = ["sandbox_not_found", "not_running", "paused"] as const;

/** Whether to drop the connection, after which a client asks for /health and so learns that the sandbox has gone. */
export const isGone = (error: unknown): boolean => hasCode(error, ...GONE, "sandbox_failed", "interrupted");

/** Connect's codes are gRPC's. */
export const connectErrorFor = ({ code, detail }: z.infer<typeof Problem>): ConnectError =>
  new ConnectError(detail, isErrorCode(code) ? Number(ERROR_CODES[code].grpc) : Code.Internal);

function failingWith(body: (problem: z.infer<typeof Problem>) => object): CompatibilityApi {
  return {
    ...CONTROL,
    failure(problem, http) {
      putInStatusLine(http, problem.detail);
      // Clients match on these words.
      if (GONE.some((code) => code === problem.code))
        return Response.json({ code: 502, message: `The sandbox was not found. ${problem.detail}` }, { status: 502 });
      return Response.json(body(problem), { status: problem.status });
    },
  };
}

export const PLAIN = failingWith(({ status, detail }) => ({ code: status, message: detail }));
export const RPC = failingWith((problem) => errorToJson(connectErrorFor(problem), undefined));
