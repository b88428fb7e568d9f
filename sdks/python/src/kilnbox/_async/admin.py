from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import replace

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._async.account import AsyncAccount
from kilnbox._async.http import AsyncHttp
from kilnbox.types import AuditFilter, Connection, Duration, Instant, OrganizationSettings, PoolShape


class _AsyncOperatorsAccount(AsyncAccount):
    def __init__(self, http: AsyncHttp) -> None:
        self._http = http


class AsyncAdmin:
    """The operator's calls. Their key defaults to KILNBOX_ADMIN_KEY."""

    def __init__(self, **connection: Unpack[Connection]) -> None:
        self._http = AsyncHttp.with_key(connection, "KILNBOX_ADMIN_KEY")

    async def create_organization(
        self, name: str, *, currency: str | None = None, **settings: Unpack[OrganizationSettings]
    ) -> models.Organization:
        return await self._http("createOrganization", name=name, currency=currency, **settings).to(models.Organization)

    def organizations(self) -> AsyncGenerator[models.Organization, None]:
        return self._http("listOrganizations").pages(models.Organization)

    async def organization(self, org_id: str) -> models.Organization:
        return await self._http("getOrganization", org_id=org_id).to(models.Organization)

    async def update_organization(self, org_id: str, **settings: Unpack[OrganizationSettings]) -> models.Organization:
        """What is left out stays as it is, and None removes."""
        return await self._http("patchOrganization", org_id=org_id).with_fields(settings).to(models.Organization)

    def account(self, org_id: str) -> AsyncAccount:
        """An organization's usage, keys and limits, by the operator's key."""
        base = self._http("getOrganization", org_id=org_id).url
        return _AsyncOperatorsAccount(replace(self._http, base=base, prefix="/v1"))

    async def create_plan(
        self, org_id: str, rates: Mapping[str, str], *, name: str | None = None, effective_from: Instant | None = None
    ) -> models.Plan:
        """Sets its prices from now, or from a time to come."""
        call = self._http("createPlan", org_id=org_id, rates=rates, name=name, effective_from=effective_from)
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
