/*
 * uri.c
 *	  Splitting and resolving URI references, by RFC 3986 sections 3, 5 and 6.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "base/ascii.h"
#include "schema/uri.h"

/* Takes the text up to the first of the "stops", or to the end. */
static VsoUriPart
take_until(const char **p, const char *end, const char *stops)
{
	VsoUriPart part = {*p, end};

	for (; *stops != '\0'; stops++)
	{
		const char *stop = memchr(part.start, *stops, part.end - part.start);

		if (stop != NULL)
			part.end = stop;
	}
	*p = part.end;
	return part;
}

void
vso_uri_parse(const char *reference, int len, VsoUri *uri)
{
	const char *p = reference;
	const char *end = reference + len;

	memset(uri, 0, sizeof(VsoUri));
	while (p < end && (vso_is_alnum(*p) || *p == '+' || *p == '-' || *p == '.'))
		p++;
	if (p < end && *p == ':' && vso_is_alpha(*reference))
		uri->scheme = (VsoUriPart){reference, p++};
	else
		p = reference;

	if (end - p >= 2 && p[0] == '/' && p[1] == '/')
	{
		p += 2;
		uri->authority = take_until(&p, end, "/?#");
	}
	uri->path = take_until(&p, end, "?#");
	if (p < end && *p == '?')
	{
		p++;
		uri->query = take_until(&p, end, "#");
	}
	if (p < end)
		uri->fragment = (VsoUriPart){p + 1, end};
}

static void
append_normalized(StringInfo out, const char *p, const char *end, bool lower)
{
	while (p < end)
	{
		int byte = vso_uri_escaped_byte(p, end);
		char c = byte < 0 ? *p : byte;

		if (byte < 0 || vso_is_alnum(byte) || vso_is_one_of(byte, "-._~"))
			appendStringInfoChar(out, lower ? pg_ascii_tolower(c) : c);
		else
			appendStringInfo(out, "%%%02X", byte);
		p += byte < 0 ? 1 : 3;
	}
}

/*
 * Appends a path without its dot segments.  A relative path stays relative, which section 5.2.4
 * does not promise, since it never meets a relative base.
 */
static void
append_path(StringInfo out, const char *p)
{
	int root;

	if (*p == '/')
		appendStringInfoChar(out, *p++);
	root = out->len;

	/* At the top of this loop, what follows "root" is empty or ends in a slash. */
	while (*p != '\0')
	{
		int len = strcspn(p, "/");
		int taken = len + (p[len] == '/');

		if (len == 2 && p[0] == '.' && p[1] == '.')
		{
			out->len = Max(out->len - 1, root);
			while (out->len > root && out->data[out->len - 1] != '/')
				out->len--;
			out->data[out->len] = '\0';
		}
		else if (len != 1 || p[0] != '.')
			appendBinaryStringInfo(out, p, taken);
		p += taken;
	}
}

static char *
compose(const VsoUri *uri, const char *path)
{
	StringInfoData out;
	int path_start;
	char *result;

	initStringInfo(&out);
	if (uri->scheme.start != NULL)
		append_normalized(&out, uri->scheme.start, uri->scheme.end + 1, true);
	if (uri->authority.start != NULL)
	{
		const char *host = uri->authority.end;

		while (host > uri->authority.start && host[-1] != '@')
			host--;
		append_normalized(&out, uri->authority.start - 2, host, false);
		append_normalized(&out, host, uri->authority.end, true);
	}
	path_start = out.len;
	append_path(&out, path);

	/* Without its dot segments, the path of a:/.//b would be read as a host. */
	if (uri->authority.start == NULL && strncmp(out.data + path_start, "//", 2) == 0)
	{
		out.len = path_start;
		appendStringInfoString(&out, psprintf("/.%s", out.data + path_start));
	}
	if (uri->query.start != NULL)
		append_normalized(&out, uri->query.start - 1, uri->query.end, false);
	if (uri->fragment.start != NULL)
		appendStringInfoString(&out, uri->fragment.start - 1);

	/* A schema keeps many of these, so do not leave each in a buffer of 1 kB. */
	result = pstrdup(out.data);
	pfree(out.data);
	return result;
}

/* Appends what of the base's path goes before a relative one. */
static void
append_folder(StringInfo out, const VsoUri *base)
{
	const char *end = base->path.end;

	while (end > base->path.start && end[-1] != '/')
		end--;
	if (end == base->path.start && base->authority.start != NULL)
		appendStringInfoChar(out, '/');
	append_normalized(out, base->path.start, end, false);
}

char *
vso_uri_resolve(const char *base, const char *reference)
{
	VsoUri from;
	VsoUri target;
	StringInfoData path;
	char *result;

	vso_uri_parse(base, strlen(base), &from);
	vso_uri_parse(reference, strlen(reference), &target);
	initStringInfo(&path);

	if (target.scheme.start == NULL && target.authority.start == NULL)
	{
		target.authority = from.authority;
		if (target.path.start == target.path.end)
		{
			target.path = from.path;
			if (target.query.start == NULL)
				target.query = from.query;
		}
		else if (*target.path.start != '/')
			append_folder(&path, &from);
	}
	if (target.scheme.start == NULL)
		target.scheme = from.scheme;
	append_normalized(&path, target.path.start, target.path.end, false);

	result = compose(&target, path.data);
	pfree(path.data);
	return result;
}

char *
vso_uri_split(const char *uri, const char **fragment)
{
	int len = strcspn(uri, "#");

	if (fragment != NULL)
		*fragment = uri + len + (uri[len] == '#');
	return pnstrdup(uri, len);
}

char *
vso_uri_decode(const char *encoded)
{
	const char *end = encoded + strlen(encoded);
	char *decoded = palloc(end - encoded + 1);
	int len = 0;

	for (const char *p = encoded; p < end;)
	{
		int byte = vso_uri_escaped_byte(p, end);

		decoded[len++] = byte < 0 ? *p : byte;
		p += byte < 0 ? 1 : 3;
	}
	decoded[len] = '\0';
	return pg_verify_mbstr(PG_UTF8, decoded, len, true) ? decoded : strcpy(decoded, encoded);
}
