/*
 * diff_edit.c
 *	  Lists of the edits that a comparison finds.
 *
 * An edit starts with an empty path, and is copied under a longer one at each level on the way
 * up.  Edits may be merged but never dropped, so a list's verdicts stay what they were.
 */
#include "postgres.h"

#include "schema/diff.h"

/* References can put one definition at exponentially many paths.  The shortest are shown. */
#define MAX_COPIES 8

VsoEdit *
vso_edit_add(List **edits, const VsoCompatibility verdicts[2], const char *change)
{
	VsoEdit *edit = palloc(sizeof(VsoEdit));

	*edit = (VsoEdit){
		.path = "", .change = change, .verdicts = {verdicts[0], verdicts[1]}, .origin = edit};
	*edits = lappend(*edits, edit);
	return edit;
}

void
vso_edit_note(List **edits, const VsoCompatibility verdicts[2], const char *format, ...)
{
	char change[1024]; /* ample, since values are only ever shown cut short */
	va_list arguments;

	if (verdicts[VSO_BEFORE] == VSO_COMPATIBLE && verdicts[VSO_AFTER] == VSO_COMPATIBLE)
		return;
	va_start(arguments, format);
	vsnprintf(change, sizeof(change), format, arguments);
	va_end(arguments);
	vso_edit_add(edits, verdicts, pstrdup(change));
}

/* Appends copies of "inner" under a path, with a suffix (or NULL) to each one's words. */
void
vso_edits_nest(VsoDiff *diff, List **edits, const List *inner, const char *path, const char *suffix)
{
	ListCell *cell;

	foreach (cell, inner)
	{
		VsoEdit *copy = palloc(sizeof(VsoEdit));

		*copy = *(VsoEdit *) lfirst(cell);
		copy->path = psprintf("%s%s", path, copy->path);
		if (suffix)
			copy->change = psprintf("%s, %s", copy->change, suffix);
		*edits = lappend(*edits, copy);
		vso_diff_spend(diff, 16 + (strlen(copy->path) + strlen(copy->change)) / 8);
	}
}

VsoCompatibility
vso_edits_verdict(const List *edits, int side)
{
	VsoCompatibility worst = VSO_COMPATIBLE;
	ListCell *cell;

	foreach (cell, edits)
		worst = Max(worst, ((VsoEdit *) lfirst(cell))->verdicts[side]);
	return worst;
}

static int
by_path(const ListCell *first, const ListCell *second)
{
	const VsoEdit *a = lfirst(first);
	const VsoEdit *b = lfirst(second);
	int order = strcmp(a->path, b->path);

	return order != 0 ? order : strcmp(a->change, b->change);
}

static int
shortest_first(const ListCell *first, const ListCell *second)
{
	size_t a = strlen(((VsoEdit *) lfirst(first))->path);
	size_t b = strlen(((VsoEdit *) lfirst(second))->path);

	return a != b ? (a < b ? -1 : 1) : by_path(first, second);
}

/* Merges edits that read alike, the excess copies of one edit, and all echoes. */
List *
vso_edits_tidy(List *edits)
{
	List *kept = NIL;
	VsoEdit *echo = NULL;
	ListCell *cell;

	list_sort(edits, shortest_first);
	foreach (cell, edits)
		((VsoEdit *) lfirst(cell))->origin->copies = 0;

	foreach (cell, edits)
	{
		VsoEdit *edit = lfirst(cell);
		VsoEdit *into;

		if (kept && by_path(list_last_cell(kept), cell) == 0)
			into = llast(kept);
		else if (edit->echo)
			into = echo = echo ? echo : edit;
		else if (edit->origin->copies++ >= MAX_COPIES)
		{
			into = edit->origin->last_copy;
			into->elsewhere = true;
		}
		else
			into = edit->origin->last_copy = edit;

		if (into == edit)
			kept = lappend(kept, edit);
		for (int side = 0; side < 2; side++)
			into->verdicts[side] = Max(into->verdicts[side], edit->verdicts[side]);
		into->notice |= edit->notice;
		into->elsewhere |= edit->elsewhere;
	}
	return kept;
}

/* Sorts a tidy list by path, and keeps its echo only if that says more than the rest. */
List *
vso_edits_finish(List *edits)
{
	List *plain = NIL;
	ListCell *cell;

	list_sort(edits, by_path);
	foreach (cell, edits)
	{
		if (!((VsoEdit *) lfirst(cell))->echo)
			plain = lappend(plain, lfirst(cell));
	}
	for (int side = 0; side < 2; side++)
	{
		if (vso_edits_verdict(plain, side) != vso_edits_verdict(edits, side))
			return edits;
	}
	return plain;
}
