import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { issue, newAuthority } from "@kilnbox/certificates";
import { expect, onTestFinished, test } from "vitest";
import { run, SCRATCH, TOP } from "../support/host.ts";

test("the recipe for a production host serves the API and previews by TLS, under their own names", async () => {
  const [cwd, authority] = [mkdtempSync(`${SCRATCH}/kilnbox-production-`), await newAuthority("Test")];
  const { cert, key } = await issue(authority, ["api.example.com", "*.example.net"], 1);
  for (const [name, text] of Object.entries({ ca: authority.cert, fullchain: cert, privkey: key }))
    writeFileSync(`${cwd}/${name}.pem`, text);
  const env = { ...process.env, PATH: `${TOP}:${process.env.PATH}`, KILNBOX_DATA_DIR: `${cwd}/data` };
  const shell = (script) => run(["bash", "-ec", script], { cwd, env });
  onTestFinished(() => shell("kilnbox down --purge").then(() => rmSync(cwd, { recursive: true })));

  const [, recipe] = /## A production host.*?```sh\n(.*?)```/s.exec(readFileSync(`${TOP}docs/recipes.md`, "utf8"));
  // Most hosts that run this have no KVM.
  const started = await shell(recipe.replace("--acceleration kvm", "--pool dedicated=0,hardened=0"));
  expect(started.code, started.stdout + started.stderr).toBe(0);
  const { stdout, stderr } = await shell(`
    get() { curl -sS --cacert ca.pem --connect-to ::127.0.0.1: "$@"; }
    id=$(kilnbox create --memory-mb 256 --disk-gb 1) url=$(kilnbox url "$id" 8000)
    kilnbox exec --detach "$id" python3 -m http.server 8000 >/dev/null
    get https://api.example.com/readyz
    echo " \${url%%/\\?*} " | sed "s/$id/ID/"
    get -f --retry 30 --retry-delay 1 -o /dev/null -w '%{http_code}' "$url"`);
  expect(stdout, stderr).toBe('{"status":"ready"} https://8000-ID.example.net \n200');
});
