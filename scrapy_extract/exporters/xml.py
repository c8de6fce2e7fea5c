"""XML feeds."""

import re
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter, is_item

from scrapy_extract.items import IS_EXTRACTED
from scrapy_extract.scrapy_internals import XmlExporter

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class XmlItemExporter(XmlExporter):
    """Stays well formed when a key, such as a table's header, is not an XML name."""

    def prepare_element(self, tag: str, value: Any) -> tuple[str, Any]:
        if not IS_EXTRACTED.get():
            return tag, value
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str) or value is None:
            value = _NOT_XML.sub("\ufffd", value or "")
        elif is_item(value):
            value = ItemAdapter(value).asdict()
        return _xml_name(str(tag)), value


def _xml_name(key: str) -> str:
    name = "".join(
        char if (f"_{char}".isidentifier() and char not in "ªµº") or char in ".-" else "_"
        for char in key
    )
    return name if name[:1].isalpha() or name[:1] == "_" else f"_{name}"
