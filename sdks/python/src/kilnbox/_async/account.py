from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Literal

from typing_extensions import Unpack

from kilnbox import models
from kilnbox._async.resources import AsyncResource
from kilnbox.results import Event
from kilnbox.types import AuditFilter, Instant, Quota, UsageFilter


class AsyncAccount(AsyncResource):
    """An organization's usage, keys, limits, events and audit log."""

    async def usage(self, *, group_by: Sequence[str] | None = None, **filter: Unpack[UsageFilter]) -> models.Usage:
        """`group_by` takes sandbox, key, hour, day and metadata.KEY.

        >>> (await account.usage(metadata={"run": "eval-7"})).items[0].cost
        """
        return await self._http("getUsage", group_by=group_by or None, **filter).to(models.Usage)

    def export_usage(
        self, format: Literal["csv", "jsonl", "focus", "cloudevents"] = "csv", **filter: Unpack[UsageFilter]
    ) -> AsyncGenerator[bytes, None]:
        """An export that is cut short raises, and never just ends."""
        return self._http("exportUsage", format=format, **filter).chunks()

    def metrics(self, *, metadata: Mapping[str, str] | None = None) -> AsyncGenerator[models.SandboxMetrics, None]:
        """What each running sandbox uses now."""
        return self._http("listMetrics", metadata=metadata).pages(models.SandboxMetrics)

    def plans(self) -> AsyncGenerator[models.Plan, None]:
        return self._http("listPlans").pages(models.Plan)

    async def console_link(self) -> models.ConsoleLink:
        """A link that signs in to the console once, with this key's rights."""
        return await self._http("createConsoleLink").repeatable().to(models.ConsoleLink)

    async def credits(self) -> models.Credits:
        return await self._http("getCredits").to(models.Credits)

    def invoices(self) -> AsyncGenerator[models.Invoice, None]:
        """Newest first."""
        return self._http("listInvoices").pages(models.Invoice)

    async def invoice(self, month: str, *, label: str | None = None) -> models.Invoice:
        """`month` is YYYY-MM. With `label`, the usage is split by that label's values."""
        return await self._http("getInvoice", month=month, label=label).to(models.Invoice)

    async def export_invoice(
        self, month: str, format: Literal["csv", "html"] = "csv", *, label: str | None = None
    ) -> bytes:
        call = self._http("exportInvoice", month=month, format=format, label=label)
        return b"".join([each async for each in call.chunks()])

    async def create_key(
        self, name: str | None = None, *, scopes: Sequence[str] | None = None, expires_at: Instant | None = None
    ) -> models.NewKey:
        """The secret can't be read again later."""
        return await self._http("createKey", name=name, scopes=scopes, expires_at=expires_at).to(models.NewKey)

    def keys(self) -> AsyncGenerator[models.KeyInfo, None]:
        return self._http("listKeys").pages(models.KeyInfo)

    async def revoke_key(self, id: str, *, cascade: bool | None = None) -> None:
        """With `cascade`, also revokes the keys that came from it, and the URLs and SSH keys that any of them made."""
        await self._http("revokeKey", key_id=id, cascade=cascade).send()

    async def set_limit(self, label: str, value: str | None = None, **quota: Unpack[Quota]) -> models.Limit:
        """Replaces the limits of one value of a label, or with no value, of each value that has none of its own."""
        return await self._http("setLimit", label=label, value=value, **quota).to(models.Limit)

    def limits(self) -> AsyncGenerator[models.Limit, None]:
        return self._http("listLimits").pages(models.Limit)

    async def delete_limit(self, label: str, value: str | None = None) -> None:
        await self._http("deleteLimit", label=label, value=value).send()

    async def quota(self, label: str | None = None, value: str | None = None) -> models.Quota:
        return await self._http("getQuota", label=label, value=value).to(models.Quota)

    async def events(
        self,
        *,
        after: int | None = None,
        follow: bool = True,
        sandbox_id: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> AsyncGenerator[Event, None]:
        """New events, or those after a `cursor`; 0 is all that are kept. It carries on across a lost connection."""
        call = self._http("streamEvents", follow=follow, sandbox_id=sandbox_id, metadata=metadata)
        async with aclosing(call.resumed_events(None if after is None else str(after), endless=follow)) as events:
            async for name, cursor, data in events:
                if name != "attached":
                    yield Event.model_validate({**data, "cursor": cursor})

    async def create_webhook(self, url: str, *, types: Sequence[str] | None = None) -> models.NewWebhook:
        """The secret, which deliveries are signed with, can't be read again later."""
        return await self._http("createWebhook", url=url, types=types).to(models.NewWebhook)

    def webhooks(self) -> AsyncGenerator[models.Webhook, None]:
        return self._http("listWebhooks").pages(models.Webhook)

    async def test_webhook(self, id: str) -> str:
        """Has an event of the type webhook.test posted, and gives its id."""
        return str((await self._http("testWebhook", webhook_id=id).json())["eventId"])

    async def resend_to_webhook(
        self,
        id: str,
        *,
        from_: Instant | None = None,
        to: Instant | None = None,
        event_ids: Sequence[str] | None = None,
    ) -> int:
        """Has past events posted again, and gives how many."""
        call = self._http("resendToWebhook", webhook_id=id, from_=from_, to=to, event_ids=event_ids)
        return int((await call.repeatable().json())["count"])

    async def delete_webhook(self, id: str) -> None:
        await self._http("deleteWebhook", webhook_id=id).send()

    def audit(self, **filter: Unpack[AuditFilter]) -> AsyncGenerator[models.AuditEntry, None]:
        """Newest first."""
        return self._http("listAudit", **filter).pages(models.AuditEntry)
