// The library needs this to have been loaded first.
import "reflect-metadata";
import { createPrivateKey, createPublicKey, generateKeyPairSync, randomBytes, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

const DAY_MS = 86_400_000;
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** Both in PEM. */
export interface Credentials {
  cert: string;
  key: string;
}

const newKey = (): string =>
  generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" }).toString();
const publicKeyOf = (key: string): x509.PublicKey =>
  new x509.PublicKey(new Uint8Array(createPublicKey(key).export({ type: "spki", format: "der" })));

async function sign(
  subject: string,
  key: string,
  issuer: { name: string; key: string },
  days: number,
  extensions: x509.Extension[],
): Promise<Credentials> {
  const der = createPrivateKey(issuer.key).export({ type: "pkcs8", format: "der" });
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(15).toString("hex")}`,
    subject,
    issuer: issuer.name,
    // A day back, for a client whose clock is behind.
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
    signingAlgorithm: ALGORITHM,
    publicKey: publicKeyOf(key),
    signingKey: await webcrypto.subtle.importKey("pkcs8", der, ALGORITHM, false, ["sign"]),
    // Python refuses a chain without these two.
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(publicKeyOf(key)),
      await x509.AuthorityKeyIdentifierExtension.create(publicKeyOf(issuer.key)),
    ],
  });
  return { cert: `${certificate.toString("pem")}\n`, key };
}

/** A certificate authority that lasts twenty years. */
export function newAuthority(title: string): Promise<Credentials> {
  const [name, key] = [`CN=${title}`, newKey()];
  const usage = new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true);
  return sign(name, key, { name, key }, 20 * 365, [new x509.BasicConstraintsExtension(true, 0, true), usage]);
}

/** A certificate for these names and addresses, which is good for one end of a connection alone. */
export function issue(
  authority: Credentials,
  names: string[],
  days: number,
  end: "server" | "client" = "server",
): Promise<Credentials> {
  return sign(
    "CN=Kilnbox",
    newKey(),
    { name: new x509.X509Certificate(authority.cert).subject, key: authority.key },
    days,
    [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage[`${end}Auth`]]),
      new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }))),
    ],
  );
}
