-- Users can reach schema vso and nothing behind it.
SELECT nspname, has_schema_privilege('pg_monitor', oid, 'USAGE') AS usable
FROM pg_namespace WHERE nspname LIKE 'vso%' ORDER BY 1;

-- Every object that the extension creates says what it is for.
SELECT pg_describe_object(classid, objid, 0) AS without_comment
FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE deptype = 'e' AND extname = 'vso'
  AND obj_description(objid, classid::regclass::name) IS NULL
  AND NOT EXISTS (SELECT FROM pg_depend i WHERE (i.classid, i.objid, i.deptype) = (pg_depend.classid, pg_depend.objid, 'i'))
ORDER BY 1;
