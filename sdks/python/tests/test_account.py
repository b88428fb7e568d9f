import os
import re
import uuid
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

import kilnbox
from kilnbox import Account, Admin, Sandbox
from kilnbox._routes import ROUTES

# A node, a browser or an MCP client calls these.
FOR_OTHER_CLIENTS = {"joinFleet", "getDesktopView", "viewDesktop", "driveBrowser", "callMcp", "listenToMcp"}
FOR_OTHER_CLIENTS |= {"getSignInMethods", "signIn", "getSession", "signOut"}


def test_every_route_is_in_reach():
    source = "".join(path.read_text() for path in (Path(kilnbox.__file__).parent / "_async").glob("*.py"))
    called = set(re.findall(r'(?:http|_call|\))\(\s*"(\w+)"', source))
    assert called == ROUTES.keys() - FOR_OTHER_CLIENTS


def test_an_operator_sets_an_organization_up_and_sees_its_usage(until):
    admin = Admin()
    org = admin.create_organization(uuid.uuid4().hex, max_sandboxes=3)
    assert admin.update_organization(org.id, max_sandboxes=None, max_cpu=4).max_sandboxes is None
    assert admin.organization(org.id) in list(admin.organizations())
    plan = admin.create_plan(org.id, {"cpu_hour": "3.6"}, effective_from=datetime.now() + timedelta(days=1))
    account = admin.account(org.id)
    assert [each.rates.cpu_hour for each in account.plans()] == ["3.6"]
    admin.delete_plan(org.id, plan.id)
    key = account.create_key("ci", scopes=["sandboxes:read"])
    with pytest.raises(kilnbox.ForbiddenError):
        Sandbox.create(api_key=key.secret)
    account.revoke_key(key.id)
    assert [each.revoked_at is not None for each in account.keys()] == [True]
    assert next(account.audit(action="revokeKey")).actor.type == next(admin.audit(action="revokeKey")).actor.type
    assert len(list(admin.nodes())) == len(admin.ledger().nodes) == 1
    assert admin.create_join_token(ttl=60).token and list(admin.pools(all=True))


def test_limits_usage_and_events(label, until):
    account, [(name, value)] = Account(), label.items()
    account.set_limit(name, value, max_sandboxes=1)
    with Sandbox.create(isolation="shared", metadata=label) as box:
        with pytest.raises(kilnbox.LimitError):
            Sandbox.create(isolation="shared", metadata=label)
        assert account.quota(name, value).sandboxes == len(list(account.metrics(metadata=label))) == 1
    assert value in [each.value for each in account.limits()]
    account.delete_limit(name, value)
    events = account.events(after=0, sandbox_id=box.id)
    created, killed = next(events), next(events)
    events.close()
    assert list(account.events(after=created.cursor, sandbox_id=box.id, follow=False)) == [killed]
    assert until(lambda: box.usage().seconds) > 0
    usage = account.usage(metadata=label, group_by=["sandbox", "day"], since=date.today() - timedelta(days=2))
    assert usage.items[0].sandbox_id == box.id
    assert box.id.encode() in b"".join(account.export_usage("csv", metadata=label))


def test_secrets_volumes_and_webhooks():
    secrets, volumes, account = kilnbox.Secrets(), kilnbox.Volumes(), Account()
    secrets.create("python", "Bearer a", hosts=["a.test"])
    assert secrets.set("python", "Bearer b", hosts=["b.test"]).hosts == secrets.get("python").hosts == ["b.test"]
    with Sandbox.create(isolation="shared", secrets=["python"]) as box:
        assert [each.name for each in box.info.secrets] == ["python"]
    secrets.delete("python")
    volumes.create("python", size_gb=1)
    assert volumes.clone("python", "python-copy").size_gb == volumes.get("python").size_gb
    for name in ("python", "python-copy"):
        volumes.delete(name)
    assert not [each for each in (*secrets.list(), *volumes.list()) if each.name.startswith("python")]
    hook = account.create_webhook("https://a.test/hook", types=["spend_limit.reached"])
    assert hook.id in [each.id for each in account.webhooks()]
    account.delete_webhook(hook.id)


def test_a_failed_import_raises():
    images = kilnbox.Images()
    with pytest.raises(kilnbox.KilnboxError, match="archive"):
        images.load("python", b"no image", builder={"isolation": "shared"})
    assert images.get_build(next(images.builds()).id).state == "failed"


@pytest.mark.skipif(not os.environ.get("FULL_SCALE"), reason="A builder is a microVM, which is slow to emulate.")
def test_an_image_is_built_from_a_folder(tmp_path):
    images, log = kilnbox.Images(), []
    (tmp_path / "note").write_text("built")
    settings = {"on_log": log.append}
    image = images.build(
        "python", "FROM kilnbox.local/base\nCOPY note /note\nRUN echo stepped", context=tmp_path, **settings
    )
    assert "stepped" in "".join(log) and images.tag("python", "python-tag").id == image.id
    with Sandbox.create(isolation="shared", image="python-tag") as box:
        assert box.files.read("/note") == "built"
    with pytest.raises(kilnbox.OperationFailedError, match="NOPE"):
        images.build("python", "FROM kilnbox.local/base\nNOPE", **settings)
    assert images.get_build(next(images.builds()).id).name == "python"
    for name in ("python", "python-tag"):
        images.delete(name)
    images.clear_cache()
