"""Random JSON text, leaning towards the edges of numeric's and jsonb's layouts."""

import json

CHARACTERS = 'ab_ "\\/\n\t\x01\x7fé日😀\u2028\ufeff'


def digits(rng, most):
    return "".join(rng.choices(rng.choice(["0123456789", "09", "0001"]), k=rng.randint(1, most)))


def number(rng):
    most = rng.choice([1, 4, 5, 9, 20, 70])
    text = rng.choice(["", "-"]) + (digits(rng, most).lstrip("0") or "0")
    if rng.random() < 0.5:
        text += "." + digits(rng, most)
    if rng.random() < 0.3:
        exponent = rng.randrange(rng.choice([10, 70, 300]))
        text += rng.choice("eE") + rng.choice(["", "+", "-", "-0"]) + str(exponent)
    return text


def string(rng, suffix=""):
    value = "".join(rng.choices(CHARACTERS, k=rng.choice([0, 1, 2, 7, 8, 9, 30]))) + suffix
    return json.dumps(value, ensure_ascii=rng.random() < 0.5)


def document(rng, depth=3):
    kind = rng.randrange(5 if depth > 0 else 3)
    if kind < 3:
        return (number(rng), string(rng), rng.choice(["true", "false", "null"]))[kind]

    # jsonb stores an offset in place of every 32nd length.
    count = rng.choice([0, 1, 2, 3, 5] + [17, 33, 140] * (depth == 1))
    space = rng.choice(["", " ", "\r\n\t"])
    items = [space + document(rng, depth - 1) for _ in range(count)]
    if kind == 3:
        return "[" + ",".join(items) + space + "]"
    members = (f"{string(rng, f'#{i}')}{space}:{item}" for i, item in enumerate(items))
    return "{" + space + ",".join(members) + "}"
