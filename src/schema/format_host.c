/*
 * format_host.c
 *	  IP addresses, host names (RFC 1123 and 5890) and mailboxes (RFC 5321 and 6531).
 */
#include "postgres.h"

#include <idn2.h>

#include "base/ascii.h"
#include "base/utf8.h"
#include "schema/format_checks.h"

/* In bytes of the ASCII form. */
#define MAX_LABEL 63
#define MAX_HOSTNAME 253
#define MAX_LOCAL_PART 64

/* Each character of a label adds at least one byte to its ASCII form. */
#define MAX_UNICODE_LABEL (MAX_LABEL * MAX_MULTIBYTE_CHAR_LEN)

typedef enum HostSyntax
{
	HOST_PLAIN,	   /* letters, digits and hyphens */
	HOST_PUNYCODE, /* and an "xn--" label must encode a valid Unicode one */
	HOST_UNICODE,  /* and labels may be Unicode, in normal form C */
	HOST_MAIL	   /* or in any normal form */
} HostSyntax;

typedef struct Host
{
	HostSyntax syntax;
	int ascii_len;
	bool right_to_left; /* some label is */
	bool digit_first;	/* in some label */
} Host;

/* A leading zero is refused, since some programs would read the number as octal. */
bool
vso_is_ipv4(const char *value, int len)
{
	const char *p = value;
	const char *end = value + len;

	for (int part = 0; part < 4; part++)
	{
		const char *first;
		int number = 0;

		if (part > 0 && (p == end || *p++ != '.'))
			return false;
		for (first = p; p < end && p < first + 3 && vso_is_digit(*p); p++)
			number = number * 10 + (*p - '0');
		if (p == first || number > 255 || (*first == '0' && p > first + 1))
			return false;
	}
	return p == end;
}

bool
vso_is_ipv6(const char *value, int len)
{
	const char *p = value;
	const char *end = value + len;
	bool gap = len >= 2 && p[0] == ':' && p[1] == ':';
	int groups = 0;

	for (p += gap ? 2 : 0; p < end && groups <= 8; groups++)
	{
		const char *first = p;

		while (p < end && p < first + 4 && vso_is_hex(*p))
			p++;
		if (p < end && *p == '.')
			return vso_is_ipv4(first, end - first) && (gap ? groups < 6 : groups == 6);
		if (p == first || (p < end && (*p++ != ':' || p == end)))
			return false;
		if (p < end && *p == ':' && !gap)
		{
			gap = true;
			p++;
		}
	}
	return gap ? groups < 8 : groups == 8;
}

/* The blocks that Unicode keeps for right-to-left scripts. */
static bool
is_right_to_left(pg_wchar c)
{
	return (c >= 0x0590 && c <= 0x08FF) || (c >= 0xFB1D && c <= 0xFDFF) ||
		   (c >= 0x10800 && c <= 0x10FFF) || (c >= 0x1E800 && c <= 0x1EFFF);
}

/* The parts of RFC 5893 that libidn2 leaves out.  Extended Arabic digits count as European. */
static bool
check_direction(Host *host, const char *label)
{
	bool european = false;
	bool arabic = false;

	for (const char *p = label; *p != '\0';)
	{
		bool first = p == label;
		pg_wchar c = vso_utf8_next(&p);

		if (vso_is_digit(c) || (c >= 0x06F0 && c <= 0x06F9))
		{
			european = true;
			host->digit_first |= first;
		}
		else if (is_right_to_left(c))
		{
			arabic |= c >= 0x0660 && c <= 0x0669;
			host->right_to_left = true;
		}
	}
	return !(european && arabic);
}

static bool
check_unicode_label(Host *host, const char *label, const char *encoded)
{
	uint8_t *ascii = NULL;
	int status = idn2_register_u8((const uint8_t *) label, (const uint8_t *) encoded, &ascii,
								  host->syntax == HOST_MAIL ? IDN2_NFC_INPUT : 0);

	if (status == IDN2_OK)
		host->ascii_len += strlen((char *) ascii);
	idn2_free(ascii);
	return status == IDN2_OK && check_direction(host, label);
}

static bool
check_punycode_label(Host *host, const char *start, int len)
{
	char encoded[MAX_LABEL + 1];
	char *label = NULL;
	bool valid;

	for (int i = 0; i < len; i++)
		encoded[i] = pg_ascii_tolower(start[i]);
	encoded[len] = '\0';
	valid = idn2_to_unicode_8z8z(encoded, &label, 0) == IDN2_OK &&
			check_unicode_label(host, label, encoded);
	idn2_free(label);
	return valid;
}

static bool
check_label(Host *host, const char *start, int len, bool ascii)
{
	if (len == 0 || start[0] == '-' || start[len - 1] == '-' ||
		len > (ascii ? MAX_LABEL : MAX_UNICODE_LABEL))
		return false;
	if (!ascii)
	{
		char label[MAX_UNICODE_LABEL + 1];

		memcpy(label, start, len);
		label[len] = '\0';
		return check_unicode_label(host, label, NULL);
	}
	if (host->syntax != HOST_PLAIN && len > 4 && start[2] == '-' && start[3] == '-')
	{
		if (pg_strncasecmp(start, "xn", 2) == 0)
			return check_punycode_label(host, start, len);
		if (host->syntax == HOST_UNICODE)
			return false; /* reserved for encodings to come */
	}
	host->ascii_len += len;
	host->digit_first |= vso_is_digit(start[0]);
	return true;
}

static bool
is_host(const char *p, const char *end, HostSyntax syntax)
{
	Host host = {.syntax = syntax};
	const char *label = p;
	bool ascii = true;

	while (p < end)
	{
		const char *stop = p;
		pg_wchar c;

		if (vso_is_alnum(*p) || *p == '-')
		{
			p++;
			continue;
		}
		c = vso_utf8_next(&p);
		if (c != '.' && (c < 0x80 || syntax < HOST_UNICODE))
			return false;

		/* RFC 3490 adds the ideographic and wide full stops. */
		if (c != '.' && c != 0x3002 && c != 0xFF0E && c != 0xFF61)
			ascii = false;
		else if (!check_label(&host, label, stop - label, ascii) || ++host.ascii_len > MAX_HOSTNAME)
			return false;
		else
		{
			label = p;
			ascii = true;
		}
	}
	return check_label(&host, label, end - label, ascii) && host.ascii_len <= MAX_HOSTNAME &&
		   !(host.right_to_left && host.digit_first);
}

bool
vso_is_plain_hostname(const char *value, int len)
{
	return is_host(value, value + len, HOST_PLAIN);
}

bool
vso_is_hostname(const char *value, int len)
{
	return is_host(value, value + len, HOST_PUNYCODE);
}

bool
vso_is_idn_hostname(const char *value, int len)
{
	return is_host(value, value + len, HOST_UNICODE);
}

/* Returns the end of the quoted string at "p", or NULL. */
static const char *
skip_quoted(const char *p, const char *end, bool unicode)
{
	for (p++; p < end && *p != '"'; p++)
	{
		if (unicode && IS_HIGHBIT_SET(*p))
			continue;
		if (*p == '\\')
			p++;
		if (p == end || (uint8) *p < ' ' || (uint8) *p > '~')
			return NULL;
	}
	return p < end ? p + 1 : NULL;
}

/* Returns the end of the atoms with dots between them at "p", or NULL. */
static const char *
skip_atoms(const char *p, const char *end, bool unicode)
{
	const char *atom = p;

	for (; p < end && *p != '@'; p++)
	{
		if (*p == '.' && p > atom)
			atom = p + 1;
		else if (!vso_is_alnum(*p) && !vso_is_one_of(*p, "_-+!#$%&'*/=?^`{|}~") &&
				 !(unicode && IS_HIGHBIT_SET(*p)))
			return NULL;
	}
	return p > atom ? p : NULL;
}

static bool
is_mailbox(const char *start, const char *end, bool unicode)
{
	const char *p;

	if (start == end)
		return false;
	p = *start == '"' ? skip_quoted(start, end, unicode) : skip_atoms(start, end, unicode);
	if (p == NULL || p - start > MAX_LOCAL_PART || end - p < 2 || *p++ != '@')
		return false;

	if (*p != '[' || end[-1] != ']')
		return is_host(p, end, unicode ? HOST_MAIL : HOST_PLAIN);
	if (end - p > 6 && pg_strncasecmp(p, "[IPv6:", 6) == 0)
		return vso_is_ipv6(p + 6, end - p - 7);
	return vso_is_ipv4(p + 1, end - p - 2);
}

bool
vso_is_email(const char *value, int len)
{
	return is_mailbox(value, value + len, false);
}

bool
vso_is_idn_email(const char *value, int len)
{
	return is_mailbox(value, value + len, true);
}
