import type { Accounts } from "@kilnbox/core/accounts";
import type { Directory } from "@kilnbox/directory";
import { ServiceError } from "@kilnbox/errors";
import type { E2bTokens } from "./e2b-tokens.ts";
import type { SignedUrls } from "./signed-urls.ts";
import type { PreviewTerms } from "./tokens.ts";

/** Where a visitor puts a preview's token. */
export const QUERY_PARAMETER = "kilnbox_token";
export const HEADER = "x-kilnbox-token";

export interface Visitor {
  sandboxId: string;
  port: number;
  /** Any one of them will do. */
  previewTokens: string[];
  trafficToken: string | undefined;
  address: string;
}

export interface PreviewAccess extends PreviewTerms {
  orgId: string;
  /** Absent unless a preview URL's token gave the access. */
  signed?: { token: string; expiresAtMs: number };
}

/** Nothing here touches the sandbox, so a visitor who is refused can't wake it. */
export async function admitVisitor(
  {
    signedUrls,
    directory,
    e2bTokens,
    accounts,
  }: { signedUrls: SignedUrls; directory: Directory; e2bTokens: E2bTokens; accounts: Pick<Accounts, "requireActive"> },
  { sandboxId, port, previewTokens, trafficToken, address }: Visitor,
): Promise<PreviewAccess> {
  let refusal: unknown;
  for (const token of previewTokens) {
    try {
      const { orgId, expiresAtMs, wake, hostHeader, ...grant } = await signedUrls.verify("preview", token, address);
      if (grant.sandboxId === sandboxId && grant.port === port)
        return { port, wake, hostHeader, orgId, signed: { token, expiresAtMs } };
      refusal = new ServiceError(
        "unauthenticated",
        "This token is for another sandbox or port. Ask for this one's preview URL.",
      );
    } catch (error) {
      refusal = error;
    }
  }
  const entry = await directory.sandboxes.getAnyones(sandboxId);
  const { ingress, publicPorts = [], orgId } = entry?.spec ?? {};
  const isPublic = ingress?.public || publicPorts.includes(port);
  const traffic = isPublic ? undefined : e2bTokens.read("traffic", sandboxId, trafficToken);
  if (traffic) await e2bTokens.requireValid(traffic, orgId);
  if (orgId && isPublic) await accounts.requireActive(orgId);
  if (orgId && (isPublic || traffic))
    // biome-ignore lint/suspicious/noTemplateCurlyInString: That is how E2B's clients write it.
    return { port, wake: true, orgId, hostHeader: ingress?.hostHeader?.replaceAll("${PORT}", String(port)) };
  throw (
    refusal ??
    new ServiceError(
      "unauthenticated",
      `This preview needs its token, as ?${QUERY_PARAMETER}= or in the header ${HEADER}. Open its preview URL.`,
    )
  );
}
