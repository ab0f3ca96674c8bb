/*
 * row_text.h
 *	  A table's row as text, column by column, in a form that any session reads back the same.
 */
#ifndef VSO_ROW_TEXT_H
#define VSO_ROW_TEXT_H

#include "executor/tuptable.h"
#include "utils/jsonb.h"

/*
 * Pins the settings by which dates, intervals, floats, bytea and money are written.  Returns the
 * level to pass to AtEOXact_GUC().
 */
extern int vso_formats_pin(bool in_utc);

/* Can no setting change the text of this type's values? */
extern bool vso_type_ignores_settings(Oid type);

/* A descriptor's output functions, prepared in the current memory context. */
extern FmgrInfo *vso_row_text_prepare(TupleDesc desc);

/* An object of each column's text, or null.  Generated columns are left out. */
extern Jsonb *vso_row_text_print(TupleTableSlot *row, FmgrInfo *printers);

/* The value of a column with this text, which may be NULL. */
extern Datum vso_row_text_read(Form_pg_attribute attr, char *string);

#endif
