// Prints the schemas of models that use what Zod offers.  The first matches pydantic_models.py.

import { z } from "zod";

const Decimal = z.union([z.number(), z.string().regex(/^-?\d+(\.\d+)?$/)]);
const Currency = z.enum(["USD", "EUR"]).meta({ id: "Currency" });

const Category = z.object({
  name: z.string(),
  get parent() {
    return Category.nullish();
  },
});

const Invoice = z.object({
  id: z.uuid(),
  revision: z.uuidv4(),
  currency: Currency.describe("ISO 4217"),
  total: Decimal.meta({ "x-unit": "major" }),
  discount: Decimal.nullish(),
  rate: z.number().meta({ examples: [0.2], deprecated: true }),
  paid: z.boolean().default(false),
  issued: z.iso.date(),
  due: z.iso.datetime({ offset: true }).nullable(),
  note: z.string().nullish(),
  payment: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("card"), last4: z.string().regex(/^\d{4}$/), fee: Decimal }),
    z.object({ kind: z.literal("transfer"), iban: z.string(), fee: Decimal }),
  ]),
  category: Category,
  lines: z.array(z.strictObject({ quantity: z.int().positive(), price: Decimal })),
});

const formats = `email url httpUrl hostname guid uuidv7 emoji nanoid cuid cuid2 ulid xid ksuid ipv4
  ipv6 cidrv4 cidrv6 mac base64 base64url hex e164 jwt int32 uint32 float32 float64 file json any`;

const Everything = z.object({
  ...Object.fromEntries(formats.split(/\s+/).map((name) => [name, z[name]()])),
  hash: z.hash("sha256"),
  clock: z.iso.time(),
  span: z.iso.duration(),
  local: z.iso.datetime({ local: true }),
  lower: z.string().lowercase(),
  stacked: z.string().startsWith("a").endsWith("z").includes("m"),
  template: z.templateLiteral([z.number(), z.enum(["px", "em"])]),
  steps: z.number().multipleOf(2).multipleOf(3),
  pair: z.tuple([z.int(), z.string()], z.boolean()),
  prices: z.record(Currency, z.number()),
  both: z.intersection(z.object({ a: z.string() }), z.looseObject({ b: z.number() })),
  fixed: z.literal([1, "two", null]).readonly(),
  never: z.never().optional(),
});

const variants = { zod: {}, "zod-input": { io: "input" }, "zod-draft7": { target: "draft-7" } };
const emit = (options) => [Invoice, Everything].map((model) => z.toJSONSchema(model, options));
console.log(
  JSON.stringify(Object.fromEntries(Object.entries(variants).map(([name, o]) => [name, emit(o)]))),
);
