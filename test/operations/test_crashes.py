"""Crashes lose no committed effect and repeat none, and rejections last through maintenance."""

import itertools
import os
import random
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from operations import shop
from operations.servers import column, eventually, value
from under import sized

CRASHES = sized(50, slow=6)
CLIENTS = 3
REQUESTS_PER_LIFE = 200
ORDERS = range(20, 41)


class Load:
    """Clients that retry whatever a crash cut short, and remember what they were told."""

    def __init__(self):
        self.numbers = itertools.count()
        self.sent = []
        self.accepted = []
        self.rejected = []
        self.outcomes = Counter()

    def send(self, db, key, output, by_trigger):
        """Gives the failure, or None once the effect has committed."""
        if by_trigger:
            try:
                shop.insert(db, "guarded_effects", key, output)
            except psycopg.IntegrityError as error:
                return error.diag.message_primary.partition(":")[0]
            return None
        db.execute("BEGIN")
        if (failure := shop.admit(db, key, output).failure) is None:
            shop.insert(db, "effects", key, output)
        db.execute("ROLLBACK" if failure else "COMMIT")
        return failure

    def next_request(self, db, chance):
        if chance.random() < 0.25 and self.sent:
            return chance.choice(self.sent)
        order = chance.choice(ORDERS)
        version = value(db, "SELECT version FROM orders WHERE id = %s", order)
        output = shop.refund(order, version, currency=chance.choice(["USD", "USD", "EUR"]))
        self.sent.append(request := (f"load-{next(self.numbers)}", output))
        return request

    def run(self, db, seed, retry, under_way):
        """Works until the server goes away."""
        chance = random.Random(seed)
        warm_up = chance.randrange(1, 20)
        request, unflushed = retry, []
        try:
            for count in range(REQUESTS_PER_LIFE):
                request = request or self.next_request(db, chance)
                failure = self.send(db, *request, by_trigger=chance.random() < 0.5)
                self.outcomes[failure] += 1
                if failure:
                    unflushed.append(request[0])
                else:
                    self.accepted.append(request[0])
                    self.rejected += unflushed
                    unflushed = []
                request = None
                if count == warm_up:
                    under_way.set()
        except psycopg.OperationalError:
            pass
        finally:
            under_way.set()
        return request


def crash(server, number, backend):
    if number % 2:
        server.stop("immediate").start()
        return
    recoveries = server.log.read_text().count("ready to accept connections")
    os.kill(backend, signal.SIGKILL)
    eventually(lambda: server.log.read_text().count("ready to accept connections") > recoveries)


def test_crashes_under_load(server):
    with server.connect() as db:
        # No constraint would stop a second effect here.
        db.execute("CREATE TABLE effects (id text, customer text, payload jsonb)")
        db.execute("CREATE TABLE guarded_effects () INHERITS (effects)")
        db.execute(
            "SELECT vso.attach('guarded_effects', 'payload', 'refund', key_column => 'id',"
            " context_columns => '{customer}')"
        )

    load, cut_short = Load(), [None] * CLIENTS
    with ThreadPoolExecutor(CLIENTS) as pool:
        for number in range(CRASHES):
            if number == CRASHES // 2:
                server.configure(wal_consistency_checking="all").control("reload")
            under_way = threading.Event()
            connections = [server.connect() for _ in range(CLIENTS)]
            backend = connections[0].info.backend_pid
            clients = [
                pool.submit(load.run, db, number * CLIENTS + i, cut_short[i], under_way)
                for i, db in enumerate(connections)
            ]
            under_way.wait()
            crash(server, number, backend)
            cut_short = [client.result() for client in clients]
            for db in connections:
                db.close()

    assert set(load.outcomes) == {None, "duplicate", "stale_version", "wrong_currency"}
    assert server.log.read_text().count("automatic recovery in progress") == CRASHES
    assert server.log.read_text().count("terminated by signal") == CRASHES // 2
    with server.connect() as db:
        effects = column(db, "SELECT id FROM effects ORDER BY 1")
        assert len(effects) == len(set(effects))
        assert len(load.accepted) == len(set(load.accepted))
        assert set(load.accepted) <= set(effects)
        assert effects == column(db, "SELECT key FROM vso.keys WHERE key ^@ 'load' ORDER BY 1")
        audited = "SELECT key FROM vso.audit WHERE key ^@ 'load' AND ok = %s ORDER BY 1"
        assert effects == column(db, audited, True)
        assert Counter(load.rejected) <= Counter(column(db, audited, False))

        for order in ORDERS:
            spent = column(
                db,
                "SELECT (payload->'order_version')::int FROM effects"
                " WHERE (payload->'order_id')::int = %s ORDER BY 1",
                order,
            )
            version = value(db, "SELECT version FROM orders WHERE id = %s", order)
            assert spent == list(range(1, version))
        shop.check_storage(db)
        shop.check_history_holds(db)


@pytest.mark.parametrize(
    ("ending", "version", "replay"), [("COMMIT", 2, "duplicate"), ("ROLLBACK", 1, None)]
)
def test_a_prepared_admission_waits_through_a_crash(new_server, stocked, ending, version, replay):
    server = new_server().copy(stocked).configure(max_prepared_transactions=1).start()
    with server.connect() as db:
        db.execute("BEGIN")
        assert shop.admit(db, "prepared", shop.refund(20)).ok
        db.execute("PREPARE TRANSACTION 'refund'")
    server.stop("immediate").start()
    with server.connect() as db:
        assert value(db, "SELECT version FROM orders WHERE id = 20") == 1
        db.execute(f"{ending} PREPARED 'refund'")
        assert value(db, "SELECT version FROM orders WHERE id = 20") == version
        assert shop.admit(db, "prepared", shop.refund(20)).failure == replay


def reject_and_roll_back(db):
    """Leaves rejections among acceptances that die, some of them in subtransactions."""
    ids = []
    for n in range(sized(60, slow=4)):
        with db.transaction(force_rollback=True):
            assert shop.admit(db, f"undone-{n}", shop.refund(20)).ok
            with db.transaction(force_rollback=n % 2 == 0):
                ids.append(shop.admit(db, f"undone-{n}-bad", "[]").id)
    return ids


def check_kept(db, ids):
    assert column(db, "SELECT id FROM vso.audit WHERE key ^@ 'undone' ORDER BY at") == ids
    shop.check_storage(db)


def test_rejections_last_through_maintenance(server):
    with server.connect() as db:
        ids = []
        for command in [
            "VACUUM vso_store.audit",
            "VACUUM (FREEZE, DISABLE_PAGE_SKIPPING) vso_store.audit",
            "VACUUM FULL vso_store.audit",
            "CLUSTER vso_store.audit USING audit_at",
            "REINDEX SCHEMA vso_store",
            "REINDEX TABLE CONCURRENTLY vso_store.audit",
        ]:
            ids += reject_and_roll_back(db)
            db.execute(command)
            check_kept(db, ids)


@pytest.mark.parametrize("checked", ["", "all"])
def test_rejections_last_through_recovery(new_server, stocked, checked):
    primary = new_server().copy(stocked).configure(wal_consistency_checking=checked).start()
    standby = new_server().follow(primary).start()
    with primary.connect() as db, standby.connect() as reader:
        ids = []
        # Reading sets hint bits, which then differ between the two servers.
        for command in ["CHECKPOINT", "VACUUM vso_store.audit", "SELECT count(*) FROM vso.audit"]:
            ids += reject_and_roll_back(db)
            reader.execute("SELECT count(*) FROM vso.audit")
            db.execute(command)
    standby.catch_up_with(primary)
    primary.stop("immediate").start()
    standby.control("promote")
    for server in primary, standby:
        with server.connect() as db:
            check_kept(db, ids)
