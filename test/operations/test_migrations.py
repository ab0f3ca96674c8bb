"""An ordinary migration works or says what is in its way, and leaves no check silently off."""

import itertools

import psycopg
import pytest

from operations import shop
from operations.servers import Server, column, value
from operations.shop import admit, insert, refund, validate

_numbers = itertools.count()


@pytest.fixture(scope="module")
def server(stocked):
    server = Server().copy(stocked).start()
    yield server
    server.stop()


@pytest.fixture
def sessions(server):
    """Two sessions on a copy of the shop, each with the contract and the guards in its caches."""
    name = f"copy_{next(_numbers)}"
    with server.connect(dbname="template1") as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE postgres")
        with server.connect(dbname=name) as first, server.connect(dbname=name) as second:
            for order, db in enumerate([first, second], start=30):
                insert(db, "requests", f"warm-{order}", refund(order))
                insert(db, "inbox", f"warm-{order}", refund(order))
            yield first, second
        admin.execute(f"DROP DATABASE {name} (FORCE)")


@pytest.fixture
def migrate(sessions):
    return sessions[0].execute


@pytest.fixture
def db(sessions):
    return sessions[1]


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE orders ADD COLUMN note text DEFAULT 'new'",
        "ALTER TABLE orders ADD COLUMN amount numeric, ADD COLUMN doc jsonb",
        "ALTER TABLE orders ADD COLUMN token uuid DEFAULT gen_random_uuid()",
        "ALTER TABLE orders ADD COLUMN note text; ALTER TABLE orders DROP COLUMN note",
        "ALTER TABLE orders ADD COLUMN n integer; ALTER TABLE orders ALTER n TYPE bigint",
        "ALTER TABLE orders RENAME total TO paid",
        "ALTER TABLE orders RENAME currency TO x; ALTER TABLE orders RENAME customer TO currency",
        "ALTER TABLE blocked RENAME customer TO name; ALTER TABLE blocked ADD COLUMN ord integer",
        "ALTER FUNCTION is_round RENAME TO is_even",
        "ALTER INDEX orders_pkey RENAME TO orders_id",
        "ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id)",
        "REINDEX TABLE CONCURRENTLY orders",
        "CLUSTER orders USING orders_pkey",
        "VACUUM FULL",
        "ALTER TABLE requests ADD COLUMN at timestamptz DEFAULT clock_timestamp()",
        "ALTER TABLE inbox ADD COLUMN source text NOT NULL DEFAULT 'mail'",
        "ALTER TABLE inbox DETACH PARTITION inbox_1; CREATE TABLE inbox_2 PARTITION OF inbox"
        " FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        "ALTER EXTENSION vso UPDATE",
    ],
)
def test_a_migration_that_changes_nothing_for_vso(migrate, db, migration):
    migrate(migration)
    shop.check_history_holds(db)


def test_a_resource_is_followed_through_renames(migrate, db):
    migrate("CREATE SCHEMA sales AUTHORIZATION keeper; ALTER TABLE orders SET SCHEMA sales")
    migrate("ALTER TABLE sales.orders RENAME TO purchases")
    migrate("ALTER TABLE sales.purchases RENAME id TO number")
    migrate("ALTER TABLE sales.purchases RENAME version TO revision")
    migrate("CREATE TABLE orders (id bigint PRIMARY KEY, version integer)")
    assert admit(db, "renamed", refund(20)).ok
    assert value(db, "SELECT revision FROM sales.purchases WHERE number = 20") == 2
    assert admit(db, "posted anew", refund(8), contract="letter").failure == "stale_version"
    shop.check_guards(db)


def test_a_guard_is_followed_through_renames(migrate, db):
    migrate("ALTER TABLE inbox RENAME TO mail; ALTER TABLE mail RENAME id TO ticket")
    migrate("ALTER TABLE mail RENAME payload TO body; ALTER TABLE mail RENAME customer TO sender")
    row = value(db, "SELECT id FROM vso.quarantine WHERE key = 'set aside'")
    assert shop.verdict(db, "release(%s, %s)", row, refund(4)).ok
    assert value(db, "SELECT sender FROM mail WHERE ticket = 'set aside'") == "ada"

    migrate("ALTER TABLE mail ADD COLUMN payload text")
    db.execute("INSERT INTO mail VALUES ('bad', 'ada', '{}', %s)", (refund(20),))
    db.execute("INSERT INTO mail VALUES ('good', 'ada', %s, '{}')", (refund(20),))
    assert column(db, "SELECT ticket FROM mail WHERE ticket IN ('bad', 'good')") == ["good"]


def test_renames_last_through_a_dump(server, migrate, db):
    migrate("ALTER TABLE inbox RENAME payload TO body; ALTER TABLE inbox RENAME id TO ticket")
    migrate(
        "ALTER TABLE orders RENAME total TO paid; ALTER TABLE orders RENAME version TO revision"
    )
    migrate("ALTER TABLE orders RENAME TO purchases")
    script = server.client("pg_dump", "--create", db.info.dbname).stdout
    restore = ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", "template1"]
    server.client(*restore, input=script.replace(db.info.dbname, "restored"))
    with server.connect(dbname="restored") as copy:
        assert admit(copy, "too much", refund(20, amount=1001)).failure == "rule_violation"
        assert admit(copy, "posted anew", refund(8), contract="letter").failure == "stale_version"
        copy.execute("INSERT INTO inbox VALUES ('good', 'ada', %s)", (refund(20),))
        assert value(copy, "SELECT revision FROM purchases WHERE id = 20") == 2

        # A row set aside before the renames knows its columns by their old names and numbers.
        with pytest.raises(psycopg.errors.UndefinedColumn, match="Insert the row yourself"):
            copy.execute("SELECT vso.release(id) FROM vso.quarantine")
    db.execute("DROP DATABASE restored (FORCE)")


@pytest.mark.parametrize(
    ("migration", "obstacle"),
    [
        ("DROP TABLE orders", "vso_contracts"),
        ("DROP TABLE blocked", "vso_contracts"),
        ("DROP FUNCTION is_round", "vso_contracts"),
        ("ALTER TABLE orders DROP COLUMN total", "vso_contracts"),
        ("ALTER TABLE orders DROP COLUMN version", "vso_contracts"),
        ("ALTER TABLE orders ALTER total TYPE bigint", "vso_contracts"),
        ("ALTER TABLE requests DROP COLUMN payload", "trigger"),
        ("ALTER TABLE requests DROP COLUMN customer", "trigger"),
        ("ALTER TABLE inbox ALTER payload TYPE jsonb USING payload::jsonb", "trigger"),
        ("DROP ROLE keeper", "vso_contracts"),
        ("DROP ROLE manager", "vso_contracts"),
        ("DROP EXTENSION vso", "depend"),
        ("DROP SCHEMA vso_contracts CASCADE", "extension vso"),
    ],
)
def test_a_migration_that_would_break_a_check_is_refused(migrate, db, migration, obstacle):
    with pytest.raises(psycopg.DatabaseError, match=obstacle):
        migrate(migration)
    shop.check_guards(db)


@pytest.mark.parametrize(
    ("migration", "named"),
    [
        ("DROP TABLE orders CASCADE", "ord|currency|balance"),
        ("DROP TABLE blocked CASCADE", "in_good_standing"),
        ("DROP FUNCTION is_round CASCADE", "not_round"),
        ("ALTER TABLE orders DROP COLUMN total CASCADE", "balance"),
        ("ALTER TABLE orders DROP COLUMN version CASCADE", "ord"),
        ("ALTER TABLE orders DROP CONSTRAINT orders_pkey", "ord"),
        ("SELECT vso.drop_contract('refund')", "refund"),
    ],
)
def test_a_forced_migration_closes_the_gates(migrate, db, migration, named):
    migrate(migration)
    for attempt in (
        lambda: admit(db, "after", refund(20)),
        lambda: insert(db, "requests", "after", refund(20)),
        lambda: insert(db, "inbox", "after", refund(20)),
    ):
        with pytest.raises(psycopg.DatabaseError, match=named) as raised:
            attempt()
        assert raised.value.diag.message_hint


def test_a_column_is_retyped_by_taking_its_checks_off_and_on(migrate, db):
    migrate("""
        SELECT vso.drop_rule('refund', 'balance'), vso.detach('inbox', 'payload');
        ALTER TABLE orders ALTER total TYPE bigint;
        ALTER TABLE inbox ALTER payload TYPE jsonb USING payload::jsonb;
        SELECT vso.add_rule('refund', 'balance', 'doc.amount <= ord.total',
                            message => 'at most {ord.total}');
        SELECT vso.attach('inbox', 'payload', 'refund', mode => 'quarantine', key_column => 'id',
                          context_columns => '{customer}')""")
    shop.check_history_holds(db)


def test_a_lost_rule_can_be_dropped_or_redefined(migrate, db):
    migrate("ALTER TABLE orders DROP COLUMN total CASCADE; DROP TABLE blocked CASCADE")
    migrate("SELECT vso.drop_rule('refund', 'in_good_standing')")
    migrate("SELECT vso.add_rule('refund', 'balance', 'doc.amount <= 50')")
    assert validate(db, refund(20, amount=51)).failure == "rule_violation"
    assert admit(db, "after", refund(20)).ok


@pytest.mark.parametrize("name", ["payload", "customer", "id"])
def test_a_guard_that_lost_a_column_closes_the_table(migrate, db, name):
    migrate(f"ALTER TABLE requests DROP COLUMN {name} CASCADE")
    assert not value(db, "SELECT in_force FROM vso.guards WHERE relation = 'requests'::regclass")
    with pytest.raises(psycopg.DatabaseError, match=name) as raised:
        db.execute("INSERT INTO requests VALUES ('1', '2')")
    assert raised.value.diag.message_hint


def test_a_disabled_guard_shows(migrate, db):
    migrate("ALTER TABLE requests DISABLE TRIGGER USER; ALTER TABLE inbox_1 DISABLE TRIGGER USER")
    assert column(db, "SELECT in_force FROM vso.guards") == [False, False]


def test_a_guarded_table_can_be_dropped(server, migrate, db):
    migrate("DROP TABLE inbox, requests")
    assert value(db, "SELECT count(*) FROM vso.guards") == 0
    assert admit(db, "received", refund(3)).failure == "duplicate"
    assert "set aside\tada" not in server.client("pg_dump", db.info.dbname).stdout


def test_a_role_hands_its_contracts_on(migrate, db):
    migrate("CREATE ROLE heir; REASSIGN OWNED BY keeper TO heir; DROP OWNED BY keeper, manager")
    assert column(db, "SELECT DISTINCT owner FROM vso.contracts") == ["heir"]
    assert column(db, "SELECT DISTINCT role FROM vso.grants") == ["agent"]
    with shop.role(db, "heir"):
        assert admit(db, "inherited", refund(20)).ok
    shop.check_history_holds(db)


def test_the_extension_can_be_dropped_and_created_again(migrate, db):
    migrate("DROP EXTENSION vso CASCADE; CREATE EXTENSION vso")
    assert value(db, "SELECT count(*) FROM pg_trigger WHERE tgrelid = 'requests'::regclass") == 0
    with pytest.raises(psycopg.errors.UndefinedObject):
        admit(db, "paid", refund(1))

    # The new contracts get the old ones' ids, and must get nothing else of theirs.
    migrate("SELECT vso.register('amount', '{}'), vso.register('refund', '{}')")
    assert admit(db, "paid", "[]").ok
    assert column(db, "SELECT key FROM vso.audit") == ["paid"]
    with shop.role(db, "agent"), pytest.raises(psycopg.errors.InsufficientPrivilege):
        admit(db, "other", "[]")
