import { AwsClient } from "aws4fetch";
import type { ObjectStore } from "./object-store.ts";

const TIMEOUT_MS = 120_000;

const textsIn = (xml: string, pattern: RegExp): string[] => [...xml.matchAll(pattern)].map(([, text = ""]) => text);
const unescaped = (text: string): string =>
  text.replace(
    /&(lt|gt|quot|apos|amp);/g,
    (_, name: string) => ({ lt: "<", gt: ">", quot: '"', apos: "'" })[name] ?? "&",
  );

/** Addresses the bucket by path, which every S3-compatible server takes. */
export class S3Store implements ObjectStore {
  readonly #client: AwsClient;
  readonly #bucketUrl: string;
  readonly #prefix: string;

  constructor({ protocol, username, password, host, pathname, searchParams }: URL) {
    const [bucket, ...prefix] = pathname.split("/").filter(Boolean);
    this.#bucketUrl = `${protocol === "s3:" ? "https" : "http"}://${host}/${bucket}`;
    this.#prefix = prefix.map((name) => `${decodeURIComponent(name)}/`).join("");
    this.#client = new AwsClient({
      accessKeyId: decodeURIComponent(username),
      secretAccessKey: decodeURIComponent(password),
      service: "s3",
      region: searchParams.get("region") ?? "us-east-1",
      retries: 4,
    });
  }

  async put(key: string, content: Uint8Array, signal?: AbortSignal): Promise<void> {
    await this.#send("PUT", this.#pathOf(this.#prefix + key), signal, content);
  }

  get(key: string, signal?: AbortSignal): Promise<Buffer | undefined> {
    return this.#send("GET", this.#pathOf(this.#prefix + key), signal);
  }

  async *folders(folder: string): AsyncGenerator<string> {
    for await (const xml of this.#list(folder, { delimiter: "/" }))
      yield* textsIn(xml, /<CommonPrefixes>\s*<Prefix>[^<]*?([^/<]+)\/<\/Prefix>/g);
  }

  async removeFolder(folder: string): Promise<void> {
    for await (const xml of this.#list(folder))
      for (const key of textsIn(xml, /<Key>([^<]+)<\/Key>/g)) await this.#send("DELETE", this.#pathOf(unescaped(key)));
  }

  async *#list(folder: string, more: Record<string, string> = {}): AsyncGenerator<string> {
    for (let next: object | undefined = {}; next; ) {
      const query = new URLSearchParams({ "list-type": "2", prefix: `${this.#prefix}${folder}/`, ...more, ...next });
      const xml: string = String((await this.#send("GET", `?${query}`)) ?? "");
      yield xml;
      const [token] = textsIn(xml, /<NextContinuationToken>([^<]+)</g);
      next = token && xml.includes("<IsTruncated>true<") ? { "continuation-token": unescaped(token) } : undefined;
    }
  }

  #pathOf(key: string): string {
    return `/${key.split("/").map(encodeURIComponent).join("/")}`;
  }

  async #send(method: string, path: string, signal?: AbortSignal, body?: Uint8Array): Promise<Buffer | undefined> {
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    const response = await this.#client.fetch(this.#bucketUrl + path, {
      method,
      body,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    const content = Buffer.from(await response.arrayBuffer());
    if (response.ok) return content;
    const [code = ""] = textsIn(content.toString("utf8", 0, 2000), /<Code>(\w+)</g);
    if (response.status === 404 && method !== "PUT" && code !== "NoSuchBucket") return undefined;
    throw new Error(`The store answered a ${method} with ${response.status} ${code}. Check its bucket and its key.`);
  }
}
