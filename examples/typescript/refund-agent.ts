// A refund agent: the model proposes a refund, and vso says what to do next.
//
//   node dist/refund-agent.js deploy
//   node dist/refund-agent.js TICKET CUSTOMER MESSAGE

import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import pg from "pg";
import { z } from "zod";

const MODEL = process.env.ANTHROPIC_MODEL ?? "claude-sonnet-4-5";

const Refund = z.object({
  order_id: z.int(),
  order_version: z.int().describe("The order's version, as listed"),
  amount: z.number().positive(),
  currency: z.enum(["USD", "EUR", "JPY"]),
});

interface Verdict {
  next: string;
  failure: string | null;
  feedback: string | null;
  doc: string; // kept as text, so that no amount is booked through a float
  result: string | null;
  confirmation: string | null;
}

const VERDICT = "SELECT v.next, v.failure, v.feedback, v.doc::text, v.result, v.confirmation FROM ";
const ADMIT = "vso.admit('refund', o, key => $2::text, context => $3, attempt => $4) v";
const ANSWERED = `vso.outputs($1::text) o, ${ADMIT}`;
const UNANSWERED = `vso.make_output(NULL, 'anthropic', $1, 'timeout') o, ${ADMIT}`;

const db = new pg.Client();

async function scalar<T>(text: string, ...values: unknown[]): Promise<T> {
  const { rows } = await db.query<[T]>({ text, values, rowMode: "array" });
  return rows[0]![0];
}

async function transaction<T>(work: () => Promise<T>): Promise<T> {
  await db.query("BEGIN");
  try {
    const result = await work();
    await db.query("COMMIT");
    return result;
  } catch (error) {
    await db.query("ROLLBACK");
    throw error;
  }
}

async function deploy(): Promise<void> {
  await db.query("SELECT vso.register('refund', $1)", [JSON.stringify(z.toJSONSchema(Refund))]);
  await db.query("SELECT vso.configure('refund', exported => true, external => true)");
  await db.query(await readFile(new URL("../../refund_rules.sql", import.meta.url), "utf8"));
}

/** The response as it arrived, be it an error's body; null if none arrived. */
async function ask(llm: Anthropic, request: Anthropic.MessageCreateParams): Promise<string | null> {
  try {
    return await (await llm.messages.create(request).asResponse()).text();
  } catch (error) {
    if (error instanceof Anthropic.APIError) return error.error ? JSON.stringify(error.error) : null;
    throw error;
  }
}

/** Books an admitted refund in the transaction that admits it. */
function judge(ticket: string, source: string, values: unknown[]): Promise<Verdict> {
  return transaction(async () => {
    const [verdict, another] = (await db.query<Verdict>(VERDICT + source, values)).rows;
    if (!verdict || another) throw new Error("expected one answer in the response");
    if (verdict.next === "proceed") {
      await db.query("SELECT book_refund($1, $2)", [ticket, verdict.doc]);
    }
    return verdict;
  });
}

/** Your payment provider goes here, with the ticket as its idempotency key. */
async function pay(ticket: string, refund: z.infer<typeof Refund>): Promise<string> {
  return `paid ${refund.amount} ${refund.currency} for ${ticket}`;
}

async function escalate(ticket: string, reason: string): Promise<string> {
  await db.query("INSERT INTO escalations VALUES ($1, $2)", [ticket, reason]);
  return `escalated: ${reason}`;
}

async function handle(ticket: string, customer: string, message: string): Promise<string> {
  // vso counts the attempts, so the SDK must not retry unseen.
  const llm = new Anthropic({ maxRetries: 0, timeout: 60_000 });
  const schema = await scalar<Record<string, unknown>>(
    "SELECT vso.provider_schema('refund', 'anthropic')",
  );
  const listOrders = "SELECT json_agg(o ORDER BY id)::text FROM orders o WHERE customer = $1";
  let orders = await scalar<string>(listOrders, customer);
  let feedback: string | null = null;

  // vso ends the loop: at the contract's max_attempts, next is "exhausted".
  for (let attempt = 1; ; attempt++) {
    // The latest feedback only: earlier mistakes invite their repetition.
    const turns: string[] = feedback ? [message, feedback] : [message];
    const response = await ask(llm, {
      model: MODEL,
      max_tokens: 1024,
      system: `Fill in the refund. The orders: ${orders}`,
      messages: turns.map((content) => ({ role: "user", content })),
      output_config: { format: { type: "json_schema", schema } },
    });

    // The key and the customer come from the ticket, never from the model.
    const values = [response ?? MODEL, ticket, { customer }, attempt];
    let verdict = await judge(ticket, response === null ? UNANSWERED : ANSWERED, values);

    // A person calls vso.confirm or vso.deny, or the request expires.
    while (verdict.next === "confirm") {
      const state = "SELECT state FROM vso.confirmations WHERE id = $1";
      while ((await scalar<string>(state, verdict.confirmation)) === "pending") await sleep(500);
      verdict = await judge(ticket, "vso.resume($1) v", [verdict.confirmation]);
    }

    switch (verdict.next) {
      case "proceed": {
        const receipt = await pay(ticket, Refund.parse(JSON.parse(verdict.doc)));
        await db.query("SELECT vso.record_result('refund', $1, $2)", [
          ticket,
          JSON.stringify(receipt),
        ]);
        return receipt;
      }
      case "retry":
        feedback = verdict.feedback;
        break;
      case "refresh":
        orders = await scalar<string>(listOrders, customer);
        feedback = verdict.feedback;
        break;
      case "resend":
        await sleep(250 * attempt);
        break;
      case "done":
        return `already ${verdict.result}`;
      case "reconcile":
        return escalate(ticket, "booked, but the payment may not have gone out");
      case "exhausted":
        return escalate(ticket, `${verdict.failure} after ${attempt} attempts`);
      default: // "stop"
        return escalate(ticket, `${verdict.failure}`);
    }
  }
}

const [ticket, customer, message] = process.argv.slice(2);
await db.connect();
try {
  if (ticket === "deploy") await transaction(deploy);
  else if (ticket && customer && message) console.log(await handle(ticket, customer, message));
  else throw new Error("usage: refund-agent.js deploy | TICKET CUSTOMER MESSAGE");
} finally {
  await db.end();
}
