import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const STRIPE_KEY = "sk_test_canary";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

const failure = (status, message, type = status < 500 ? "invalid_request_error" : "api_error") => ({
  status,
  body: { error: { type, message } },
});

/**
 * Stripe's v1 meter events, as its pages on them, on idempotency and on invoices' grace period describe them. The refusal of a
 * repeated identifier isn't documented, and is as Stripe's users report it: a 400 with no code. `now` is its clock.
 *
 * Each request that isn't answered from its idempotency key meets the next of `faults`: a status to answer with, "lost", which
 * cuts the connection, "silent", which takes the event and then cuts the connection, or "broken", which takes it and answers 500.
 */
export async function startStripe() {
  const stripe = { events: [], faults: [], requests: 0, known: new Map(), now: Date.now };
  const saved = new Map();

  function take(form, receivedMs) {
    const [customer, value] = [form["payload[stripe_customer_id]"], form["payload[value]"]];
    const timestamp = Number(form.timestamp ?? Math.floor(receivedMs / 1000));
    if (form.event_name !== "kilnbox_cost" || !customer || !/^\d+$/.test(value) || !Number.isInteger(timestamp))
      return failure(400, "Invalid event");
    if (timestamp * 1000 < receivedMs - 35 * DAY || timestamp * 1000 > receivedMs + 5 * MINUTE)
      return failure(400, "The timestamp must be within the past 35 days, or up to 5 minutes in the future");
    if (stripe.known.get(form.identifier) > receivedMs - DAY)
      return failure(400, `An event already exists with identifier ${form.identifier}.`);
    stripe.known.set(form.identifier, receivedMs);
    stripe.events.push({ customer, value: BigInt(value), timestamp, receivedMs });
    return { status: 200, body: {} };
  }

  const server = createServer(async (request, response) => {
    const [parameters, key, receivedMs] = [await text(request), request.headers["idempotency-key"], stripe.now()];
    const send = ({ status, body }, headers) => response.writeHead(status, headers).end(JSON.stringify(body));
    stripe.requests++;
    if (request.headers.authorization !== `Bearer ${STRIPE_KEY}`) return send(failure(401, "Invalid API Key provided"));
    if (request.method !== "POST" || request.url !== "/v1/billing/meter_events")
      return send(failure(404, "Unrecognized request URL"));
    const earlier = saved.get(key);
    if (earlier?.receivedMs > receivedMs - DAY)
      return earlier.parameters === parameters
        ? send(earlier.answer, { "idempotent-replayed": "true" })
        : send(failure(400, "The key was first used with other parameters", "idempotency_error"));

    const fault = stripe.faults.shift();
    if (fault === "lost") return response.destroy();
    let answer =
      typeof fault === "number"
        ? failure(fault, "Try again")
        : take(Object.fromEntries(new URLSearchParams(parameters)), receivedMs);
    if (fault === "broken") answer = failure(500, "Something went wrong");
    // A request that is rate limited or meets a running one never starts, so nothing is saved of it.
    if (key && fault !== 429 && fault !== 409) saved.set(key, { parameters, answer, receivedMs });
    return fault === "silent" ? response.destroy() : send(answer);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(stripe, {
    /** The invoice for a billing period has the events dated in it that came before it was finalized, an hour after its end. */
    invoice: (fromMs, toMs) =>
      stripe.events
        .filter(
          ({ timestamp, receivedMs }) =>
            timestamp * 1000 >= fromMs && timestamp * 1000 < toMs && receivedMs < toMs + HOUR,
        )
        .reduce((sum, { value }) => sum + value, 0n),
    url: `http://127.0.0.1:${server.address().port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  });
}
