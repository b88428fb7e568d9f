import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const STRIPE_KEY = "sk_test_canary";

/**
 * Stripe's meter events, as its reference describes them. Each request meets the next of `faults`: a status to answer with,
 * or "silent", which takes the event and then cuts the connection.
 */
export async function startStripe() {
  const stripe = { events: [], faults: [], requests: 0, known: new Set() };
  const server = createServer(async (request, response) => {
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    const refuse = (status, message) => response.writeHead(status).end(JSON.stringify({ error: { message } }));
    const [fault, customer, value] = [
      stripe.faults.shift(),
      form["payload[stripe_customer_id]"],
      form["payload[value]"],
    ];
    stripe.requests++;
    if (request.headers.authorization !== `Bearer ${STRIPE_KEY}`) return refuse(401, "Invalid API Key provided");
    if (request.method !== "POST" || request.url !== "/v1/billing/meter_events")
      return refuse(404, "Unrecognized request URL");
    if (typeof fault === "number") return refuse(fault, "Try again");
    if (!customer?.startsWith("cus_")) return refuse(400, `No such customer: '${customer}'`);
    if (form.event_name !== "kilnbox_cost" || !/^\d+$/.test(value) || !/^\d{10}$/.test(form.timestamp))
      return refuse(400, "Invalid event");
    if (stripe.known.has(form.identifier))
      return refuse(400, `An event already exists with identifier ${form.identifier}.`);
    stripe.known.add(form.identifier);
    stripe.events.push({ customer, value: BigInt(value), timestamp: Number(form.timestamp) });
    return fault === "silent" ? response.destroy() : response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(stripe, {
    url: `http://127.0.0.1:${server.address().port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  });
}
