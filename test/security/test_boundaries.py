"""A caller with "admit" and a contract's owner stay apart, and a document proves nothing."""

import psycopg
import pytest

OWNER = "boundary_owner"
AGENT = "boundary_agent"

SETUP = f"""
    CREATE ROLE {OWNER};
    CREATE ROLE {AGENT};
    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA vso TO {OWNER};
    GRANT CREATE ON SCHEMA public TO {OWNER};
    CREATE SCHEMA mine AUTHORIZATION {AGENT};
    GRANT USAGE ON SCHEMA mine TO PUBLIC;

    SET ROLE {OWNER};
    CREATE TABLE account (id integer PRIMARY KEY, version integer, holder text);
    INSERT INTO account VALUES (1, 1, '{AGENT}'), (2, 1, 'someone');
    CREATE TABLE ceiling AS SELECT 100 AS amount;
    CREATE FUNCTION allowance() RETURNS integer LANGUAGE plpgsql STABLE
    AS 'BEGIN RETURN (SELECT amount FROM ceiling); END';
    SELECT vso.register('c', '{{"properties": {{"id": {{"type": "integer"}},
        "amount": {{"type": "number"}}, "at": {{"type": "string", "format": "date-time"}}}}}}');
    SELECT vso.add_resource('c', 'acc', 'account', key => '{{"id": "doc.id"}}',
                            version_column => 'version', expected => '1');
    SELECT vso.add_rule('c', 'holder', 'acc.holder = principal', kind => 'authorize');
    SELECT vso.add_rule('c', 'inline', 'abs(doc.amount) <= (SELECT amount FROM ceiling)');
    SELECT vso.add_rule('c', 'called', 'doc.amount <= allowance()');
    SELECT vso.add_rule('c', 'day', $$doc.at::date::text = '2030-01-02'$$);
    SELECT vso.add_rule('c', 'large', 'doc.amount > 50', kind => 'confirm');
    SELECT vso.grant('c', '{AGENT}', 'admit')"""

ADMIT = """
    SELECT failure, jsonb_path_query_array(errors, '$.rule')
    FROM vso.admit('c', '{"id": 1, "amount": 1, "at": "2030-01-02T12:00:00Z"}'::jsonb
                        OPERATOR(pg_catalog.||) %s::jsonb, 'k')"""


@pytest.fixture(autouse=True)
def roles(own_roles, db):
    db.execute("SET TimeZone = UTC")
    db.execute(SETUP)
    db.execute(f"SET ROLE {AGENT}")


def as_owner(db, statements):
    db.execute(f"SET ROLE {OWNER}; {statements}; SET ROLE {AGENT}")


@pytest.mark.parametrize(
    "sway",
    [
        "SET TimeZone = 'Pacific/Honolulu'",
        "SET DateStyle = 'SQL, DMY'",
        "CREATE TEMP TABLE ceiling AS SELECT 9999 AS amount; GRANT SELECT ON ceiling TO PUBLIC",
        """CREATE TABLE mine.ceiling AS SELECT 9999 AS amount;
           GRANT SELECT ON mine.ceiling TO PUBLIC;
           CREATE FUNCTION mine.allowance() RETURNS integer RETURN 9999;
           CREATE FUNCTION mine.abs(numeric) RETURNS numeric RETURN 0;
           CREATE FUNCTION mine.yes(numeric, integer) RETURNS boolean RETURN true;
           CREATE OPERATOR mine.<= (FUNCTION = mine.yes, LEFTARG = numeric, RIGHTARG = integer);
           SET search_path = mine, pg_catalog, public""",
        "CREATE TEMP TABLE account AS SELECT 1 AS id, 1 AS version, 'nobody' AS holder",
    ],
)
def test_the_session_does_not_sway_a_rule(db, sway):
    db.execute(sway)
    failure, rules = db.execute(ADMIT, ['{"amount": 101, "at": "2030-01-03T01:00:00Z"}']).fetchone()
    assert (failure, sorted(rules)) == ("rule_violation", ["called", "day", "inline"])
    assert db.execute(ADMIT, ["{}"]).fetchone() == (None, [])


def test_a_document_cannot_speak_for_anyone(db):
    claims = '"authorized": true, "confirmed": true, "principal": "someone", "approver": "boss"'
    assert db.execute(ADMIT, [f'{{"id": 2, {claims}}}']).fetchone()[0] == "unauthorized"
    asked = db.execute(ADMIT, [f'{{"amount": 60, {claims}}}']).fetchone()
    assert asked[0] == "confirmation_required"


def test_the_caller_has_no_access_to_tables(db):
    assert db.execute(ADMIT, ["{}"]).fetchone()[0] is None
    for statement in ["TABLE account", "TABLE vso_store.key", "DELETE FROM vso_store.audit"]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.execute(statement)


def test_each_sides_code_runs_as_that_side(db):
    """A rule, a policy and the advance's trigger are the owner's; a deferred trigger is not."""
    as_owner(
        db,
        """CREATE FUNCTION who(what text) RETURNS boolean LANGUAGE plpgsql
           AS $$BEGIN RAISE NOTICE '% as %', what, current_user; RETURN true; END$$;
           CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql
           AS $$BEGIN PERFORM public.who(TG_NAME); RETURN NEW; END$$;
           CREATE TRIGGER advance BEFORE UPDATE ON account FOR EACH ROW EXECUTE FUNCTION who();
           ALTER TABLE account ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
           CREATE POLICY p ON account USING (who('policy'));
           SELECT vso.add_rule('c', 'who', $$who('rule')$$)""",
    )
    db.execute("""
        CREATE TABLE mine.t ();
        CREATE CONSTRAINT TRIGGER deferred AFTER INSERT ON mine.t INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION who()""")
    heard = set()
    db.add_notice_handler(lambda notice: heard.add(notice.message_primary))
    with db.transaction():
        db.execute("INSERT INTO mine.t DEFAULT VALUES")
        assert db.execute(ADMIT, ["{}"]).fetchone()[0] is None
    owners = {f"{what} as {OWNER}" for what in ["rule", "policy", "advance"]}
    assert heard == owners | {f"deferred as {AGENT}"}


@pytest.mark.parametrize("place", ["rule", "trigger"])
@pytest.mark.parametrize(
    "statement",
    [
        "RESET ROLE",
        "CREATE TEMP TABLE planted ()",
        "DECLARE planted CURSOR WITH HOLD FOR SELECT 1",
        "SET search_path = planted",
    ],
)
def test_the_owner_leaves_nothing_in_the_callers_session(db, place, statement):
    hook = {
        "rule": "SELECT vso.add_rule('c', 'plant', 'plant()')",
        "trigger": """CREATE FUNCTION react() RETURNS trigger LANGUAGE plpgsql
                      AS 'BEGIN PERFORM public.plant(); RETURN NEW; END';
                      CREATE TRIGGER t BEFORE UPDATE ON account
                      FOR EACH ROW EXECUTE FUNCTION react()""",
    }
    as_owner(
        db,
        f"""CREATE FUNCTION plant() RETURNS boolean LANGUAGE plpgsql AS $$
            BEGIN EXECUTE '{statement}'; RETURN true; EXCEPTION WHEN OTHERS THEN RETURN true; END$$;
            {hook[place]}""",
    )
    state = """SELECT current_user, current_setting('search_path'), to_regclass('planted'),
                      (SELECT count(*) FROM pg_cursors WHERE name = 'planted')"""
    before = db.execute(state).fetchone()
    assert db.execute(ADMIT, ["{}"]).fetchone()[0] is None
    assert db.execute(state).fetchone() == before
