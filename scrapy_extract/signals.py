"""Scrapy signals. A handler takes any of the arguments that are named here, and ``spider``."""

#: A line was added to the rejects: ``reject``, ``strategy`` and ``url``.
rejected = object()
#: A site has changed: ``strategy``, ``url``, ``message``, and the schemas ``old`` and ``new``.
#: ``new`` is the proposed repair, and is empty if none was found.
drift_detected = object()
#: A repair was taken into use. It has the arguments of ``drift_detected``, which comes first.
schema_repaired = object()
#: A tracked record is new, changed, gone or back: ``row``, and each of its keys, such as ``url``.
changed = object()
