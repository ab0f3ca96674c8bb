# Two deploys at once: the second waits, and then acts on what the first left.

setup
{
    CREATE FUNCTION deploy(contract text, maximum integer, asserted integer DEFAULT NULL) RETURNS integer
    RETURN vso.register(contract, json_build_object('type', 'integer', 'maximum', maximum),
                        version => asserted, activate => true);
    SELECT deploy('deployed', 10);
}

teardown
{
    DROP FUNCTION deploy;
    DO 'BEGIN PERFORM vso.drop_contract(contract) FROM vso.contracts WHERE contract IN (''deployed'', ''fresh''); END';
}

session a
setup           { BEGIN; }
step a_create   { SELECT deploy('fresh', 10); }
step a_widen    { SELECT deploy('deployed', 30); }
step a_stage    { SELECT vso.register('deployed', 'true', allow => 'meaning'); COMMIT; BEGIN; }
step a_activate { SELECT vso.activate('deployed', 2); }
step a_rule     { SELECT vso.add_rule('deployed', 'positive', 'doc::numeric > 0'); }
step a_grant    { SELECT vso.grant('deployed', 'public', 'validate'); }
step a_drop     { SELECT vso.drop_contract('deployed'); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM vso.versions WHERE contract = 'deployed'; }
step b_end      { ROLLBACK; }
step b_create   { SELECT deploy('fresh', 10); }
step b_same     { SELECT deploy('deployed', 30); }
step b_wider    { SELECT deploy('deployed', 40); }
step b_asserted { SELECT deploy('deployed', 40, 2); }
step b_narrower { SELECT deploy('deployed', 20); }
step b_retire   { SELECT vso.retire('deployed', 2); }
step b_rule     { SELECT vso.add_rule('deployed', 'positive', 'doc::numeric > 0'); }
step b_grant    { SELECT vso.grant('deployed', 'public', 'validate'); }
step b_validate { SELECT version, failure FROM vso.validate('deployed', '20'); }
step b_versions { SELECT contract, version, active, schema->'maximum' AS maximum
                  FROM vso.versions WHERE contract IN ('deployed', 'fresh') ORDER BY 1, 2; }

# The same script twice gives one contract, version, rule and grant.
permutation a_create b_create a_commit b_versions
permutation a_create b_create a_rollback b_versions
permutation a_widen b_same a_commit b_versions
permutation a_rule b_rule a_commit
permutation a_grant b_grant a_commit

# Different scripts: the second is numbered, and checked, after the first.
permutation a_widen b_wider a_commit b_versions
permutation a_widen b_asserted a_commit
permutation a_widen b_narrower a_commit
permutation a_widen b_narrower a_rollback b_versions
permutation a_stage a_activate b_retire a_commit
permutation a_drop b_same a_commit b_versions

# A snapshot too old to see the other deploy cannot act on it.
permutation b_snapshot a_widen a_commit b_narrower b_end

# Callers never wait for a deploy, and follow it from its commit, even in an older snapshot.
permutation b_snapshot b_validate a_widen b_validate a_commit b_validate b_end
permutation b_validate a_widen b_validate a_rollback b_validate
permutation b_validate a_drop b_validate a_commit b_validate
