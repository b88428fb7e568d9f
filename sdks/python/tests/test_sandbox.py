import asyncio
import errno
import io
import pickle
from datetime import datetime, timedelta, timezone
from pathlib import PurePosixPath

import pytest

import kilnbox
from kilnbox import AsyncSandbox, Sandbox


def test_a_sandbox_from_creation_to_deletion(label):
    lifecycle = {"idle_timeout": timedelta(minutes=2), "paused_ttl": 90}
    with Sandbox.create(isolation="shared", metadata=label, env={"snake_case": "1"}, lifecycle=lifecycle) as box:
        assert (box.info.lifecycle.idle_timeout_ms, box.info.lifecycle.paused_ttl_ms) == (120_000, 90_000)
        assert abs(box.info.created_at - datetime.now(timezone.utc)) < timedelta(minutes=1)
        assert box.control_url not in repr(box) + repr(box.info)
        box.update(name="python", env={"B": "2"}, lifecycle={"idle_timeout": None})
        found = Sandbox.get_or_create(name="python")
        assert (box.created, found.created, found.id, found.info.lifecycle.idle_timeout_ms) == (
            True,
            False,
            box.id,
            None,
        )
        assert Sandbox.from_control_url(box.control_url).commands.run("echo $snake_case$B").stdout == "12\n"
        box.files.write("note", "early")
        snapshot = box.snapshot("from-python")
        box.files.write("note", "late")
        a, b = box.fork(count=2)
        [c] = box.fork(children=[{"name": "child", "egress": {"allow": []}}])
        assert [box.pause().state, box.resume().state, box.resize(cpu=0.5).cpu] == ["paused", "running", 0.5]
        box.revert(snapshot.id)
        assert [each.files.read("note") for each in (box, a, b)] == ["early", "late", "late"]
        assert (c.egress().allow, c.set_egress(None).allow, list(c.refusals())) == ([], None, [])
        snapshots = kilnbox.Snapshots()
        assert snapshots.update("from-python", pool_size=0).id == snapshots.get(snapshot.id).id
        assert [each.name for each in snapshots.list(sandbox_id=box.id)] == ["from-python"]
        snapshots.delete("from-python")
        assert box.recover().state == "running"
        assert box.metrics().memory_mb == 2048
    assert Sandbox.connect(box.id).info.state == "killed"
    assert len(list(Sandbox.list(metadata=label))) == Sandbox.kill_all(metadata=label) == 3


def test_commands(box):
    result = box.commands.run(["cat"], stdin=b"\xff\x00a", cwd=PurePosixPath("/tmp"))
    assert (result.exit_code, result.stdout_bytes, result.stdout) == (0, b"\xff\x00a", "\ufffd\x00a")
    assert box.commands.run("sleep 60", timeout=0.2).timed_out
    seen = []
    result = box.commands.run(r"printf 'a\303'; sleep 0.1; printf '\251'; echo e >&2; exit 3", on_stdout=seen.append)
    assert (seen, result.stderr, result.exit_code) == (["a", "é"], "e\n", 3)
    long = box.commands.run("seq 100000", max_output_bytes=400)
    assert (long.stdout[:4], long.stdout[-7:], long.omitted_bytes) == ("1\n2\n", "100000\n", 588_895 - 400)
    with box.commands.start("tr a-z A-Z", open_stdin=True) as process:
        process.write("quiet")
        process.close_stdin()
        assert (b"".join(each.data for each in process.output()), process.wait().exit_code) == (b"QUIET", 0)
        assert process.id in [each.id for each in box.commands.list()]
    with box.pty.create("read; stty size", cols=50, rows=10) as terminal:
        terminal.resize(60, 20)
        terminal.write("\n")
        assert b"20 60" in b"".join(each.data for each in terminal.output())
        assert terminal.socket().url.startswith("ws://")


def test_files(box, tmp_path):
    files = box.files
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/deep/é b.txt").write_text("needle\n")
    contents = [
        tmp_path / "in/deep/é b.txt",
        io.BytesIO(b"needle\n"),
        io.StringIO("needle\n"),
        iter([b"nee", b"dle\n"]),
    ]
    for content in contents:
        files.write(PurePosixPath("a/b"), content, mode=0o750)
        assert (files.read("a/b"), files.stat("a/b").mode) == ("needle\n", "750")
    assert [files.read_bytes("a/b", start=1, end=3), files.read_bytes("a/b", start=-3)] == [b"ee", b"le\n"]
    files.upload_dir(tmp_path / "in", "tree")
    assert [(each.line, each.text) for each in files.search("NEEDLE", path="tree", ignore_case=True)] == [(1, "needle")]
    assert (len(files.glob("*.txt", path="tree")), files.replace("tree/deep/é b.txt", "needle", "pin")) == (1, 1)
    files.download_dir("tree", tmp_path / "out")
    files.download("a/b", tmp_path / "new/b")
    assert [(tmp_path / name).read_text() for name in ("out/deep/é b.txt", "new/b")] == ["pin\n", "needle\n"]
    with files.watch("a") as changes:
        files.mkdir("a/c")
        assert next(changes).type == "create"
    files.move("a/b", "a/d")
    files.symlink("a/e", "/etc/passwd")
    files.chmod("a/d", 0o600)
    assert sorted(each.type for each in files.list("a")) == ["directory", "file", "symlink"]
    with pytest.raises(Exception, match="absolute path"):
        files.download_dir("a", tmp_path / "hostile")
    files.remove("a", recursive=True)
    with pytest.raises(FileNotFoundError):
        files.download("a/d", tmp_path / "new/b")
    assert ([each.name for each in (tmp_path / "new").iterdir()], files.exists("a")) == (["b"], False)


def test_cells_and_how_results_show_in_a_notebook(box):
    context = box.contexts.create(env={"X": "21"})
    assert box.run_code("import os; x = int(os.environ['X']); x * 2", context_id=context.id).text == "42"
    code = "print('<b>'); type('H', (), {'_repr_html_': lambda _: '<script>alert(1)</script>'})()"
    shown = []
    html = box.run_code(code, context_id=context.id, on_result=shown.append)._repr_html_()
    assert shown[0].html == "<script>alert(1)</script>"
    assert "<script>" not in html and "<b>" not in html and "<iframe sandbox " in html
    assert "&lt;i&gt;" in box.commands.run("echo '<i>'")._repr_html_()
    box.contexts.restart(context.id)
    assert box.run_code("x", context_id=context.id).error.name == "NameError"
    box.contexts.delete(context.id)
    assert context.id not in [each.id for each in box.contexts.list()]


def test_git(box):
    git, author = box.git, {"name": "Tests", "email": "tests@example.com"}
    box.commands.run("git init -q --bare -b main origin")
    git.clone("/root/origin", "repo")
    box.files.write("repo/file", "one\n")
    assert "+one" in git.diff("repo", untracked=True).output
    git.add("repo")
    commit = git.commit("repo", "First", author=author)
    git.push("repo")
    git.pull("repo")
    assert "fix" in [each.name for each in git.branch("repo", create="fix", start=commit)]
    git.checkout("repo", "fix")
    assert (git.status("repo").branch, len(git.log("repo", limit=5))) == ("fix", 1)


def test_ways_in(box):
    with box.commands.start("python3 -m http.server 8000"):
        assert box.ports.wait_for(8000).port in [each.port for each in box.ports.list()]
        preview = box.preview_url(8000, ttl=timedelta(minutes=1), allow_from=["127.0.0.1"])
        assert preview.expires_at - datetime.now(timezone.utc) < timedelta(minutes=1)
        assert (box.set_public(8000).public, box.set_public(8000, False).public) == (True, False)
    assert box.tcp_address(8000).port > 0 and box.ssh().host_key == kilnbox.SshKeys().server().host_key
    control = box.create_control_url()
    box.revoke_url(control.id)
    with pytest.raises(kilnbox.AuthenticationError):
        Sandbox.from_control_url(control.url)


def test_errors_have_a_class_for_their_family(box):
    with pytest.raises(FileNotFoundError) as caught:
        box.files.read("/missing")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.errno, error.status, isinstance(error, kilnbox.FileError)) == (
        "ENOENT",
        errno.ENOENT,
        404,
        True,
    )
    assert "/missing" in str(error)
    for kind, call in [
        (kilnbox.NotFoundError, lambda: Sandbox.connect("..")),
        (kilnbox.InvalidRequestError, lambda: Sandbox.create(memory_gb=1)),
        (kilnbox.InvalidRequestError, lambda: Sandbox.kill_all(label="typo")),
        (kilnbox.AuthenticationError, lambda: Sandbox.cluster_info(api_key="kb_wrong")),
        (kilnbox.NotConfiguredError, lambda: Sandbox.cluster_info(api_key="two words")),
        (kilnbox.OperationFailedError, lambda: box.git.status("/tmp")),
        (kilnbox.ConflictError, lambda: box.resize(disk_gb=30)),
        (PermissionError, lambda: box.files.read("/etc/shadow", user="user")),
    ]:
        with pytest.raises(kind):
            call()


def test_the_async_client_works_in_one_event_loop_after_another():
    async def pieces():
        yield b"print(6 * 7)"

    async def main():
        async with await AsyncSandbox.create(isolation="shared") as box:
            await box.files.write("solve.py", pieces())
            seen = []

            async def hear(text):
                seen.append(text)

            results = await asyncio.gather(*(box.commands.run("python3 solve.py", on_stdout=hear) for _ in range(5)))
            assert "".join(seen).split() == [each.stdout.strip() for each in results] == ["42"] * 5
            assert len([each async for each in box.commands.list()]) == 5
        assert (await box.refresh()).state == "killed"

    asyncio.run(main())
    asyncio.run(main())
