#include "manager/core/command.h"

#include <stdio.h>

void command_reply(struct command_call *call, json_t *result)
{
	call->answer(call, COMMAND_OK, result);
}

void command_fail(struct command_call *call, enum command_status status, const char *format, ...)
{
	char text[4096];

	FORMAT_ARGUMENTS(text, format);
	call->answer(call, status, json_pack("{so}", "error", json_text(text)));
}
