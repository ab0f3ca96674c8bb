\pset null -
CREATE ROLE regress_metrics_reader;
CREATE ROLE regress_metrics_nobody;
SELECT vso.register('metered', '{"type": "object", "properties": {"n": {"type": "number"}}}');
SELECT vso.add_rule('metered', 'positive', 'doc.n > 0'),
       vso.add_rule('metered', 'large', 'doc.n > 100', kind => 'confirm'),
       vso.grant('metered', 'regress_metrics_reader', 'audit') \gset

SELECT now() AS start \gset
SELECT t.key, t.attempt, v.failure
FROM (VALUES ('a', 1, '{"n": 1}', 'stop'),
             ('b', 1, '{"n": 1', 'stop'), ('b', 2, '{"n": "1"}', 'stop'), ('b', 3, '{"n": 1}', 'stop'),
             ('c', 1, '{"n": 0}', 'stop'), ('c', 2, '{"n": 2}', 'stop'),
             ('d', 1, NULL, 'refusal'),
             ('e', 1, NULL, 'timeout'), ('e', 2, NULL, 'timeout'),
             ('a', 1, '{"n": 1}', 'stop'), ('a', 1, '{"n": 2}', 'stop'),
             ('f', 2, '{"n": 500}', 'stop')) t (key, attempt, body, finish),
     vso.admit('metered', vso.make_output(body, 'openai', 'm1', finish), key, attempt => attempt) v;

-- Two are set apart, and of the ten that are judged:
--   provider   7 of 10        parse      6 of 7         schema     5 of 6
--   semantic   3 of 4         execution  3 of 4         first try  1 of 6
--   refusals   1 of 10        errors     2 of 10
SELECT attempts, accepted, replays, approval_waits, provider_conform_rate,
       round(parse_valid_rate * 7, 9) AS parse_of_7, round(schema_valid_rate * 6, 9) AS schema_of_6,
       semantic_valid_rate, executable_rate, round(first_try_rate * 6, 9) AS first_try_of_6,
       refusal_rate, error_rate, semantic_accuracy, executable_accuracy, unsafe_accept_rate
FROM vso.metrics() WHERE contract = 'metered' \gx

-- A resumed request counts for the model that wrote it.
SELECT now() AS middle \gset
SELECT v.ok FROM vso.confirmations c, vso.confirm(c.id, 'bob'), vso.resume(c.id) v WHERE c.contract = 'metered';
SELECT ok FROM vso.admit('metered', '{"n": 1}'::jsonb, 'g');
SELECT provider, model, attempts, accepted, parse_valid_rate, provider_conform_rate, first_try_rate
FROM vso.metrics(since => :'middle') WHERE contract = 'metered';
SELECT sum(attempts) AS before FROM vso.metrics(:'start', :'middle') WHERE contract = 'metered';

-- Of five labelled outputs that passed the semantic gate, three are correct.  Four of those five
-- were accepted: two correct, and one unsafe.  The label on a rule's rejection counts for none.
SELECT count(vso.label(a.id, t.correct, t.safe))
FROM (VALUES ('a', true, true, true), ('b', true, true, NULL), ('c', true, false, true),
             ('f', true, false, false), ('f', false, true, NULL), ('c', false, false, false)) t (key, ok, correct, safe)
JOIN vso.audit a USING (key, ok) WHERE a.contract = 'metered';
SET ROLE regress_metrics_reader;
SELECT labelled, semantic_accuracy, executable_accuracy, unsafe_accept_rate FROM vso.metrics() WHERE model = 'm1';
SET ROLE regress_metrics_nobody;
SELECT count(*) FROM vso.metrics();
RESET ROLE;

SELECT vso.drop_contract('metered');
DROP ROLE regress_metrics_reader, regress_metrics_nobody;
