/* Errors for names that nothing has. */
#include "base/name.h"
#include "event/resolver.h"
#include "event/tracepoint.h"

struct tally_error *tl_unknown_event(struct tl_resolver *resolver)
{
	struct tl_span name = resolver->spec->name;
	if (tl_looks_like_tracepoint(TL_STRING(name)))
		TL_TRY(tl_tracepoints_open(resolver->catalog));
	return tl_at(name,
		     tl_error(TALLY_ERROR_UNKNOWN, "no event is called '%.*s'", TL_SHOW(name)));
}

struct tally_error *tl_unknown_term(const struct tl_resolver *resolver, struct tl_device *device,
				    struct tl_span name, bool may_be_event)
{
	(void)resolver;
	return tl_at(name, tl_error(TALLY_ERROR_UNKNOWN, "%s has no %s '%.*s'",
				    device ? device->pmu->name : "this event",
				    may_be_event ? "event or term" : "term", TL_SHOW(name)));
}
