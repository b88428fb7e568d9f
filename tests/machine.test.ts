// A sandbox is what a stock Debian machine would be, as far as its runtime allows.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cluster, sh } from "./support/shared-cluster.ts";
import { CONTRACT_TIERS, capabilitiesOf, testAtNativeSpeed } from "./support/tiers.ts";

const WATCH_MANY = `import ctypes, os
libc = ctypes.CDLL(None)
os.chdir("/dev/shm")
fd = libc.inotify_init()
names = [str(number).encode() for number in range(20000)]
for name in names: os.mknod(name)
print(sum(libc.inotify_add_watch(fd, name, 2) > 0 for name in names))
for name in names: os.unlink(name)`;

/** Packs an installed package again as version 99, since no index can be reached from here. */
const NEWER_WHEEL = `import importlib, os, sys, zipfile
for name in sys.argv[1:]:
    folder, info = importlib.import_module(name).__path__[0], f"{name}-99.dist-info"
    with zipfile.ZipFile(f"{name}-99-py3-none-any.whl", "w") as wheel:
        for parent, _, files in os.walk(folder):
            for file in files if "__pycache__" not in parent else []:
                wheel.write(f"{parent}/{file}", f"{name}{parent[len(folder):]}/{file}")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 99\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\\nnewer-{name} = os:sync\\n")
        wheel.writestr(f"{info}/RECORD", "")`;

const EXTENSION = `#include <Python.h>
#include <string>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "answer"};
PyMODINIT_FUNC PyInit_answer() {
  PyObject *made = PyModule_Create(&module);
  PyModule_AddStringConstant(made, "text", std::to_string(42).c_str());
  return made;
}`;

describe.each(CONTRACT_TIERS)("%s", (isolation) => {
  const { bootsLinux, ownKernel } = capabilitiesOf(isolation);
  const slowTest = testAtNativeSpeed(isolation);
  let box;
  beforeAll(async () => {
    box = await cluster.create({ isolation });
  });
  afterAll(() => box.kill());

  test("a command that becomes another user can still open its own streams", async () => {
    const line = "su user -c 'cat /dev/stdin >/dev/stdout; echo there >/dev/stderr'";
    expect(await box.commands.run(line, { stdin: "hi" })).toMatchObject({ stdout: "hi", stderr: "there\n" });
  });

  test("a number with no account is in root's group, as under Docker", async () => {
    expect(await sh(box, "echo $(id -u):$(id -g)", { user: "1001" })).toBe("1001:0");
  });

  test("a boot from the disk keeps /etc/hosts, and forgets what was put in /run", async () => {
    await using own = await cluster.create({ isolation });
    await sh(own, "echo 127.0.0.8 db >>/etc/hosts; sed -i s/127.0.0.8/127.0.0.9/ /etc/hosts; echo 1 >/run/app.pid");
    await own.pause({ memory: false });
    const look =
      "getent hosts db $(hostname) | cut -d' ' -f1; grep -c ^127.0.1.1 /etc/hosts; ls -d /run/{app.pid,lock}";
    expect((await own.commands.run(look)).stdout).toBe("127.0.0.9\n127.0.1.1\n1\n/run/lock\n");
  });

  slowTest("20,000 files can be watched", async () => {
    expect(await sh(box, ["python3", "-c", WATCH_MANY])).toBe("20000");
  });

  test.runIf(bootsLinux)("root can use tunnels, WireGuard, loop devices and large ids", async () => {
    const lines = [
      "ip tuntap add tun0 mode tun",
      "ip link add wg0 type wireguard",
      "truncate -s 1M /tmp/disk && losetup --find --show /tmp/disk",
      "modprobe squashfs && grep -o squashfs /proc/filesystems",
      "cat /proc/sys/fs/inotify/max_user_watches",
    ];
    expect(await sh(box, lines.join(" && "))).toBe("/dev/loop0\nsquashfs\n1048576");
    expect(await sh(box, "id -u", { user: "100000" })).toBe("100000");
  });

  slowTest("programs that size themselves see the size that was ordered", async () => {
    await using small = await cluster.create({ isolation, memoryMb: 512, cpu: 1 });
    const node = "node -p '[v8.getHeapStatistics().heap_size_limit, os.totalmem()].join(\"\\n\")'";
    const limit = ownKernel ? "" : "cat /sys/fs/cgroup/{memory.max,memory/memory.limit_in_bytes} 2>/dev/null;";
    const sizes = (await sh(small, `free -b | awk 'NR == 2 { print $2 }'; ${limit} ${node}`)).split("\n").map(Number);
    expect(sizes.map((bytes) => bytes > 2 ** 27 && bytes <= 2 ** 29)).toEqual(Array(ownKernel ? 3 : 4).fill(true));
    expect(await sh(small, "nproc; python3 -c 'import os; print(os.cpu_count())'")).toBe("1\n1");
    // gVisor shows two CPUs at the least.
    expect(await sh(small, "node -p 'os.availableParallelism()'")).toBe(ownKernel && !bootsLinux ? "2" : "1");
    const used = "free -m | awk 'NR == 2 { print $3 }'";
    const before = Number(await sh(small, used));
    await sh(small, "head -c 100M /dev/zero >/dev/shm/held");
    expect(Number(await sh(small, used)) - before).toBeGreaterThan(80);
  });

  slowTest("base builds a C++ extension for Python, and has the everyday tools", async () => {
    await box.files.write("answer.cc", EXTENSION);
    const build = "g++ -shared -fPIC $(python3-config --includes) answer.cc -o answer.so";
    expect(await sh(box, `${build} && python3 -c 'import answer; print(answer.text)'`)).toBe("42");
    const tools = "cc make pkg-config uv unzip zip patch jq rg wget ssh rsync adduser sqlite3 file gpg lsof";
    expect(await sh(box, `for tool in ${tools}; do type -P $tool >/dev/null || echo $tool; done`)).toBe("");
  });

  slowTest(
    "what any user installs is at once everyone's, even over a package of Debian's, and cells still run",
    async () => {
      await using own = await cluster.create({ isolation });
      const as = (user, line) => sh(own, line, { user, cwd: "/tmp" });
      await as("user", ["python3", "-c", NEWER_WHEEL, "packaging", "psutil"]);
      await as("root", "pip install --quiet --no-index packaging-99*.whl");
      await as("user", "pip install --quiet --no-index psutil-99*.whl");
      await own.files.write("/tmp/tool/package.json", '{"name": "tool", "version": "1.0.0"}');
      await own.files.write("/tmp/tool/index.js", "exports.answer = 42");
      await as("user", "npm install --global --install-links --offline ./tool");
      expect(await as("root", "type -P newer-packaging newer-psutil | xargs")).toBe(
        "/usr/local/bin/newer-packaging /usr/local/bin/newer-psutil",
      );
      const python = await own.runCode("import importlib.metadata as m\nm.version('packaging'), m.version('psutil')");
      const node = await own.runCode("import { answer } from 'tool'\nanswer + require('tool').answer", {
        language: "javascript",
      });
      expect([python.results[0].text, node.results[0].text]).toEqual(["('99', '99')", "84"]);
    },
  );
});
