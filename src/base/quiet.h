/*
 * quiet.h
 *	  Keeps documents out of the server log.
 *
 * Between vso_quiet_begin() and vso_quiet_end(), every message that is reported, whether vso
 * raises it or only passes it on, is logged without its statement, bind parameters and COPY line.
 * An error needs no matching vso_quiet_end(): whoever catches it restores the callback stack.
 */
#ifndef VSO_QUIET_H
#define VSO_QUIET_H

extern void vso_quiet_callback(void *arg);

static inline void
vso_quiet_begin(ErrorContextCallback *quiet)
{
	quiet->callback = vso_quiet_callback;
	quiet->arg = NULL;
	quiet->previous = error_context_stack;
	error_context_stack = quiet;
}

static inline void
vso_quiet_end(ErrorContextCallback *quiet)
{
	error_context_stack = quiet->previous;
}

#endif
