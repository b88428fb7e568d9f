from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import replace

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._async.account import AsyncAccount
from kilnbox._async.http import AsyncHttp
from kilnbox.types import (
    AuditFilter,
    Connection,
    DefaultPlan,
    Duration,
    Instant,
    OrganizationSettings,
    PlanTerms,
    PoolShape,
    SignUpCredit,
)


class _AsyncOperatorsAccount(AsyncAccount):
    def __init__(self, http: AsyncHttp) -> None:
        self._http = http


class AsyncAdmin:
    """The operator's calls. Their key defaults to KILNBOX_ADMIN_KEY."""

    def __init__(self, **connection: Unpack[Connection]) -> None:
        self._http = AsyncHttp.with_key(connection, "KILNBOX_ADMIN_KEY")

    async def create_organization(
        self,
        name: str,
        *,
        currency: str | None = None,
        with_defaults: bool = True,
        **settings: Unpack[OrganizationSettings],
    ) -> models.Organization:
        call = self._http("createOrganization", name=name, currency=currency, with_defaults=with_defaults, **settings)
        return await call.to(models.Organization)

    def organizations(self, *, deleted: bool | None = None) -> AsyncGenerator[models.Organization, None]:
        return self._http("listOrganizations", deleted=deleted).pages(models.Organization)

    async def organization(self, org_id: str) -> models.Organization:
        return await self._http("getOrganization", org_id=org_id).to(models.Organization)

    async def update_organization(self, org_id: str, **settings: Unpack[OrganizationSettings]) -> models.Organization:
        """What is left out stays as it is, and None removes."""
        return await self._http("patchOrganization", org_id=org_id).with_fields(settings).to(models.Organization)

    async def delete_organization(self, org_id: str) -> models.Organization:
        """Cuts it off at once. All that it has stored is gone, but for its ledger, once its `erased_at` is set."""
        return await self._http("deleteOrganization", org_id=org_id).to(models.Organization)

    def sandboxes(
        self,
        org_id: str,
        *,
        state: str | None = None,
        name: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> AsyncGenerator[models.SandboxInfo, None]:
        call = self._http("listOrganizationSandboxes", org_id=org_id, state=state, name=name, metadata=metadata)
        return call.pages(models.SandboxInfo)

    async def organization_defaults(self) -> models.OrganizationDefaults:
        return await self._http("getOrganizationDefaults").to(models.OrganizationDefaults)

    async def set_organization_defaults(
        self,
        *,
        currency: str | None = None,
        plan: DefaultPlan | None = None,
        credit: SignUpCredit | None = None,
        prepaid: bool | None = None,
    ) -> models.OrganizationDefaults:
        """Replaces what new organizations get."""
        call = self._http("setOrganizationDefaults", currency=currency, plan=plan, credit=credit, prepaid=prepaid)
        return await call.to(models.OrganizationDefaults)

    async def grant_credit(
        self, org_id: str, amount: str, *, expires_at: Instant | None = None, note: str | None = None
    ) -> models.Credit:
        call = self._http("grantCredit", org_id=org_id, amount=amount, expires_at=expires_at, note=note)
        return await call.to(models.Credit)

    async def withdraw_credit(self, org_id: str, credit_id: str) -> None:
        await self._http("withdrawCredit", org_id=org_id, credit_id=credit_id).send()

    def account(self, org_id: str) -> AsyncAccount:
        """An organization's usage, keys and limits, by the operator's key."""
        base = self._http("getOrganization", org_id=org_id).url
        return _AsyncOperatorsAccount(replace(self._http, base=base, prefix="/v1"))

    async def create_plan(
        self,
        org_id: str,
        rates: Mapping[str, str],
        *,
        effective_from: Instant | None = None,
        **terms: Unpack[PlanTerms],
    ) -> models.Plan:
        """Sets its prices from now, or from a time to come."""
        call = self._http("createPlan", org_id=org_id, rates=rates, effective_from=effective_from, **terms)
        return await call.to(models.Plan)

    async def delete_plan(self, org_id: str, plan_id: str) -> None:
        await self._http("deletePlan", org_id=org_id, plan_id=plan_id).send()

    async def ledger(self) -> models.Ledger:
        return await self._http("getLedger").to(models.Ledger)

    async def resend_to_stripe(self, ids: Sequence[str] | None = None) -> int:
        """Has periods sent again: these, or else all that Stripe refused. Gives how many there were."""
        return int((await self._http("resendToStripe", ids=ids).json())["count"])

    async def dismiss_stripe_periods(self, ids: Sequence[str]) -> int:
        """Takes refused or unknown periods off the list without sending them."""
        return int((await self._http("dismissStripePeriods", ids=ids).json())["count"])

    def audit(self, **filter: Unpack[AuditFilter]) -> AsyncGenerator[models.AuditEntry, None]:
        return self._http("listClusterAudit", **filter).pages(models.AuditEntry)

    def nodes(self) -> AsyncGenerator[models.Node, None]:
        return self._http("listNodes").pages(models.Node)

    async def set_draining(self, node_id: str, draining: bool) -> None:
        """A draining node takes nothing new, and all that it has is moved away. This doesn't wait for that."""
        await self._http("drainNode", node_id=node_id, draining=draining).send()

    async def forget_node(self, node_id: str) -> None:
        """Declares an unreachable node dead. What it had stored comes back on other nodes, and the rest is lost."""
        await self._http("forgetNode", node_id=node_id).send()

    async def revoke_node(self, node_id: str) -> None:
        """Ends a node's credentials for good, and declares it dead."""
        await self._http("revokeNode", node_id=node_id).repeatable().send()

    async def encrypt_store(self) -> models.StoreEncryption:
        """Encrypts what an earlier release stored unencrypted. Call it until it is `done`."""
        return await self._http("encryptStore").repeatable().to(models.StoreEncryption)

    async def rotate_store_keys(self, org_id: str | None = None) -> int:
        """Replaces every organization's key for the store, or one's, and gives how many."""
        return int((await self._http("rotateStoreKeys", org_id=org_id).repeatable().json())["count"])

    async def console_link(self) -> models.ConsoleLink:
        """A link that signs in to the console once, as the operator."""
        return await self._http("createOperatorLink").repeatable().to(models.ConsoleLink)

    def console_sessions(self) -> AsyncGenerator[models.ConsoleSession, None]:
        return self._http("listSessions").pages(models.ConsoleSession)

    async def revoke_console_session(self, session_id: str) -> None:
        await self._http("revokeSession", session_id=session_id).send()

    async def reseal(self) -> int:
        """Puts all that SQL keeps sealed under the first sealing key, and gives how many values were under another."""
        return int((await self._http("reseal").repeatable().json())["count"])

    async def create_join_token(self, *, ttl: Duration | None = None) -> models.JoinToken:
        return await self._http("createJoinToken", ttl=ttl).repeatable().to(models.JoinToken)

    async def rotate_signing_key(self) -> models.SigningKey:
        """URLs that the old key signed stay valid."""
        return await self._http("rotateSigningKey").to(models.SigningKey)

    async def publish_image(self, name: str, *, org_id: str, image: str) -> models.ImageInfo:
        """Lets every organization use one organization's image, as it is now."""
        return await self._http("publishImage", name=name, org_id=org_id, image=image).to(models.ImageInfo)

    async def unpublish_image(self, name: str) -> None:
        await self._http("unpublishImage", name=name).send()

    async def set_pool(self, *, min: int, max: int | None = None, **shape: Unpack[PoolShape]) -> None:
        await self._http("setPool", min=min, max=max, **shape).send()

    def pools(self, *, all: bool = False) -> AsyncGenerator[models.Pool, None]:
        """Those that have been set. With `all`, also those of nodes' own flags."""
        return self._http("listPools", all=all).pages(models.Pool)

    async def delete_pool(self, **shape: Unpack[PoolShape]) -> None:
        await self._http("deletePool", **shape).send()
