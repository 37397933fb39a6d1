/* The engine's side towards the transport: checks what arrives and passes it to whom it is for. */
#include "mad/engine_state.h"

static uint8_t handler_class(uint8_t class)
{
	return mad_class_is_smp(class) ? UMAD_CLASS_SUBN_LID_ROUTED : class;
}

static struct request_handler *find_handler(const struct mad_engine *engine, uint8_t class,
					    uint16_t attribute)
{
	VEC_FOREACH (handler, &engine->handlers)
		if (handler->class == handler_class(class) && handler->attribute == attribute)
			return handler;
	return NULL;
}

void mad_engine_handle(struct mad_engine *engine, uint8_t class, uint16_t attribute,
		       mad_handler_fn *handle, void *context)
{
	struct request_handler *old = find_handler(engine, class, attribute);

	if (old)
		VEC_REMOVE(&engine->handlers, old - engine->handlers.items);
	if (handle)
		VEC_PUSH(&engine->handlers, (struct request_handler){ handler_class(class),
								      attribute, handle, context });
}

void mad_engine_tap(struct mad_engine *engine, mad_tap_fn *tap, void *context)
{
	engine->tap = tap;
	engine->tap_context = context;
}

static bool well_formed(const struct mad_message *message, const struct mad_header *header)
{
	size_t least = mad_class_is_smp(header->class) ? MAD_DATA_OFFSET + SMP_DATA_BYTES
						       : MAD_HEADER_BYTES;

	return message->length >= least && message->bytes[0] == UMAD_BASE_VERSION;
}

static void pass_request(struct mad_engine *engine, const struct mad_message *message,
			 const struct mad_header *header)
{
	struct request_handler *handler = find_handler(engine, header->class, header->attribute);

	if (!handler)
		handler = find_handler(engine, header->class, 0);
	if (handler)
		handler->handle(handler->context, message);
}

void engine_receive(void *context, const struct mad_message *message)
{
	struct mad_engine *engine = context;
	struct mad_header header = mad_header_read(message->bytes);

	if (engine->tap)
		engine->tap(engine->tap_context, message, false);
	if (!well_formed(message, &header))
		engine->counters.malformed++;
	else if (mad_method_is_response(header.method))
		engine_take_response(engine, message, &header);
	else
		pass_request(engine, message, &header);
}

int engine_transmit(struct mad_engine *engine, const struct mad_message *message, usec_t timeout)
{
	if (engine->tap)
		engine->tap(engine->tap_context, message, true);
	return engine->transport->ops->send(engine->transport, message, timeout);
}

void mad_send_unanswered(struct mad_engine *engine, const struct mad_message *message)
{
	/* A failure needs no remedy: whoever waits for this will ask again. */
	engine_transmit(engine, message, 0);
}

void mad_engine_watch_port(struct mad_engine *engine, mad_presence_fn *changed, void *context)
{
	engine->presence_changed = changed;
	engine->presence_context = context;
}

void engine_presence_changed(void *context, bool present)
{
	struct mad_engine *engine = context;

	if (engine->presence_changed)
		engine->presence_changed(engine->presence_context, present);
}
