"""What CSV and Excel feeds share: how an item becomes the cells of a row."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.exporters import BaseItemExporter

from scrapy_extract.record import to_json


class TableExporter(BaseItemExporter):
    """Gives each field one cell. A list or an object goes into its cell as JSON."""

    def __init__(self, join_multivalued: str | None = None, **kwargs: Any) -> None:
        super().__init__(dont_fail=True, **kwargs)
        self._joiner, self._encoding = join_multivalued, self.encoding or "utf-8"

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        value = super().serialize_field(field, name, value)
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, bytes):
            value = value.decode(self._encoding, "replace")
        if isinstance(value, list | tuple | set):
            value = self._joiner.join(map(str, value)) if self._joiner else to_json(value)
        elif not isinstance(value, str) and value is not None and is_item(value):
            value = to_json(value)
        return value

    def cells(self, item: ItemAdapter) -> dict[str, Any]:
        """Map the title of each of an item's columns to its cell."""
        chosen = self.fields_to_export or item.field_names()
        titles = chosen if isinstance(chosen, Mapping) else {name: name for name in chosen}
        cells = dict.fromkeys(map(str, titles.values()))
        for name, title in titles.items():
            if name in item:
                meta = item.get_field_meta(name)
                cells[str(title)] = self.serialize_field(meta, title, item[name])
        return cells
