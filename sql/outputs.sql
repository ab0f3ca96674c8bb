\pset null (null)
CREATE FUNCTION pg_temp.show(response text)
RETURNS TABLE (item integer, status text, tool text, call_id text, body text) LANGUAGE sql
AS 'SELECT item, status, tool, call_id, body FROM vso.outputs(response)';

-- One small response of each API, with a place for its stop value.
CREATE TEMP TABLE envelope (api, template, stops) AS VALUES
('chat', '{"object": "chat.completion", "id": "r1", "model": "m", "choices": [{"finish_reason": %s, "message": {"content": "[1]"}}]}',
 'stop tool_calls function_call length content_filter error abort repetition model_length insufficient_system_resource'),
('responses', '{"object": "response", "id": "r2", "model": "m", "error": null, "status": %s, "output": [{"type": "message", "content": [{"type": "output_text", "text": "[1]"}]}]}',
 'completed incomplete failed queued in_progress cancelled'),
('responses reason', '{"object": "response", "status": "incomplete", "incomplete_details": {"reason": %s}, "output": []}',
 'max_output_tokens max_messages content_filter steered reasoning_deadline_exceeded'),
('anthropic', '{"type": "message", "id": "r3", "model": "m", "stop_reason": %s, "content": [{"type": "text", "text": "[1]"}]}',
 'end_turn tool_use stop_sequence max_tokens model_context_window_exceeded refusal schema_enforcement_failed pause_turn compaction server_timeout'),
('gemini', '{"responseId": "r4", "modelVersion": "m", "candidates": [{"finishReason": %s, "content": {"parts": [{"text": "[1]"}]}}]}',
 'STOP MAX_TOKENS CONTINUATION SAFETY BLOCKLIST PROHIBITED_CONTENT SPII MODEL_ARMOR ESCALATION IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT RECITATION IMAGE_RECITATION LANGUAGE MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE UNEXPECTED_TOOL_CALL MISSING_THOUGHT_SIGNATURE PUP_LIMITED_DISABLED OTHER IMAGE_OTHER TOO_MANY_TOOL_CALLS FINISH_REASON_UNSPECIFIED NO_IMAGE'),
('gemini prompt', '{"prompt_feedback": {"block_reason": %s}, "candidates": null}',
 'SAFETY OTHER BLOCKLIST PROHIBITED_CONTENT IMAGE_SAFETY MODEL_ARMOR JAILBREAK BLOCKED_REASON_UNSPECIFIED'),
('interactions', '{"object": "interaction", "id": "r5", "model": "m", "status": %s, "steps": [{"type": "model_output", "content": [{"type": "text", "text": "[1]"}]}]}',
 'completed requires_action incomplete budget_exceeded requires_continuation queued in_progress idle cancelled failed'),
('bedrock', '{"stopReason": %s, "output": {"message": {"content": [{"text": "[1]"}]}}}',
 'end_turn tool_use stop_sequence max_tokens model_context_window_exceeded guardrail_intervened content_filtered malformed_model_output malformed_tool_use'),
('error', '{"error": {"message": "no", "code": %s}}',
 'content_filter bio_policy misalignment_policy_violation image_content_policy_violation vector_store_timeout batch_expired timeout_error DEADLINE_EXCEEDED server_error'),
('anthropic batch', '{"custom_id": "k", "result": {"type": %s}}', 'errored expired canceled');

-- Every stop value, and one that is unknown, a number and null.  Text and jsonb agree.
\pset format unaligned
SELECT e.api, o.status, string_agg(stop::text, ' ' ORDER BY n) AS stops,
       bool_and(o IS NOT DISTINCT FROM j) AS as_jsonb
FROM envelope e,
     jsonb_array_elements(to_jsonb(string_to_array(stops, ' ')) || '["new", 7, null]') WITH ORDINALITY s (stop, n),
     vso.outputs(format(template, stop)) o, vso.outputs(format(template, stop)::jsonb) j
GROUP BY 1, 2 ORDER BY e.api COLLATE "C", min(n);
\pset format aligned

SELECT o.* FROM envelope, vso.outputs(format(template, to_json(split_part(stops, ' ', 1)))::json) o
WHERE status = 'ok';

-- Each choice has its own status, calls hide the prose beside them, and a failed turn is one row.
SELECT * FROM pg_temp.show('{"object": "chat.completion", "choices": [
  {"finish_reason": "tool_calls", "message": {"content": "Sure.", "tool_calls": [
    {"id": "c1", "function": {"name": "a", "arguments": "{\"n\": 1}"}},
    {"id": "c2", "type": "custom", "custom": {"name": "b", "input": "free text"}},
    {"id": "c3", "function": {"name": "c", "arguments": {"n": 3}}}]}},
  {"finish_reason": "length", "message": {"tool_calls": [
    {"id": "c4", "function": {"name": "a", "arguments": "{}"}},
    {"id": "c5", "function": {"name": "a", "arguments": "{\"n"}}]}},
  {"finish_reason": "stop", "message": {"content": null, "refusal": "No."}},
  {"finish_reason": "stop", "message": {"content": ""}},
  {"finish_reason": "stop", "message": {"content": [{"type": "thinking"}, {"type": "text", "text": "[2]"}]}},
  {"finish_reason": "stop", "message": {"tool_calls": [{"function": {"arguments": "{}"}}]}},
  {"finish_reason": "stop", "error": {"message": "Upstream."}, "message": {"content": "[3]"}}]}');

SELECT * FROM pg_temp.show('{"object": "response", "status": "completed", "output": [
  {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}');
SELECT * FROM pg_temp.show('{"object": "response", "status": "completed", "output": [
  {"type": "function_call", "status": "incomplete", "call_id": "c", "name": "a", "arguments": "{}"}]}');
SELECT * FROM pg_temp.show('{"type": "message", "stop_reason": "end_turn", "content": [
  {"type": "text", "text": "I will search."}, {"type": "server_tool_use", "input": {}},
  {"type": "web_search_tool_result"}, {"type": "text", "text": "[1,"}, {"type": "text", "text": "2]"}]}');
SELECT * FROM pg_temp.show('{"candidates": [{"finishReason": "STOP", "content": {"parts": [{"functionCall": {"name": "a"}}]}}]}');

-- A body is the model's own text, and it is the parse gate that judges it.
SELECT o.status, left(o.body, 40) AS body, p.failure
FROM unnest(ARRAY['{"b": 9007199254740993.10, "a": 1E2}', '{"a": 1, "a": 2}', '{"a": "\u0000"}',
                  '{"a": 1e999999}', repeat('[', 100000) || repeat(']', 100000)]) input,
     vso.outputs(format('{"type": "message", "stop_reason": "tool_use", "content": [
         {"type": "thinking", "thinking": "\u0000 \ud800"}, {"type": "tool_use", "name": "a", "input": %s}]}', input)) o,
     vso.parse(o.body) p;
SELECT o.status, o.body, p.failure
FROM unnest(ARRAY['\"\u00e9\ud83d\ude00\"', '\"a\u0000\ud83d\ude00\"', '\"\ud800\"', '\"\\\u0000\"']) content,
     vso.outputs(format('{"choices": [{"finish_reason": "stop", "message": {"content": "%s"}}]}', content)) o,
     vso.parse(o.body) p;
SELECT status, length(body) < 300000 AS short FROM vso.outputs(format('{"type": "message", "stop_reason": "tool_use", "content": [
    {"type": "tool_use", "name": "a", "input": [%s0]}]}', repeat('1e100000, ', 20000))::jsonb);

-- Whatever is not a whole response of a known shape gives one row, and it is not ok.
SELECT response, status FROM unnest(ARRAY[
    NULL, '', 'Bad Gateway', '[]', '{}', '{"amount": 1}', '{"message": "Throttled."}',
    '{"object": "chat.completion", "choices": null}',
    '{"object": "chat.completion", "choices": []}',
    '{"object": "chat.completion.chunk", "choices": [{"finish_reason": "stop", "delta": {"content": "1"}}]}',
    '{"choices": [{"message": {"content": 1}}]}',
    '{"choices": [{"message": {"content": "1"}}], "error": "failed"}',
    '{"choices": [{"message": {"content": "1"}}]} {}',
    '{"choices": [{"message": {"content": "1"}}], "usage": [1,]}',
    '{"choices": [{"finish_reason": "length", "finish_reason": "stop", "message": {"content": "1"}}]}',
    '{"type": "message", "stop_reason": "end_turn", "incomplete_content": [{}], "content": []}']) response,
    vso.outputs(response);

-- No prefix of a response is ok.
SELECT count(*) > 1000 AS many, count(*) FILTER (WHERE status <> 'provider_error') AS others
FROM envelope, format(template, to_json(split_part(stops, ' ', 1))) response,
     generate_series(0, length(response) - 1) n, vso.outputs(left(response, n));

-- A batch line keeps its key, whatever else is wrong with it.
SELECT api, custom_id, status FROM unnest(ARRAY[
    E'\uFEFF{"custom_id": "a", "response": {"status_code": 200, "body": {"choices": [{"message": {"content": "1"}}]}}}\r\n',
    '{"custom_id": "b", "response": {"status_code": 500, "body": {"choices": [{"message": {"content": "1"}}]}}}',
    '{"custom_id": "c", "response": {"status_code": 200, "body": {"cho',
    '{"response": {"body": {"custom_id": "inner", "x": NaN, "y": "\q}"}}, "custom_id": "d"}',
    '{"custom_id": "e"}',
    '{"custom_id": "f", "result": {"type": "succeeded", "message": {"type": "message", "stop_reason": "end_turn", "content": [{"type": "text", "text": "1"}]}}}',
    '{"custom_id": "g", "result": {"type": "errored", "error": {"type": "error", "error": {"type": "timeout_error"}}}}',
    '{"key": "h", "status": {"code": 3, "message": "Invalid."}}',
    '{"key": 9, "response": {"candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": "1"}]}}]}}',
    '{"metadata": {"key": "j", "n": "1"}, "error": {"code": 3}}',
    '{"key": "k", "response": ',
    '{"custom_id": "l", "response": {"body": {"choices": [' || repeat('0,', 1000000) || '0]}}}']) line,
    vso.outputs(line);

-- In a select list, with one row and with several.
SELECT (vso.outputs(response)).body FROM (VALUES
    ('{"choices": [{"message": {"content": "1"}}]}'),
    ('{"choices": [{"message": {"content": "2"}}, {"message": {"content": "3"}}]}'),
    ('{"choices": [{"message": {"content": "4"}}]}')) v (response);

SELECT * FROM vso.make_output('{}', 'openai', 'm', 'tool_calls', 'refund');
SELECT reason, status
FROM unnest(ARRAY['end_turn', 'STOP', 'length', 'max_output_tokens', 'timeout', 'error', 'duplicate', '', NULL]) reason,
     vso.make_output('{}', finish_reason => reason);
SELECT (vso.make_output('{}')).status AS plain, (vso.make_output(NULL)).status AS missing,
       (vso.make_output('')).status AS empty;
