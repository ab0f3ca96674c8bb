/*
 * format_checks.h
 *	  The VsoFormatCheck functions.  Private to the format files.
 */
#ifndef VSO_FORMAT_CHECKS_H
#define VSO_FORMAT_CHECKS_H

#include "schema/format.h"

/* format_time.c */
extern bool vso_is_date(const char *value, int len);
extern bool vso_is_time(const char *value, int len);
extern bool vso_is_date_time(const char *value, int len);
extern bool vso_is_duration(const char *value, int len);

/* format_host.c */
extern bool vso_is_ipv4(const char *value, int len);
extern bool vso_is_ipv6(const char *value, int len);
extern bool vso_is_plain_hostname(const char *value, int len);
extern bool vso_is_hostname(const char *value, int len);
extern bool vso_is_idn_hostname(const char *value, int len);
extern bool vso_is_email(const char *value, int len);
extern bool vso_is_idn_email(const char *value, int len);

/* format_uri.c */
extern bool vso_is_uri(const char *value, int len);
extern bool vso_is_uri_reference(const char *value, int len);
extern bool vso_is_iri(const char *value, int len);
extern bool vso_is_iri_reference(const char *value, int len);
extern bool vso_is_uri_template(const char *value, int len);

#endif
