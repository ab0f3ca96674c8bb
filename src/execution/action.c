/*
 * action.c
 *	  Who asks for an action, under which key, and the id that it goes by.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/timestamp.h"

#include "base/limits.h"
#include "execution/action.h"

/* Strong random bits are fetched many at a time, since each fetch costs more than a whole row. */
static uint64
random_bits(void)
{
	static uint64 pool[256];
	static int left = 0;

	if (left == 0)
	{
		if (!pg_strong_random(pool, sizeof(pool)))
			elog(ERROR, "could not generate random values");
		left = lengthof(pool);
	}
	return pool[--left];
}

/* RFC 9562, with the fraction of the millisecond in the twelve bits that follow the version. */
void
vso_new_id(TimestampTz at, pg_uuid_t *id)
{
	uint64 micros = at + (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;
	uint64 halves[2];

	halves[0] = pg_hton64((micros / 1000) << 16 | 0x7000 | (micros % 1000 * 4096 / 1000));
	halves[1] = pg_hton64(random_bits() >> 2 | UINT64CONST(1) << 63);
	memcpy(id->data, halves, UUID_LEN);
}

static void
check_length(const char *what, const char *value)
{
	size_t length = strlen(value);

	if (length == 0 || length > VSO_MAX_KEY_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s must be 1 to %d bytes long, and is %zu", what, VSO_MAX_KEY_BYTES, length),
			length == 0 ? errhint("Pass NULL for none.")
						: errhint("Use a shorter identifier, or a hash of this one."));
}

void
vso_action_start(VsoAction *action, const VsoContract *contract, const char *key,
				 const char *principal)
{
	action->at = GetCurrentTimestamp();
	vso_new_id(action->at, &action->id);
	action->contract = contract;
	action->role = GetUserNameFromId(GetUserId(), false);
	action->principal = principal != NULL ? principal : action->role;
	action->delegated = principal != NULL && strcmp(principal, action->role) != 0;
	action->key = key;

	if (key != NULL)
		check_length("key", key);
	if (action->delegated)
	{
		vso_contract_require(contract, VSO_MAY_DELEGATE);
		check_length("principal", principal);
	}
}
