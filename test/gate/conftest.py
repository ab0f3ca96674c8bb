"""A small contract, and a table for it to guard."""

import json

import pytest

SCHEMA = {
    "type": "object",
    "required": ["n"],
    "additionalProperties": False,
    "properties": {"n": {"type": "integer", "minimum": 1}},
}
COLUMNS = "id int, k text, body jsonb, memo text"


class Shop:
    """A database with the contract "note", whose rules want n below 1000 and approval from 100."""

    def __init__(self, db):
        self.db = db
        self.notices = []
        db.add_notice_handler(lambda notice: self.notices.append(notice.message_primary))
        db.execute("SELECT vso.register('note', %s::text)", [json.dumps(SCHEMA)])
        db.execute("SELECT vso.add_rule('note', 'small', 'doc.n < 1000')")
        db.execute("SELECT vso.add_rule('note', 'large', 'doc.n >= 100', kind => 'confirm')")

    def run(self, sql, params=None):
        return self.db.execute(sql, params)

    def rows(self, sql, params=None):
        return self.run(sql, params).fetchall()

    def column(self, sql, params=None):
        return [row[0] for row in self.rows(sql, params)]

    def value(self, sql, params=None):
        (value,) = self.column(sql, params)
        return value

    def guard(self, options="", columns=COLUMNS, partitioned=False, keyed=True):
        if partitioned:
            self.run(f"CREATE TABLE t ({columns}) PARTITION BY RANGE (id)")
            self.run("CREATE TABLE t_low PARTITION OF t FOR VALUES FROM (0) TO (100)")
            # A partition whose columns lie elsewhere than its parent's.
            self.run(f"CREATE TABLE t_high (gone int, {columns})")
            self.run("ALTER TABLE t_high DROP gone")
            self.run("ALTER TABLE t ATTACH PARTITION t_high FOR VALUES FROM (100) TO (200)")
        else:
            self.run(f"CREATE TABLE t ({columns})")
        if not keyed:
            self.run("SELECT vso.configure('note', require_key => false)")
        extra = ", key_column => 'k'" * keyed + f", {options}" * bool(options)
        self.run(f"SELECT vso.attach('t', 'body', 'note'{extra})")

    def add_trigger(self, name, body, events="BEFORE INSERT OR UPDATE", table="t"):
        self.run(f"""CREATE FUNCTION "{name}"() RETURNS trigger LANGUAGE plpgsql
                         AS $$ BEGIN {body} END $$;
                     CREATE TRIGGER "{name}" {events} ON {table}
                         FOR EACH ROW EXECUTE FUNCTION "{name}"()""")

    def acceptances(self):
        return self.value("SELECT count(*) FROM vso.audit WHERE ok")

    def books(self):
        """The keys of the stored rows, of the claims, and of the audit's acceptances."""
        return (
            self.column("SELECT k FROM t ORDER BY 1"),
            self.column("SELECT key FROM vso.keys ORDER BY 1"),
            self.column("SELECT key FROM vso.audit WHERE ok ORDER BY 1"),
        )

    def assert_balanced(self, *keys):
        assert self.books() == (list(keys),) * 3

    def copy(self, rows, columns="id, k, body"):
        with self.db.cursor().copy(f"COPY t ({columns}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


@pytest.fixture
def shop(own_roles, db):
    return Shop(db)
