"""Noticing that a site no longer fits its schema, and repairing the schema.

Start at ``controller``. ``checks`` fills a page's ``health``, ``sampling`` picks further pages to
label, and the labels train a site's templates, which ``registry`` keeps.
"""
