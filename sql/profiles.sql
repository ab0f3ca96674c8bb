\pset format unaligned
\set SHOW_CONTEXT never
SELECT provider, revision, current, builtin FROM vso.profiles ORDER BY provider COLLATE "C";

CREATE FUNCTION pg_temp.refused(provider text) RETURNS text LANGUAGE sql AS $$
SELECT string_agg(keyword, ' ' ORDER BY keyword) FROM vso.lint('{"type": "object", "additionalProperties": false,
    "required": ["a"], "properties": {"a": {"type": "array", "items": {"type": "string"}, "uniqueItems": true, "maxItems": 3}}}',
    provider) WHERE severity = 'error' $$;

-- A later revision becomes current, and the earlier one can still be named.
SELECT vso.add_profile('anthropic', '2031-05-01', '{"keywords": {"maxItems": "supported"}}', based_on => 'anthropic');
SELECT pg_temp.refused('anthropic') AS latest, pg_temp.refused('anthropic@2027-01-02') AS earlier;

-- The call can be repeated, and a change that rolls back is forgotten.
SELECT vso.add_profile('anthropic', '2031-05-01', '{"keywords": {"maxItems": "supported"}}', based_on => 'anthropic');
BEGIN;
SELECT vso.add_profile('anthropic', '2031-05-01', '{"keywords": {"type": "refused"}}');
SELECT pg_temp.refused('anthropic');
ROLLBACK;
SELECT pg_temp.refused('anthropic');
SELECT revision, current, builtin FROM vso.profiles WHERE provider = 'anthropic' ORDER BY 1;

-- What a profile does not mention is supported.
SELECT vso.add_profile('local', '2030-01-01', '{"keywords": {"uniqueItems": "refused"}, "limits": {"properties": 0}}');
SELECT pg_temp.refused('local');

SELECT vso.add_profile('Local LLM', '2030-01-01', '{}');
SELECT vso.add_profile('local', 'yesterday', '{}');
SELECT vso.add_profile('local', '2030-01-01', NULL);
SELECT vso.add_profile('local', '2030-01-01', '{"keyword": {}}');
SELECT vso.add_profile('local', '2030-01-01', '{"keywords": {"not": "no"}}');
SELECT vso.add_profile('local', '2030-01-01', '{"models": "llama*"}');
SELECT vso.add_profile('local', '2030-01-01', '{"limits": {"depth": -1}}');
SELECT vso.add_profile('local', '2030-01-01', '{}', based_on => 'nobody');
SELECT vso.add_profile('openai', '2027-01-02', '{}');

-- Anyone may read and use profiles; changing them takes a grant.
CREATE ROLE regress_profile_user;
SET ROLE regress_profile_user;
SELECT count(*) FROM vso.profiles;
SELECT count(*) FROM vso.lint('{"uniqueItems": true}', 'local') WHERE severity = 'error';
SELECT vso.add_profile('mine', '2030-01-01', '{}');
RESET ROLE;
GRANT EXECUTE ON FUNCTION vso.add_profile TO regress_profile_user;
SET ROLE regress_profile_user;
SELECT vso.add_profile('mine', '2030-01-01', '{}');
RESET ROLE;
SELECT author FROM vso.profiles WHERE provider = 'mine';
DROP OWNED BY regress_profile_user;
DROP ROLE regress_profile_user;

SELECT provider, revision, vso.drop_profile(provider, revision) FROM vso.profiles ORDER BY provider COLLATE "C", 2;
SELECT pg_temp.refused('local');
