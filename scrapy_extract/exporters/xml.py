"""XML feeds."""

import re
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import exporters

from scrapy_extract.items import IS_EXTRACTED

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class XmlItemExporter(exporters.XmlItemExporter):
    """Stays well formed when a key, such as a table's header, is not an XML name."""

    def _export_xml_field(self, name: str, serialized_value: Any, depth: int) -> None:
        if not IS_EXTRACTED.get():
            super()._export_xml_field(name, serialized_value, depth)
            return
        value = serialized_value.value if isinstance(serialized_value, Enum) else serialized_value
        if isinstance(value, str) or value is None:
            value = _NOT_XML.sub("\ufffd", value or "")
        elif is_item(value):
            value = ItemAdapter(value).asdict()
        tag = "".join(
            char if (f"_{char}".isidentifier() and char not in "ªµº") or char in ".-" else "_"
            for char in str(name)
        )
        super()._export_xml_field(
            tag if tag[:1].isalpha() or tag[:1] == "_" else f"_{tag}", value, depth
        )
