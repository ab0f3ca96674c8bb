/*
 * version_record.h
 *	  Spent versions that other transactions must learn of from vso_store.spent_version.
 */
#ifndef VSO_VERSION_RECORD_H
#define VSO_VERSION_RECORD_H

#include "execution/version_id.h"

/* Both wait for a transaction that is recording the version.  The second is false if it stays. */
extern bool vso_version_is_recorded(const VsoVersionId *id);
extern bool vso_version_record(const VsoVersionId *id, int32 contract);

/* Takes back a record that this transaction has just made. */
extern void vso_version_unrecord(const VsoVersionId *id);

#endif
