# Generated from _async/admin.py by `npm run generate`. Don't edit it.
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._sync.account import Account
from kilnbox._sync.http import Http
from kilnbox.types import AuditFilter, Connection, Duration, Instant, OrganizationSettings, PoolShape


class _AsyncOperatorsAccount(Account):
    def __init__(self, http: Http) -> None:
        self._http = http


class Admin:
    """The operator's calls. Their key defaults to KILNBOX_ADMIN_KEY."""

    def __init__(self, **connection: Unpack[Connection]) -> None:
        self._http = Http.with_key(connection, "KILNBOX_ADMIN_KEY")

    def create_organization(
        self, name: str, *, currency: str | None = None, **settings: Unpack[OrganizationSettings]
    ) -> models.Organization:
        return self._http("createOrganization", name=name, currency=currency, **settings).to(models.Organization)

    def organizations(self) -> Generator[models.Organization, None]:
        return self._http("listOrganizations").pages(models.Organization)

    def organization(self, org_id: str) -> models.Organization:
        return self._http("getOrganization", org_id=org_id).to(models.Organization)

    def update_organization(self, org_id: str, **settings: Unpack[OrganizationSettings]) -> models.Organization:
        """What is left out stays as it is, and None removes."""
        return self._http("patchOrganization", org_id=org_id).with_fields(settings).to(models.Organization)

    def account(self, org_id: str) -> Account:
        """An organization's usage, keys and limits, by the operator's key."""
        base = self._http("getOrganization", org_id=org_id).url
        return _AsyncOperatorsAccount(replace(self._http, base=base, prefix="/v1"))

    def create_plan(
        self, org_id: str, rates: Mapping[str, str], *, name: str | None = None, effective_from: Instant | None = None
    ) -> models.Plan:
        """Sets its prices from now, or from a time to come."""
        call = self._http("createPlan", org_id=org_id, rates=rates, name=name, effective_from=effective_from)
        return call.to(models.Plan)

    def delete_plan(self, org_id: str, plan_id: str) -> None:
        self._http("deletePlan", org_id=org_id, plan_id=plan_id).send()

    def ledger(self) -> models.Ledger:
        return self._http("getLedger").to(models.Ledger)

    def resend_to_stripe(self, ids: Sequence[str] | None = None) -> int:
        """Has periods sent again: these, or else all that Stripe refused. Gives how many there were."""
        return int((self._http("resendToStripe", ids=ids).json())["count"])

    def dismiss_stripe_periods(self, ids: Sequence[str]) -> int:
        """Takes refused or unknown periods off the list without sending them."""
        return int((self._http("dismissStripePeriods", ids=ids).json())["count"])

    def audit(self, **filter: Unpack[AuditFilter]) -> Generator[models.AuditEntry, None]:
        return self._http("listClusterAudit", **filter).pages(models.AuditEntry)

    def nodes(self) -> Generator[models.Node, None]:
        return self._http("listNodes").pages(models.Node)

    def set_draining(self, node_id: str, draining: bool) -> None:
        """A draining node takes nothing new, and all that it has is moved away. This doesn't wait for that."""
        self._http("drainNode", node_id=node_id, draining=draining).send()

    def forget_node(self, node_id: str) -> None:
        """Declares an unreachable node dead. What it had stored comes back on other nodes, and the rest is lost."""
        self._http("forgetNode", node_id=node_id).send()

    def create_join_token(self, *, ttl: Duration | None = None) -> models.JoinToken:
        return self._http("createJoinToken", ttl=ttl).repeatable().to(models.JoinToken)

    def rotate_signing_key(self) -> models.SigningKey:
        """URLs that the old key signed stay valid."""
        return self._http("rotateSigningKey").to(models.SigningKey)

    def publish_image(self, name: str, *, org_id: str, image: str) -> models.ImageInfo:
        """Lets every organization use one organization's image, as it is now."""
        return self._http("publishImage", name=name, org_id=org_id, image=image).to(models.ImageInfo)

    def unpublish_image(self, name: str) -> None:
        self._http("unpublishImage", name=name).send()

    def set_pool(self, *, min: int, max: int | None = None, **shape: Unpack[PoolShape]) -> None:
        self._http("setPool", min=min, max=max, **shape).send()

    def pools(self, *, all: bool = False) -> Generator[models.Pool, None]:
        """Those that have been set. With `all`, also those of nodes' own flags."""
        return self._http("listPools", all=all).pages(models.Pool)

    def delete_pool(self, **shape: Unpack[PoolShape]) -> None:
        self._http("deletePool", **shape).send()
