"""JSON feeds."""

from typing import Any

from scrapy import exporters
from scrapy.utils.python import to_bytes
from scrapy.utils.serialize import ScrapyJSONEncoder

from scrapy_extract.items import IS_EXTRACTED
from scrapy_extract.record import Encoder
from scrapy_extract.scrapy_internals import writer_options


class _ItemEncoder(Encoder):
    def default(self, o: Any) -> Any:
        return super().default(o) if IS_EXTRACTED.get() else ScrapyJSONEncoder.default(self, o)


class JsonLinesItemExporter(exporters.JsonLinesItemExporter):
    """Also writes enums, URLs and time zones."""

    def __init__(self, file: Any, **kwargs: Any) -> None:
        super().__init__(file, **kwargs)
        self.encoder = _ItemEncoder(**writer_options(self))

    def export_item(self, item: Any) -> None:
        # A plain dict has no serializers, and looking for them takes as long as the encoding.
        if type(item) is dict and self.fields_to_export is None:
            self.file.write(to_bytes(self.encoder.encode(item) + "\n", self.encoding))
        else:
            super().export_item(item)


class JsonItemExporter(exporters.JsonItemExporter):
    """Also writes enums, URLs and time zones."""

    def __init__(self, file: Any, **kwargs: Any) -> None:
        super().__init__(file, **kwargs)
        self.encoder = _ItemEncoder(**writer_options(self))
