/*
 * recheck.h
 *	  Admitting a document once, although PostgreSQL evaluates the call again.
 */
#ifndef VSO_RECHECK_H
#define VSO_RECHECK_H

#include "fmgr.h"

#include "gate/pipeline.h"

/* What one call in one run of a plan has last admitted. */
typedef struct VsoAdmissions VsoAdmissions;

/* Lives as long as the call's fn_mcxt. */
extern VsoAdmissions *vso_admissions_create(const FmgrInfo *call);

/* vso_judge(), for a request whose purpose is VSO_ADMIT. */
extern void vso_admit_once(VsoAdmissions *admissions, VsoRequest *request, VsoVerdict *verdict);

#endif
