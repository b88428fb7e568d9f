# Generated from _async/admin.py by `npm run generate`. Don't edit it.
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._sync.account import Account
from kilnbox._sync.http import Http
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


class _AsyncOperatorsAccount(Account):
    def __init__(self, http: Http) -> None:
        self._http = http


class Admin:
    """The operator's calls. Their key defaults to KILNBOX_ADMIN_KEY."""

    def __init__(self, **connection: Unpack[Connection]) -> None:
        self._http = Http.with_key(connection, "KILNBOX_ADMIN_KEY")

    def create_organization(
        self,
        name: str,
        *,
        currency: str | None = None,
        with_defaults: bool = True,
        **settings: Unpack[OrganizationSettings],
    ) -> models.Organization:
        call = self._http("createOrganization", name=name, currency=currency, with_defaults=with_defaults, **settings)
        return call.to(models.Organization)

    def organizations(self, *, deleted: bool | None = None) -> Generator[models.Organization, None]:
        return self._http("listOrganizations", deleted=deleted).pages(models.Organization)

    def organization(self, org_id: str) -> models.Organization:
        return self._http("getOrganization", org_id=org_id).to(models.Organization)

    def update_organization(self, org_id: str, **settings: Unpack[OrganizationSettings]) -> models.Organization:
        """What is left out stays as it is, and None removes."""
        return self._http("patchOrganization", org_id=org_id).with_fields(settings).to(models.Organization)

    def delete_organization(self, org_id: str) -> models.Organization:
        """Cuts it off at once. All that it has stored is gone, but for its ledger, once its `erased_at` is set."""
        return self._http("deleteOrganization", org_id=org_id).to(models.Organization)

    def sandboxes(
        self,
        org_id: str,
        *,
        state: str | None = None,
        name: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> Generator[models.SandboxInfo, None]:
        call = self._http("listOrganizationSandboxes", org_id=org_id, state=state, name=name, metadata=metadata)
        return call.pages(models.SandboxInfo)

    def organization_defaults(self) -> models.OrganizationDefaults:
        return self._http("getOrganizationDefaults").to(models.OrganizationDefaults)

    def set_organization_defaults(
        self,
        *,
        currency: str | None = None,
        plan: DefaultPlan | None = None,
        credit: SignUpCredit | None = None,
        prepaid: bool | None = None,
    ) -> models.OrganizationDefaults:
        """Replaces what new organizations get."""
        call = self._http("setOrganizationDefaults", currency=currency, plan=plan, credit=credit, prepaid=prepaid)
        return call.to(models.OrganizationDefaults)

    def grant_credit(
        self, org_id: str, amount: str, *, expires_at: Instant | None = None, note: str | None = None
    ) -> models.Credit:
        call = self._http("grantCredit", org_id=org_id, amount=amount, expires_at=expires_at, note=note)
        return call.to(models.Credit)

    def withdraw_credit(self, org_id: str, credit_id: str) -> None:
        self._http("withdrawCredit", org_id=org_id, credit_id=credit_id).send()

    def account(self, org_id: str) -> Account:
        """An organization's usage, keys and limits, by the operator's key."""
        base = self._http("getOrganization", org_id=org_id).url
        return _AsyncOperatorsAccount(replace(self._http, base=base, prefix="/v1"))

    def create_plan(
        self,
        org_id: str,
        rates: Mapping[str, str],
        *,
        effective_from: Instant | None = None,
        **terms: Unpack[PlanTerms],
    ) -> models.Plan:
        """Sets its prices from now, or from a time to come."""
        call = self._http("createPlan", org_id=org_id, rates=rates, effective_from=effective_from, **terms)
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

    def revoke_node(self, node_id: str) -> None:
        """Ends a node's credentials for good, and declares it dead."""
        self._http("revokeNode", node_id=node_id).repeatable().send()

    def encrypt_store(self) -> models.StoreEncryption:
        """Encrypts what an earlier release stored unencrypted. Call it until it is `done`."""
        return self._http("encryptStore").repeatable().to(models.StoreEncryption)

    def rotate_store_keys(self, org_id: str | None = None) -> int:
        """Replaces every organization's key for the store, or one's, and gives how many."""
        return int((self._http("rotateStoreKeys", org_id=org_id).repeatable().json())["count"])

    def console_link(self) -> models.ConsoleLink:
        """A link that signs in to the console once, as the operator."""
        return self._http("createOperatorLink").repeatable().to(models.ConsoleLink)

    def console_sessions(self) -> Generator[models.ConsoleSession, None]:
        return self._http("listSessions").pages(models.ConsoleSession)

    def revoke_console_session(self, session_id: str) -> None:
        self._http("revokeSession", session_id=session_id).send()

    def reseal(self) -> int:
        """Puts all that SQL keeps sealed under the first sealing key, and gives how many values were under another."""
        return int((self._http("reseal").repeatable().json())["count"])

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
