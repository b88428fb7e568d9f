"""Drives every public method of E2B's Python packages. Its argument is `sync` or `async`."""

import asyncio
import inspect
import os
import sys
import tempfile
import time
import urllib.request

import e2b
import e2b_code_interpreter as interpreter

ASYNC = sys.argv[1] == "async"
Sandbox, Template, Volume, Secret = (getattr(e2b, "Async" * ASYNC + name) for name in ("Sandbox", "Template", "Volume", "Secret"))
RUN = f"run-{os.getpid()}"


async def do(result):
    return await result if inspect.isawaitable(result) else result


def equal(actual, expected):
    assert actual == expected, f"{actual!r} != {expected!r}"


async def fails(call, kind, words=""):
    try:
        await do(call())
    except kind as error:
        assert words in str(error), error
        return error
    raise AssertionError(f"No {kind.__name__}")


async def until(check):
    for _ in range(600):
        if await do(check()):
            return
        await asyncio.sleep(0.1)
    raise AssertionError("Never true")


async def create(template=None, **options):
    return await do(Sandbox.create(template, metadata={"run": RUN}, **options))


async def sh(box, line, **options):
    return (await do(box.commands.run(line, **options))).stdout.strip()


async def listed(**query):
    return await do(Sandbox.list(e2b.SandboxQuery(metadata={"run": RUN}, **query)).next_items())


async def lifecycle(box):
    await do(box.set_timeout(400))
    await do(box.set_paused_retention(7200))
    info = await do(box.get_info())
    equal((info.template_id, info.metadata, round(info.end_at.timestamp() - time.time(), -1)), ("base", {"run": RUN}, 400))
    assert (await do(box.get_metrics()))[0].mem_used > 0
    await do(box.files.write("kept", "kept"))
    await do(box.pause())
    equal(([each.sandbox_id for each in await listed(state=[e2b.SandboxState.PAUSED])], await do(box.is_running())), ([box.sandbox_id], False))
    await do(box.connect())
    await do(box.beta_pause())
    again = await do(Sandbox.connect(box.sandbox_id))
    [child] = await do(again.fork())
    snapshot = await do(child.create_snapshot())
    equal([each.snapshot_id for each in await do(child.list_snapshots().next_items())], [snapshot.snapshot_id])
    equal(await sh(await create(snapshot.snapshot_id), "cat kept"), "kept")
    equal(await do(Sandbox.delete_snapshot(snapshot.snapshot_id)), True)
    await do(child.update_network({"deny_out": [e2b.ALL_TRAFFIC], "allow_out": ["a.test"]}))
    equal(await sh(child, "for host in a.test b.test; do curl -so /dev/null $host && echo $host; done; true"), "a.test")
    assert child.get_host(80).startswith(f"80-{child.sandbox_id}.localhost:")
    equal((await do(child.kill()), await do(child.kill())), (True, False))
    await fails(child.get_info, e2b.SandboxNotFoundException)
    await fails(lambda: child.commands.run("true"), e2b.TimeoutException, "sandbox was not found")
    await fails(lambda: Sandbox.create(api_key="e2b_" + "0" * 48), e2b.AuthenticationException)
    equal((await do((await create(cpu_count=2, memory_mb=512)).get_info())).memory_mb, 512)


async def commands(box):
    equal(await sh(box, "echo $(whoami) $WHO", envs={"WHO": "é"}), "user é")
    equal((await fails(lambda: box.commands.run("exit 3"), e2b.CommandExitException)).exit_code, 3)
    await fails(lambda: box.commands.run("sleep 600", timeout=0.5), e2b.TimeoutException)
    cat = await do(box.commands.run("cat", background=True, stdin=True))
    assert cat.pid in [each.pid for each in await do(box.commands.list())]
    await do(cat.disconnect())
    again = await do(box.commands.connect(cat.pid))
    await do(box.commands.send_stdin(cat.pid, "one "))
    await do(again.send_stdin("two "))
    await feed(box.commands, cat.pid, "thr", "ee")
    await do(again.close_stdin())
    equal((await do(again.wait())).stdout, "one two three")
    sleeper = await do(box.commands.run("sleep 600", background=True, stdin=True))
    await do(box.commands.close_stdin(sleeper.pid))
    equal(await do(sleeper.kill()), True)
    await fails(sleeper.wait, e2b.CommandExitException)
    equal(await do(box.commands.kill(sleeper.pid)), False)

    screen = []
    early, late = ({"on_data": screen.append}, {}) if ASYNC else ({}, {"on_pty": screen.append})
    first = await do(box.pty.create(e2b.PtySize(rows=30, cols=100), **early))
    await do(first.disconnect())
    terminal = await do(box.pty.connect(first.pid, **early))
    await do(box.pty.resize(first.pid, e2b.PtySize(rows=20, cols=90)))
    await do(box.pty.send_stdin(first.pid, b"stty size\n"))
    await feed(box.pty, first.pid, b"exit\n")
    await do(terminal.wait(**late))
    assert b"20 90" in b"".join(screen)
    equal(await do(box.pty.kill(first.pid)), False)


async def feed(kind, pid, *pieces):
    if not ASYNC:
        return kind.stream_input(pid, pieces)
    async with kind.stream_input(pid) as handle:
        for piece in pieces:
            await handle.send(piece)


async def files(box):
    fs = box.files
    equal((await do(fs.write("a/é", "one", metadata={"kind": "note"}))).path, "/home/user/a/é")
    await do(fs.write_files([{"path": "a/b/c", "data": b"\0\xff"}, {"path": "a/d", "data": ""}]))
    await do(fs.write("big", b"x" * 3_000_000, gzip=True))
    equal([await do(fs.read("a/é")), await do(fs.read("a/b/c", format="bytes")), len(await do(fs.read("big")))], ["one", b"\0\xff", 3_000_000])
    info = await do(fs.get_info("a/é"))
    equal((info.size, info.owner, info.metadata, info.type), (3, "user", {"kind": "note"}, e2b.FileType.FILE))
    equal([each.name for each in await do(fs.list("a", depth=2))], ["b", "c", "d", "é"])
    equal([await do(fs.make_dir("w")), await do(fs.make_dir("w")), await do(fs.exists("none"))], [True, False, False])
    await fails(lambda: fs.read("none"), e2b.FileNotFoundException)
    await fails(lambda: fs.watch_dir("none", *[print] * ASYNC), e2b.FileNotFoundException)

    events = []
    watch = await do(fs.watch_dir("w", *[events.append] * ASYNC, include_entry=True))
    await do(fs.rename("a/é", "w/moved"))
    await until(lambda: events.extend([] if ASYNC else watch.get_new_events()) or events)
    equal((events[0].name, events[0].type, events[0].entry.size), ("moved", e2b.FilesystemEventType.CREATE, 3))
    await do(watch.stop())
    await do(fs.remove("w"))
    urllib.request.urlopen(urllib.request.Request(box.upload_url("up"), b"signed", {"content-type": "application/octet-stream"}))
    equal(urllib.request.urlopen(box.download_url("up", use_signature_expiration=60)).read(), b"signed")


async def git(box):
    git = box.git
    await do(git.configure_user("A", "a@example.com"))
    await do(git.dangerously_authenticate("a", "b", "git.test"))
    await do(git.init("origin.git", bare=True, initial_branch="main"))
    await do(git.init("one", initial_branch="main"))
    await do(git.remote_add("one", "origin", "/home/user/origin.git"))
    await do(git.set_config("pull.ff", "only"))
    equal([await do(git.remote_get("one", "origin")), await do(git.get_config("pull.ff"))], ["/home/user/origin.git", "only"])
    await do(box.files.write("one/file", "1"))
    await do(git.add("one"))
    await do(git.commit("one", "First"))
    await do(git.push("one", "origin", "main"))
    await do(git.clone("origin.git", "two"))
    await do(git.pull("two"))
    await do(git.create_branch("two", "side"))
    equal((await do(git.branches("two"))).branches, ["main", "side"])
    await do(git.checkout_branch("two", "main"))
    await do(git.delete_branch("two", "side"))
    await do(box.files.write("two/file", "2"))
    equal((await do(git.status("two"))).is_clean, False)
    await do(git.restore("two", ["file"]))
    await do(git.reset("two", "hard"))
    equal(await do(box.files.read("two/file")), "1")


async def volumes_and_refusals(box):
    made = await do(Volume.create(RUN))
    volume = await do(Volume.connect(made.volume_id))
    equal((await do(Volume.get_info(made.volume_id))).name, RUN)
    assert RUN in [each.name for each in await do(Volume.list())]
    for call in (
        lambda: volume.list("/"),
        lambda: volume.make_dir("/a"),
        lambda: volume.get_info("/a"),
        lambda: volume.exists("/a"),
        lambda: volume.read_file("/a"),
        lambda: volume.write_file("/a", ""),
        lambda: volume.update_metadata("/a", mode=0o600),
        lambda: volume.remove("/a"),
    ):
        await fails(call, e2b.VolumeException, "400: Kilnbox doesn't have a way into a volume")
    for call in (
        lambda: Secret.create("a", "b"),
        lambda: Secret.update("a", "b"),
        lambda: Secret.get_info("a"),
        lambda: Secret.exists("a"),
        lambda: Secret.destroy("a"),
        lambda: Secret.list().next_items(),
    ):
        await fails(call, e2b.SecretException, "400: Kilnbox doesn't have E2B's secrets")
    for call in (
        lambda: Template.list().next_items(),
        lambda: Template.list_builds("tiny").next_items(),
        lambda: Template.get_info("tiny"),
    ):
        await fails(call, e2b.TemplateException, "400: Kilnbox doesn't have E2B's lists of templates")
    for field, call in {
        "iam": lambda: create(iam={"tokens": {"a": Secret.iam_token(audience="a", token_type="JWT-SVID")}}),
        "network.rules": lambda: create(network={"rules": {"a.test": [{"transform": {"headers": {"a": Secret.fill("a")}}}]}}),
        "mcp": lambda: create(mcp={"time": {}}),
        "requireHealthyGuest": lambda: box.pause(strict=True),
    }.items():
        await fails(call, e2b.SandboxException, f"""400: The field "{field}" is wrong. Kilnbox doesn't have it""")
    equal(await do(Volume.destroy(made.volume_id)), True)
    await fails(box.get_mcp_token, e2b.FileNotFoundException)
    assert box.get_mcp_url().startswith("https://50005-")


async def templates(_):
    context = tempfile.mkdtemp(dir=".")
    with open(f"{context}/note", "w") as file:
        file.write("copied")
    template = Template(file_context_path=context).from_template("tiny").copy("note", "/note")
    assert "filesHash" in Template.to_json(template)
    equal(Template.to_dockerfile(Template().from_python_image("3")), "FROM python:3\n")
    built = await do(Template.build(template, RUN))
    equal(await sh(await create(built.template_id), "cat /note"), "copied")
    equal((await do(Template.assign_tags(RUN, ["a", "b"]))).build_id, built.build_id)
    await do(Template.remove_tags(RUN, "a"))
    equal([each.tag for each in await do(Template.get_tags(RUN))], ["default", "b"])
    equal([await do(Template.exists(RUN)), await do(Template.delete(RUN)), await do(Template.alias_exists(RUN))], [True, True, False])
    broken = await do(Template.build_in_background(Template().skip_cache().from_image("kilnbox.local/none"), RUN))
    await until(lambda: has_failed(broken))


async def has_failed(build):
    reason = (await do(Template.get_build_status(build))).reason
    return reason and 'no image named "none"' in reason.message


async def code(_):
    box = await do(getattr(interpreter, "Async" * ASYNC + "Sandbox").create(metadata={"run": RUN}))
    printed = []
    first = await do(box.run_code("import pandas\nprint('hi')\nframe = pandas.DataFrame({'a': [1, 2]})\nframe", on_stdout=lambda each: printed.append(each.line)))
    equal(("".join(printed), first.results[0].data, first.execution_count), ("hi\n", {"a": [1, 2]}, 1))
    for kind, last in {"line": "points", "bar": "value", "pie": "angle", "box": "median"}.items():
        [result] = (await do(box.run_code(f"frame.a.plot(kind='{kind}');"))).results
        assert result.png and result.chart.type.startswith(kind) and getattr(result.chart.elements[0], last), result.chart
    await fails(lambda: box.run_code("1", language="java"), e2b.SandboxException, "Kilnbox runs")
    equal((await do(box.run_code("1 / 0"))).error.name, "ZeroDivisionError")
    await fails(lambda: box.run_code("while True: pass", timeout=1), e2b.TimeoutException)
    equal((await do(box.run_code("'still ' + str(len(frame))"))).text, "still 2")
    context = await do(box.create_code_context(cwd="/tmp", language="bash"))
    equal((await do(box.run_code("x=1; pwd", context=context))).logs.stdout, ["/tmp\n"])
    equal((await do(box.list_code_contexts()))[-1].id, context.id)
    await do(box.restart_code_context(context))
    equal((await do(box.run_code("echo $x", context=context))).logs.stdout, ["\n"])
    await do(box.remove_code_context(context))
    await fails(lambda: box.run_code("x", context=context), e2b.NotFoundException)


async def main():
    try:
        box = await create()
        for part in (lifecycle, commands, files, git, volumes_and_refusals, code, *[templates] * ("FULL_SCALE" in os.environ)):
            print(part.__name__, flush=True)
            await part(box)
    finally:
        for each in await listed():
            await do(Sandbox.kill(each.sandbox_id))


asyncio.run(main())
