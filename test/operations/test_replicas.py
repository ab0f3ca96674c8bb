"""vso on standbys, after a failover, behind PgBouncer, on subscribers and on shards."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from operations import shop
from operations.servers import AS_SERVER, FOLDER, column, eventually, ports, value
from operations.shop import admit, insert, refund, validate


@pytest.fixture
def standby(new_server, server):
    return new_server().follow(server).start()


def test_a_standby_validates_and_shows_the_views(server, standby):
    with server.connect() as primary, standby.connect() as db:
        with pytest.raises(psycopg.errors.CheckViolation):
            insert(primary, "requests", "rejected", refund(20, currency="EUR"))
        standby.catch_up_with(server)
        assert shop.contents(db) == shop.contents(primary)
        assert value(db, "SELECT count(*) FROM vso.audit WHERE key = 'rejected'") == 1

        assert validate(db, refund(20)).next == "admit"
        assert validate(db, refund(20, currency="EUR")).failure == "wrong_currency"
        assert validate(db, refund(99)).failure == "unauthorized"
        for output in refund(20), "{":
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                admit(db, "on a standby", output)


def test_a_standby_follows_changes_to_a_contract(server, standby):
    with server.connect() as primary, standby.connect(user="agent") as db:
        assert validate(db, refund(20)).ok
        primary.execute("SELECT vso.add_rule('refund', 'least', 'doc.amount > 10')")
        standby.catch_up_with(server)
        assert validate(db, refund(20)).failure == "rule_violation"

        primary.execute("SELECT vso.revoke('refund', 'agent', 'admit')")
        standby.catch_up_with(server)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            validate(db, refund(20))


def test_a_failover_keeps_keys_and_approvals(server, standby):
    with server.connect() as primary, standby.connect() as db:
        assert validate(db, refund(20)).ok
        assert admit(primary, "streamed", refund(20)).ok
        with shop.role(primary, "agent"):
            request = admit(primary, "streamed approval", refund(21, amount=600)).confirmation
        with shop.role(primary, "manager"):
            primary.execute("SELECT vso.confirm(%s)", (request,))
        primary.execute("BEGIN")
        assert admit(primary, "uncommitted", refund(22)).ok
        standby.catch_up_with(server)
        server.stop("immediate")
        primary.close()
        standby.control("promote")

        assert admit(db, "streamed", refund(20)).failure == "duplicate"
        assert admit(db, "uncommitted", refund(22)).ok
        assert shop.verdict(db, "resume(%s)", request).ok
        shop.check_history_holds(db)
        shop.check_grants_hold(db)
        shop.check_storage(db)


def test_a_standby_that_lags_loses_a_key_only_with_its_effect(server, standby):
    standby.stop()
    with server.connect() as primary:
        insert(primary, "requests", "lost", refund(20))
    server.stop("immediate")
    standby.start().control("promote")
    with standby.connect() as db:
        assert value(db, "SELECT count(*) FROM requests WHERE id = 'lost'") == 0
        assert value(db, "SELECT count(*) FROM vso.audit WHERE key = 'lost'") == 0
        insert(db, "requests", "lost", refund(20))


@pytest.fixture
def pooled(server):
    """Opens connections that take turns on two backends, a transaction at a time."""
    port = next(ports)
    settings = FOLDER / f"pgbouncer-{port}.ini"
    settings.write_text(
        f"[databases]\npostgres = {server.conninfo}\n"
        f"[pgbouncer]\nunix_socket_dir = {FOLDER}\nlisten_port = {port}\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    settings.chmod(0o644)

    def connect():
        return server.connect(port=port, prepare_threshold=None)

    with subprocess.Popen(["/usr/sbin/pgbouncer", "-q", settings], **AS_SERVER) as pgbouncer:
        try:
            eventually(connect).close()
            yield connect
        finally:
            pgbouncer.kill()


def test_pgbouncer_in_transaction_mode(pooled):
    def client(_):
        accepted, backends = [], set()
        with pooled() as db:
            for order in range(20, 41):
                with db.transaction():
                    db.execute("SET LOCAL ROLE agent")
                    backends.add(value(db, "SELECT pg_backend_pid()"))
                    result = admit(db, f"pooled-{order}", refund(order))
                assert result.failure in (None, "duplicate")
                accepted += [order] * result.ok

                # Nothing of one client's grant or rejection stays behind for the next.
                with pytest.raises(psycopg.errors.InsufficientPrivilege), db.transaction():
                    db.execute("SET LOCAL ROLE manager")
                    admit(db, "not granted", refund(order))
        return accepted, backends

    with ThreadPoolExecutor(6) as pool:
        accepted, backends = zip(*pool.map(client, range(6)), strict=True)
    assert sorted(sum(accepted, [])) == list(range(20, 41))
    assert len(set().union(*backends)) == 2
    with pooled() as db:
        assert column(db, "SELECT DISTINCT version FROM orders WHERE id >= 20") == [2]
        shop.check_history_holds(db)


@pytest.fixture
def publisher(new_server, stocked):
    return new_server().copy(stocked).configure(wal_level="logical").start()


def subscribe(db, publisher, tables, copy_data):
    with publisher.connect() as source:
        source.execute(f"CREATE PUBLICATION shop FOR {tables}")
    db.execute(
        f"CREATE SUBSCRIPTION shop CONNECTION '{publisher.conninfo}' PUBLICATION shop"
        f" WITH (copy_data = {copy_data})"
    )


def wait_for_request(db, key):
    eventually(lambda: value(db, "SELECT count(*) FROM requests WHERE id = %s", key))


def test_a_subscriber_gets_only_admitted_rows(publisher, new_server, blank):
    subscriber = new_server().copy(blank).start()
    with publisher.connect() as source, subscriber.connect() as db:
        db.execute("CREATE TABLE requests (id text PRIMARY KEY, customer text, payload jsonb)")
        subscribe(db, publisher, "TABLE requests", copy_data=True)
        with pytest.raises(psycopg.errors.CheckViolation):
            insert(source, "requests", "rejected", refund(20, currency="EUR"))
        insert(source, "requests", "published", refund(20))
        wait_for_request(db, "published")
        assert column(db, "SELECT id FROM requests ORDER BY 1") == ["inserted", "published"]


def test_a_subscriber_to_all_tables_can_take_over(publisher, server):
    with publisher.connect() as source, server.connect() as db:
        subscribe(db, publisher, "ALL TABLES", copy_data=False)
        with pytest.raises(psycopg.errors.CheckViolation):
            insert(source, "requests", "rolled back too", refund(20, currency="EUR"))
        assert admit(source, "committed", "{").failure == "malformed_json"
        source.execute("SELECT vso.prune('letter', audit_before => now(), keys_before => now())")
        insert(source, "requests", "published", refund(20))
        wait_for_request(db, "published")

        # The subscriber's own guard did not run again, and logical decoding omits a rollback.
        audited = "SELECT key FROM vso.audit WHERE key ~ 'too|committed|published' ORDER BY at"
        assert column(db, audited) == ["committed", "published"]
        assert value(db, "SELECT version FROM orders WHERE id = 20") == 2

        db.execute("DROP SUBSCRIPTION shop")
        db.execute("SELECT setval('vso_store.change_id_seq', max(id)) FROM vso_store.change")
        assert admit(db, "published", refund(20)).failure == "duplicate"
        shop.check_history_holds(db)


def test_an_always_enabled_guard_judges_replicated_rows(publisher, server):
    with publisher.connect() as source, server.connect() as db:
        source.execute("SELECT vso.detach('requests', 'payload')")
        db.execute("SELECT vso.detach('requests', 'payload')")
        db.execute(
            "SELECT vso.attach('requests', 'payload', 'refund', mode => 'quarantine',"
            " key_column => 'id', context_columns => '{customer}')"
        )
        for name in column(
            db, "SELECT tgname FROM pg_trigger WHERE tgrelid = 'requests'::regclass"
        ):
            db.execute(f'ALTER TABLE requests ENABLE ALWAYS TRIGGER "{name}"')
        subscribe(db, publisher, "TABLE requests", copy_data=False)
        insert(source, "requests", "bad", refund(20, currency="EUR"))
        insert(source, "requests", "good", refund(20))
        wait_for_request(db, "good")
        assert value(db, "SELECT failure FROM vso.quarantine WHERE key = 'bad'") == "wrong_currency"
        assert value(db, "SELECT version FROM orders WHERE id = 20") == 2


def test_shards_guard_their_own_rows(new_server, stocked, blank):
    shards = [new_server().copy(stocked).start() for _ in range(2)]
    coordinator = new_server().copy(blank).start()
    with coordinator.connect() as db, shards[0].connect() as low, shards[1].connect() as high:
        db.execute("CREATE EXTENSION postgres_fdw")
        db.execute(
            "CREATE TABLE requests (id text, customer text, payload jsonb) PARTITION BY RANGE (id)"
        )
        for n, bounds in enumerate(["(MINVALUE) TO ('m')", "('m') TO (MAXVALUE)"]):
            db.execute(
                f"CREATE SERVER shard_{n} FOREIGN DATA WRAPPER postgres_fdw OPTIONS"
                f" (host '{FOLDER}', port '{shards[n].port}', dbname 'postgres', batch_size '10');"
                f"CREATE USER MAPPING FOR postgres SERVER shard_{n} OPTIONS (user 'agent');"
                f"CREATE FOREIGN TABLE requests_{n} PARTITION OF requests FOR VALUES FROM {bounds}"
                f" SERVER shard_{n} OPTIONS (table_name 'requests')"
            )
        both = "INSERT INTO requests VALUES (%s, 'ada', %s), (%s, 'ada', %s)"
        db.execute(both, ("a1", refund(20), "z1", refund(21)))
        with pytest.raises(psycopg.errors.UniqueViolation, match="^duplicate:"):
            insert(db, "requests", "z1", refund(21))
        with pytest.raises(psycopg.errors.CheckViolation, match="^wrong_currency"):
            db.execute(both, ("a2", refund(22), "z2", refund(23, currency="EUR")))

        audited = "SELECT key, failure FROM vso.audit WHERE key ~ '^[az][0-9]' ORDER BY at"
        assert low.execute(audited).fetchall() == [("a1", None)]
        assert high.execute(audited).fetchall() == [
            ("z1", None),
            ("z1", "duplicate"),
            ("z2", "wrong_currency"),
        ]
        assert column(low, "SELECT id FROM orders WHERE id >= 20 AND version = 2") == [20]
        assert column(high, "SELECT id FROM orders WHERE id >= 20 AND version = 2") == [21]

        # The rollback freed the other shard's key, and a key is known to one shard only.
        insert(db, "requests", "a2", refund(22))
        assert admit(high, "a2", refund(22)).ok
